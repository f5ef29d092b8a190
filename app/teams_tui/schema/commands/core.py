"""What the core itself asks, for its children and timers."""

from teams_tui.schema.commands.base import Command
from teams_tui.schema.events.agent import ContextMeasured
from teams_tui.schema.events.entries import Blob, Call, Responded
from teams_tui.schema.events.graph import Purpose
from teams_tui.schema.events.session import ApprovalKind
from teams_tui.schema.plan import Resolved, ResolvedRun, ResolvedTeam
from teams_tui.schema.usage import Usage


class StartRun(Command):
    """The reply is the run's id."""

    resolved: ResolvedRun


class AmendRun(Command):
    """`resolved` is its whole plan, in which the tasks of these `ids` are new or changed."""

    run: str
    resolved: ResolvedRun
    ids: tuple[str, ...]
    amendments: int
    """How many it had when `resolved` was made from it."""
    background: bool = True


class StartTeam(Command):
    """The reply is the team's id."""

    resolved: ResolvedTeam


def start_command(resolved: Resolved) -> StartRun | StartTeam:
    return StartRun(resolved=resolved) if isinstance(resolved, ResolvedRun) else StartTeam(resolved=resolved)


class ExpireRun(Command):
    run: str


class TurnCommand(Command):
    """Counts only while `turn` is the agent's current one, so a superseded child changes nothing."""

    agent: str
    turn: int


class NextInput(TurnCommand):
    """Sent before each model request. The reply is the agent's new input, maybe empty, or None: make no request."""


class Respond(TurnCommand):
    """A model answered. A `final` response, or one with an error, concludes the turn unless mail is waiting."""

    response: Responded
    blob: Blob | None = None
    usage: Usage | None = None
    context: ContextMeasured | None = None
    final: bool = False
    error: str | None = None


class CallTool(TurnCommand):
    """The reply is a ToolReply, or None if it comes later, as a ToolEnded entry."""

    call: Call


class Dispatch(TurnCommand):
    """A call that starts a run or team, with the plan that the core resolved from it. Replies as CallTool does."""

    call: Call
    resolved: Resolved
    amendment: AmendRun | None = None
    is_edited: bool = False
    """By the user."""


class StopAwaiting(TurnCommand):
    call_id: str


class Compact(TurnCommand):
    """The reply is the text that now stands for the conversation."""

    summary: str
    usage: Usage


class Ask(TurnCommand):
    """Once the agent no longer waits, its `refusal` holds the answer."""

    kind: ApprovalKind
    subject: str
    reason: str = ""


class FinishCommand(TurnCommand):
    """A command of a task's attempt ended."""

    purpose: Purpose
    command: str
    exit_code: int | None
    output: str
    tree: str = ""
    of: str = ""
    stdout: str | None = None


class ShowDiffs(TurnCommand):
    text: str


class RunTeam(TurnCommand):
    """Start the task's team, or have it go on, or take its report."""


class Conclude(TurnCommand):
    """A task has nothing left to do, and no agent has spoken for it."""

    result: str


class Fail(TurnCommand):
    error: str


class Pause(TurnCommand):
    """Its quota is spent."""

    cause: str
    until: float | None


class Unpause(TurnCommand):
    """Its quota should have been reset by now."""


class Expire(TurnCommand):
    pass


class Close(TurnCommand):
    """The agent has stopped and its work is saved. An `error` says that the work is not usable after all."""

    error: str | None = None


class RequestFix(Command):
    """Checks have failed on a job's pull request."""

    job: str
    tip: str
    checks: tuple[str, ...]
    logs: str


class ReadNews(Command):
    """For a leader over MCP. The reply is what to add to a tool's result."""


class EndMcpTurn(Command):
    """None of the calls of a leader over MCP is open any more."""
