"""What a plan or a project asks for that only the user can grant."""

import json
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from teams_tui.config.context import Context
from teams_tui.config.parsing.problems import quoted
from teams_tui.config.project_defaults import PROJECT_FILE
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import Untrusted, UntrustedDefaults
from teams_tui.schema.plan import (
    INTEGRATION,
    EphemeralAgent,
    MemberPlan,
    Resolved,
    RunPlan,
    TaskPlan,
    TeamPlan,
)
from teams_tui.schema.printable import spell_out
from teams_tui.schema.roles import CODING_TOOLS, Role
from teams_tui.schema.truncation import listed

_FORMAT_1_FIELDS: dict[type[FrozenModel], str] = {
    Role: "name description prompt tools model engine scope source",
    EphemeralAgent: "name prompt description tools model",
    TaskPlan: "id agent prompt run paths access depends_on model engine timeout_ms turn_budget network verify "
    "verify_retries",
    RunPlan: "name tasks concurrency worktree background timeout_ms summarize summary_agent cwd ephemeral_agents "
    "setup base",
    MemberPlan: "id name agent prompt model engine access network",
    TeamPlan: "objective members initial_message start_member_id reporter_id report_prompt detached waves max_turns "
    "turn_timeout_ms worktree setup",
}


def trust_needs(resolved: Resolved, project: Path) -> list[str]:
    return [*_plan_needs(resolved, project), *filter(None, [defaults_need(resolved.project_defaults)])]


def defaults_need(defaults: str | None) -> str:
    return f"This project's {PROJECT_FILE} sets {spell_out(defaults)}." if defaults else ""


def _plan_needs(resolved: Resolved, project: Path) -> list[str]:
    needs = []
    agents = (agent for agent in resolved.agent_plans if agent.id != INTEGRATION)
    if online := list(dict.fromkeys(quoted(agent.id) for agent in agents if agent.network)):
        needs.append(f"The commands of {listed(online, 10)} can reach the network (`network: true`).")
    if not Path(resolved.cwd).is_relative_to(project.resolve()):
        needs.append(f"It works in {resolved.cwd}, which is outside the project.")
    return needs


class Trust:
    """What a plan or a project's leader asks for, unless the user has approved this very content before."""

    def __init__(self, context: Context, subject: Resolved | Role, *, by_hand: bool = False) -> None:
        """A plan that the user has made `by_hand` asks for nothing that they did not."""
        self._context, self._subject = context, subject
        if isinstance(subject, Role):
            needs = [f"This project brings its own leader, {subject.source}."] if subject.scope == "project" else []
        else:
            needs = [] if by_hand else _plan_needs(subject, context.project)
        self.own_needs = " ".join(needs) if needs and not self._is_remembered() else ""
        # The project's defaults are approved once, for every plan.
        defaults = "" if isinstance(subject, Role) else defaults_need(subject.project_defaults)
        self.project_needs = defaults if defaults and not context.remembered.trusts(defaults) else ""
        self.needs = f"{self.own_needs} {self.project_needs}".strip()

    def require(self, *, trusting: bool, remedy: str) -> None:
        """Raise unless all is approved. `trusting` is the user's approval of everything, given in advance."""
        if self.own_needs and not trusting:
            raise Untrusted(f"{self.needs} {remedy}")
        if self.project_needs and not trusting:
            raise UntrustedDefaults(self.project_needs)

    def remember(self) -> None:
        if self.own_needs:
            self._context.remembered.trust(_as_written(self._subject))
        if self.project_needs:
            self._context.remembered.trust(self.project_needs)

    def _is_remembered(self) -> bool:
        remembered = self._context.remembered
        return remembered.trusts(_as_written(self._subject)) or remembered.trusts(_in_format_1(self._subject))


def _as_written(subject: Resolved | Role) -> str:
    """Only what was given counts, so that neither a new field nor a new default voids the user's approval."""
    if isinstance(subject, Role):
        return json.dumps(subject.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
    return json.dumps(subject.plan.model_dump(mode="json", exclude_unset=True), sort_keys=True) + _roles(subject)


def _in_format_1(subject: Resolved | Role) -> str:
    """That format hashed every field. A later one is left out here unless it was given, and then nothing matches."""
    if isinstance(subject, Role):
        return to_json(_format_1_fields(subject)).decode()
    return to_json(_format_1_fields(subject.plan)).decode() + _roles(subject)


def _format_1_fields(model: FrozenModel) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    later = sorted(name for name in model.model_fields_set if getattr(model, name) is not None)
    for name in [*_FORMAT_1_FIELDS.get(type(model), "").split(), *later]:
        value = getattr(model, name)
        nested = isinstance(value, tuple) and value and isinstance(value[0], FrozenModel)
        fields[to_camel(name)] = list(map(_format_1_fields, value)) if nested else value
    return fields


def _roles(resolved: Resolved) -> str:
    """Those that the plan itself asks for."""
    named = {agent.agent for agent in resolved.agent_plans if agent.id != INTEGRATION and agent.engine}
    return json.dumps({name: [role.prompt, _own(role)] for name, role in resolved.roles.items() if name in named})


def _own(role: Role) -> list[str]:
    """The web adds nothing to the network that is approved here, and MCP tools have approvals of their own."""
    return [tool for tool in role.tools if tool in CODING_TOOLS]
