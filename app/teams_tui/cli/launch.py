"""The terms on which this process takes a session up, and the signals that make it let go."""

import signal
from argparse import Namespace
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.rules.state import State
from teams_tui.schema.events.session import BudgetSet, Launched
from teams_tui.schema.usage import Budget

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def launch_events(arguments: Namespace, context: Context, state: State, *, served: bool) -> tuple[BudgetSet, Launched]:
    """The options go first, then what a resumed session had, then the settings."""
    launched = Launched(
        attended=not arguments.headless or arguments.detach or served,
        branch=branch(context.project),
        max_agents=arguments.max_agents or (state.max_agents if state.agents else context.settings.max_agents),
        allowed=(*arguments.allow, *context.remembered.allowed),
    )
    return BudgetSet(budget=budget(arguments, context, state)), launched


def budget(arguments: Namespace, context: Context, state: State) -> Budget:
    usual = state.budget if state.agents else context.settings
    return Budget(max_cost=arguments.max_cost or usual.max_cost, max_tokens=arguments.max_tokens or usual.max_tokens)


def branch(project: Path) -> str | None:
    """Read without git, which would delay the first frame."""
    try:
        git = project / ".git"
        if git.is_file():
            git = project / git.read_text().removeprefix("gitdir:").strip()
        head = (git / "HEAD").read_text(errors="replace").strip()
    except (OSError, ValueError):
        return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:8]
