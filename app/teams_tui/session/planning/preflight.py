"""What must hold before anything of a plan starts. These block, and need no session."""

from collections.abc import Set
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.engines.builtin.forks import Forks
from teams_tui.engines.external.programs import ONLY_TASKS, Program
from teams_tui.engines.external.read_only import read_only_command
from teams_tui.rules.leader.state import MCP_ENGINE
from teams_tui.schema.errors import UserError
from teams_tui.schema.plan import BUILT_IN, CHATGPT, ENGINES, MemberPlan, Resolved, ResolvedRun, ResolvedTeam, TaskPlan
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.project.stores import checkout_of, project_of_folder
from teams_tui.workspace.sandbox import choose_sandbox
from teams_tui.workspace.sandbox.protected import own_code

Lineup = Set[tuple[str, str | None]]
"""Pairs of engine and model."""


def _agents(resolved: Resolved) -> list[TaskPlan | MemberPlan]:
    if isinstance(resolved, ResolvedRun):
        return [*resolved.task_plans]
    return [*resolved.plan.members]


def lineup_of(resolved: Resolved) -> Lineup:
    return {(agent.engine, agent.model) for agent in _agents(resolved) if agent.engine}


def check(context: Context, resolved: Resolved) -> None:
    """Raise if the plan cannot start on this machine."""
    root = project_of_folder(Path(resolved.cwd), context.project)
    if resolved.plan.worktree:
        if too_old := checkout_of(root).git.too_old():
            raise UserError(f"Worktrees need a newer git. {too_old}")
    elif any(agent.access == "write" for agent in _agents(resolved)):
        git_for(root)
        require_safe_in_place(context, root)
    if context.settings.sandbox != "auto":
        choose_sandbox(context.settings.sandbox)
    confirm(context, lineup_of(resolved))
    for engine, access in {(agent.engine, agent.access) for agent in _agents(resolved)}:
        if engine == CHATGPT and isinstance(resolved, ResolvedTeam):
            raise UserError(ONLY_TASKS)
        if engine and engine not in ENGINES and access == "read":
            read_only_command(Program(engine, context), choose_sandbox(context.settings.sandbox), ())


def require_safe_in_place(context: Context, root: Path) -> None:
    """Landlock cannot keep commands from a folder inside one that they may write to."""
    state = context.home.state.resolve()
    inside = [*own_code(root), *([state] if state.is_relative_to(root) else [])]
    if inside and choose_sandbox(context.settings.sandbox) == "landlock":
        raise UserError(
            f"Under Landlock, agents cannot write in {root}, because teams-tui's own files lie in it ({inside[0]}). "
            "Use `worktree: true`, install teams-tui and keep TEAMS_TUI_HOME elsewhere, or install bubblewrap."
        )


def warm_up(context: Context, forks: Forks, lineup: Lineup) -> None:
    for engine, model in lineup:
        if engine == BUILT_IN and model:
            endpoint = context.models.endpoint(model)
            forks.prepare(endpoint.api, endpoint.name)


def confirm(context: Context, lineup: Lineup) -> None:
    """Raise if a model does not exist, or an engine cannot run."""
    for engine, model in lineup:
        if engine == BUILT_IN and model:
            context.models.confirm(context.models.endpoint(model))
        elif engine not in (BUILT_IN, MCP_ENGINE):
            Program(engine, context).confirm()
            if engine == CHATGPT and not model:
                raise UserError(f"{ONLY_TASKS} Give the task the agent's id as its `model`.")
