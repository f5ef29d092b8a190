"""What a plan or a project asks for that only the user can grant."""

import json
from functools import cached_property
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.config.problems import quoted
from teams_tui.schema.limits import listed
from teams_tui.schema.plan import Resolved, ResolvedRun
from teams_tui.schema.roles import Role


def trust_needs(resolved: Resolved, project: Path) -> list[str]:
    agents = resolved.plan.tasks if isinstance(resolved, ResolvedRun) else resolved.plan.members
    needs = []
    if online := [quoted(agent.id) for agent in agents if agent.network]:
        needs.append(f"The commands of {listed(online, 10)} can reach the network (`network: true`).")
    if not Path(resolved.cwd).is_relative_to(project.resolve()):
        needs.append(f"It works in {resolved.cwd}, which is outside the project.")
    return needs


class Trust:
    """What a plan or a project's leader asks for, unless the user has approved this very content before."""

    def __init__(self, context: Context, subject: Resolved | Role) -> None:
        self._context, self._subject = context, subject
        if isinstance(subject, Role):
            needs = [f"This project brings its own leader, {subject.source}."] if subject.scope == "project" else []
        else:
            needs = trust_needs(subject, context.project)
        self.needs = " ".join(needs) if needs and not context.remembered.trusts(self._content) else ""

    @cached_property
    def _content(self) -> str:
        if isinstance(subject := self._subject, Role):
            return subject.model_dump_json()
        roles = {name: [role.prompt, role.tools] for name, role in subject.roles.items()}
        return subject.plan.model_dump_json() + json.dumps(roles)

    def remember(self) -> None:
        self._context.remembered.trust(self._content)
