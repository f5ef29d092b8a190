"""Teams of AI coding agents, from Python. `docs/python.md` has the manual.

The names load on first use, so that the command line pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teams_tui.api.changes import Diff
    from teams_tui.api.events import Event
    from teams_tui.api.project import Project
    from teams_tui.api.results import (
        IntegrationResult,
        ItemResult,
        MemberResult,
        Result,
        RunResult,
        SessionResult,
        TaskResult,
        TeamResult,
        UsageResult,
    )
    from teams_tui.api.running import ask, attach, open_session, pick, resume, run, tell
    from teams_tui.api.session import Approval, Session
    from teams_tui.schema.errors import (
        ChangesCi,
        Conflicting,
        Error,
        Inseparable,
        InternalError,
        InTheWay,
        JournalError,
        Lost,
        ModelNeeded,
        NotRunning,
        PlanError,
        Problem,
        Skipped,
        Untrusted,
        UntrustedServer,
        Unverified,
        UserError,
    )
    from teams_tui.schema.review import CommitDraft

__all__ = [
    "Approval",
    "ChangesCi",
    "CommitDraft",
    "Conflicting",
    "Diff",
    "Error",
    "Event",
    "InTheWay",
    "Inseparable",
    "IntegrationResult",
    "InternalError",
    "ItemResult",
    "JournalError",
    "Lost",
    "MemberResult",
    "ModelNeeded",
    "NotRunning",
    "PlanError",
    "Problem",
    "Project",
    "Result",
    "RunResult",
    "Session",
    "SessionResult",
    "Skipped",
    "TaskResult",
    "TeamResult",
    "Untrusted",
    "UntrustedServer",
    "Unverified",
    "UsageResult",
    "UserError",
    "ask",
    "attach",
    "open_session",
    "pick",
    "resume",
    "run",
    "tell",
]

_MODULES = (
    "schema.errors",
    "schema.review",
    "api.results",
    "api.events",
    "api.changes",
    "api.session",
    "api.project",
    "api.running",
)


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
