"""What must hold before anything of a plan starts. These block, and need no session."""

from collections.abc import Iterable

from teams_tui.config.context import Context
from teams_tui.engines.builtin.children import Children
from teams_tui.engines.external.programs import ONLY_TASKS, Program
from teams_tui.engines.external.read_only import read_only_command
from teams_tui.machines.local.requirements import require_machine_for
from teams_tui.rules.leader.state import MCP_ENGINE
from teams_tui.schema.errors import UserError
from teams_tui.schema.model_choice import BUILT_IN, CHATGPT, ENGINES, ModelChoice
from teams_tui.schema.plan import MemberPlan, Resolved
from teams_tui.workspace.sandbox import choose_sandbox


def choices_in(resolved: Resolved) -> set[ModelChoice]:
    return {agent.choice for agent in resolved.agent_plans if agent.engine}


def check(context: Context, resolved: Resolved) -> None:
    """Raise if the plan cannot start on this machine."""
    require_machine_for(context, resolved)
    confirm(context, choices_in(resolved))
    agents = {(agent.engine, agent.access, isinstance(agent, MemberPlan)) for agent in resolved.agent_plans}
    for engine, access, is_member in agents:
        if engine == CHATGPT and is_member:
            raise UserError(ONLY_TASKS)
        if engine and engine not in ENGINES and access == "read":
            read_only_command(Program(engine, context), choose_sandbox(context.settings.sandbox), ())


def warm_up(context: Context, children: Children | None, choices: Iterable[ModelChoice]) -> None:
    for choice in choices:
        if children and choice.is_built_in and choice.model:
            children.prepare(context.models.endpoint(choice.model).api)


def confirm(context: Context, choices: Iterable[ModelChoice]) -> None:
    """Raise if a model does not exist, or an engine cannot run."""
    for choice in choices:
        if choice.is_built_in and choice.model:
            context.models.confirm(context.models.endpoint(choice.model))
        elif choice.engine_name not in (BUILT_IN, MCP_ENGINE):
            Program(choice.engine_name, context).confirm()
            if choice.engine == CHATGPT and not choice.model:
                raise UserError(f"{ONLY_TASKS} Give the task the agent's id as its `model`.")
