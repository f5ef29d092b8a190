"""What a plan needs of this machine. Everything here blocks."""

from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.schema.errors import UserError
from teams_tui.schema.plan import Resolved
from teams_tui.workspace.git.command import git_for
from teams_tui.workspace.project.stores import checkout_of, project_of_folder
from teams_tui.workspace.sandbox import choose_sandbox
from teams_tui.workspace.sandbox.protected import own_code


def require_machine_for(context: Context, resolved: Resolved) -> None:
    root = project_of_folder(Path(resolved.cwd), context.project)
    if resolved.plan.worktree:
        if too_old := checkout_of(root).git.too_old():
            raise UserError(f"Worktrees need a newer git. {too_old}")
    elif any(agent.access == "write" for agent in resolved.agent_plans):
        git_for(root)
        require_safe_in_place(context, root)
    if context.settings.sandbox != "auto":
        choose_sandbox(context.settings.sandbox)


def require_safe_in_place(context: Context, root: Path) -> None:
    """Landlock cannot keep commands from a folder inside one that they may write to."""
    state = context.home.state.resolve()
    inside = [*own_code(root), *([state] if state.is_relative_to(root) else [])]
    if inside and choose_sandbox(context.settings.sandbox) == "landlock":
        raise UserError(
            f"Under Landlock, agents cannot write in {root}, because teams-tui's own files lie in it ({inside[0]}). "
            "Use `worktree: true`, install teams-tui and keep TEAMS_TUI_HOME elsewhere, or install bubblewrap."
        )
