"""Every error that a client can tell from the others by its type."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from teams_tui.schema.printable import escaped

LISTED = 50


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a file."""

    source: str
    message: str
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return escaped(f"{place}: {self.message}" if place else self.message)


class Error(Exception):
    """The base of all that teams-tui raises."""


class InternalError(Error):
    """A fault of ours. The message names the log that has its traceback."""


class UserError(Error):
    """A problem whose message is fit to show, as it is, to the user or model that caused it."""


class PlanError(UserError):
    """Bad input: a plan, a setting or an option. Nothing was started."""

    def __init__(self, message: str, problems: Iterable[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)

    @staticmethod
    def of(problems: Iterable[Problem]) -> "PlanError":
        ordered = sorted(problems, key=lambda problem: problem.line or 0)
        lines = [str(problem) for problem in ordered[:LISTED]]
        if len(ordered) > LISTED:
            lines.append(f"…and {len(ordered) - LISTED:,} more problems.")
        return PlanError("\n".join(lines), ordered)


class ModelNeeded(PlanError):
    """The session has no model, and an agent needs one."""


class Untrusted(PlanError):
    """A plan, or the project's own leader, needs the user's approval."""


class UntrustedDefaults(Untrusted):
    """The project's defaults need it. The message says what they are."""


class UntrustedServer(Untrusted):
    """An MCP server of the project's needs it. The message says what would be run or reached."""


class JournalError(UserError):
    """A session's journal cannot be read or written."""


class NotRunning(UserError):
    """The session is not running, or has stopped meanwhile."""


class Conflicting(UserError):
    """A task that merges the changes can resolve this."""


class InTheWay(UserError):
    """The user's ignored files stand where changes must go. The other changes can be applied without those."""


class Skipped(UserError):
    """An undo or redo did what it could. Forcing it does the rest."""


class Lost(UserError):
    """An undo did what it could, and has no copy of the rest."""


class Inseparable(UserError):
    """Changes cannot be committed without the user's uncommitted ones. No branch was made."""


class Unverified(UserError):
    """The branch is made, and fails `verify` or the pull request's checks."""


class ChangesCi(UserError):
    """A fix is committed but not pushed, because it changes the files that define the checks."""


ERRORS: dict[str, type[Error]] = {
    kind.__name__: kind
    for kind in (
        Error,
        InternalError,
        UserError,
        PlanError,
        ModelNeeded,
        Untrusted,
        UntrustedDefaults,
        UntrustedServer,
        JournalError,
        NotRunning,
        Conflicting,
        InTheWay,
        Skipped,
        Lost,
        Inseparable,
        Unverified,
        ChangesCi,
    )
}


def root_cause(error: BaseException) -> BaseException:
    """The exception that task groups have wrapped."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


@contextmanager
def as_bad_input() -> Iterator[None]:
    """Around the checks that come before anything starts."""
    try:
        yield
    except UserError as error:
        if type(error) is not UserError:
            raise
        raise PlanError(str(error)) from None
