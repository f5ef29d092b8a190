"""What the user can ask. A target is an agent's address, or a run's or team's id."""

from typing import Any

from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.events.session import Grant
from teams_tui.schema.usage import Budget


class Say(UserCommand):
    """Write to an agent, or to everyone in a run or team. `to` may be a bare id or name if that is unambiguous."""

    to: str
    text: str
    interrupt: bool = False


class Cancel(UserCommand):
    target: str
    reason: str = "cancelled by the user"


class Retry(UserCommand):
    """Try a task, or all of a run's unsuccessful tasks, again. With a comment, a completed task is sent back."""

    target: str
    comment: str = ""


class Answer(UserCommand):
    """Settle a request. A grant beyond `once` covers commands that start with `prefix`, by default the whole one."""

    approval: int
    grant: Grant
    prefix: str | None = None
    reason: str = ""


class SetBudget(UserCommand):
    """Without a budget, double the limit that was reached."""

    budget: Budget | None = None


class ChooseModel(UserCommand):
    model: str


class ListModels(UserCommand):
    """The reply has one usable model a line."""


class ChooseTheme(UserCommand):
    theme: str


class StartFile(UserCommand):
    """The reply is the new run's or team's id."""

    path: str


class StartPlan(UserCommand):
    """The reply is the new run's or team's id."""

    plan: dict[str, Any]
    by_hand: bool = True
    """The user has made it in the console, so it asks for nothing that they did not."""


class SavePlan(UserCommand):
    """Write a run's or team's plan to a new YAML file."""

    target: str
    path: str


class Export(UserCommand):
    """Write the session to a new Markdown file."""

    path: str


class ReadDiff(UserCommand):
    """The reply is a patch."""

    target: str


class Apply(UserCommand):
    target: str
    keep_mine: bool = False
    """Leave out the changes that the user's ignored files are in the way of."""


class StartMerge(UserCommand):
    """Start a task that resolves the conflicts which stop `target` from being applied."""

    target: str


class Undo(UserCommand):
    target: str
    force: bool = False
    """Also restore the files that may hold somebody else's edits."""


class Redo(UserCommand):
    """Take back the last undo."""

    force: bool = False


class TrustProject(UserCommand):
    """Approve the project's defaults, as they are in the message of the Untrusted error."""

    message: str


USER_COMMANDS: tuple[type[UserCommand], ...] = (
    Say,
    Cancel,
    Retry,
    Answer,
    SetBudget,
    ChooseModel,
    ListModels,
    ChooseTheme,
    StartFile,
    StartPlan,
    SavePlan,
    Export,
    ReadDiff,
    Apply,
    StartMerge,
    Undo,
    Redo,
    TrustProject,
)
