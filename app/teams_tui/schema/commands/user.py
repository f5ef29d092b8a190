"""What the user can ask. A target is an agent's address, or a run's or team's id."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.commands.base import UserCommand
from teams_tui.schema.events.board import ItemStatus
from teams_tui.schema.events.session import Grant
from teams_tui.schema.fields import AnyText, Names, OptionalText, Text, as_list
from teams_tui.schema.limits import ITEM_LENGTH
from teams_tui.schema.model_choice import Effort, ModelChoice
from teams_tui.schema.review import CommitDraft
from teams_tui.schema.usage import Budget


class Say(UserCommand):
    """Write to an agent, or to everyone in a run or team. `to` may be a bare id or name if that is unambiguous."""

    to: str
    text: str
    interrupt: bool = False
    attached: str = ""
    """The session puts here the files that the text names with `@`."""


class LineComment(FrozenModel):
    to: str
    """The address of the task that wrote the line, or a team's id."""
    path: str
    line: int
    code: str
    """The line, with its sign in the diff."""
    text: str


class SendComments(UserCommand):
    """Each author gets its own in one message."""

    comments: tuple[LineComment, ...]


class ClearLeader(UserCommand):
    """Start the leader's conversation afresh."""


class CompactLeader(UserCommand):
    focus: str = ""


class RunShell(UserCommand):
    """Run a command of the user's own, outside the sandbox. The leader hears of its output."""

    command: str


class StopShell(UserCommand):
    pass


class Cancel(UserCommand):
    target: str
    reason: str = "cancelled by the user"


class Retry(UserCommand):
    """Try a task, or all of a run's unsuccessful tasks, again. A comment is a message to the task."""

    target: str
    comment: str = ""


class Answer(UserCommand):
    """Settle a request. A grant beyond `once` covers commands that start with `prefix`, by default the whole one.

    For a question, `reason` is the answer: any text, or an option's number.
    """

    approval: int
    grant: Grant
    prefix: str | None = None
    reason: str = ""


class AddItem(UserCommand):
    """To a team's board. The reply is its id."""

    team: str
    title: Text = Field(max_length=ITEM_LENGTH)
    depends_on: Names = ()


class EditItem(UserCommand):
    """The status `open` also takes it from its owner."""

    team: str
    item: str
    title: OptionalText = Field(default=None, max_length=ITEM_LENGTH)
    status: ItemStatus | None = None


class EditNotes(UserCommand):
    team: str
    text: str
    base: str | None = None
    """The notes that `text` was made from. What has been added since is kept, and any other change refuses this."""


class SetBudget(UserCommand):
    """Without a budget, double the limit that was reached."""

    budget: Budget | None = None


class ChooseModel(UserCommand):
    model: str


class ChooseEffort(UserCommand):
    """None leaves it to each model."""

    effort: Effort | None = None


class MoveOn(ModelChoice, UserCommand):
    """Have all that run on what this agent does go on with another model or engine."""

    agent: str


class ListEngines(UserCommand):
    """The reply has one outside engine that can run here a line."""


class ListModels(UserCommand):
    """The reply has one usable model a line."""


class ChooseTheme(UserCommand):
    theme: str


class StartFile(UserCommand):
    """The reply is the new run's or team's id."""

    path: str
    inputs: dict[str, AnyText] = Field(default_factory=dict)


class ListPlans(UserCommand):
    """The reply is a JSON list of PlanSummary: of the plan that `path` names, or of all that have a name."""

    path: str | None = None


class ReadTask(UserCommand):
    """The reply is a pending task's plan, as YAML."""

    target: str


class EditTask(UserCommand):
    target: str
    text: str


class DropTask(UserCommand):
    """Skip a pending task, and what depends on it."""

    target: str


class Pick(UserCommand):
    """Make a rival its race's winner."""

    target: str


class ReadStats(UserCommand):
    """The reply is a table, as a JSON list of rows."""


class StartPlan(UserCommand):
    """The reply is the new run's or team's id."""

    plan: dict[str, Any]
    inputs: dict[str, AnyText] = Field(default_factory=dict)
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
    abridged: bool = False
    """For reading: without binary data, and of a bounded size."""


class Apply(UserCommand):
    target: str
    keep_mine: bool = False
    """Leave out the changes that the user's ignored files are in the way of."""
    paths: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Only these files and folders, from the project's root."""


class Discard(UserCommand):
    target: str


class ReadAuthors(UserCommand):
    """Who wrote each changed line of one file in a job's diff. The reply is an Authors, as JSON."""

    target: str
    path: str
    old_path: str


class OpenWork(UserCommand):
    """Check a task's or run's files out for the user to edit. The reply is an OpenedWork, as JSON."""

    target: str


class CloseWork(UserCommand):
    """Keep the user's edits, and verify them."""

    target: str


class DraftCommits(UserCommand):
    """The reply is a CommitDraft, as JSON."""

    target: str
    branch: str | None = None


class Commit(UserCommand):
    target: str
    branch: str | None = None
    draft: CommitDraft | None = None
    """As the user has edited it."""
    allow: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Checks that start with one of these may run outside the sandbox."""


class OpenPullRequest(UserCommand):
    """Push the job's branch, and open a draft unless there is one."""

    target: str


class WatchPullRequest(UserCommand):
    """Replies once the checks have passed. Failing ones go back to the job."""

    target: str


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
    """Approve the project's defaults, or a server of its, as they are in the message of the Untrusted error."""

    message: str


class CheckServers(UserCommand):
    """Start the MCP servers that do not run. The reply has a line for each."""


LoginChange = Literal["login", "logout"]


class ConnectServer(UserCommand):
    """Start an MCP server afresh. The reply lists its tools, or says what is wrong."""

    name: str
    login: LoginChange | None = None


USER_COMMANDS: tuple[type[UserCommand], ...] = (
    Say,
    SendComments,
    ClearLeader,
    CompactLeader,
    RunShell,
    StopShell,
    Cancel,
    Retry,
    Answer,
    AddItem,
    EditItem,
    EditNotes,
    SetBudget,
    ChooseModel,
    ChooseEffort,
    MoveOn,
    ListEngines,
    ListModels,
    ChooseTheme,
    StartFile,
    ListPlans,
    ReadTask,
    EditTask,
    DropTask,
    Pick,
    ReadStats,
    StartPlan,
    SavePlan,
    Export,
    ReadDiff,
    Apply,
    Discard,
    ReadAuthors,
    OpenWork,
    CloseWork,
    DraftCommits,
    Commit,
    OpenPullRequest,
    WatchPullRequest,
    StartMerge,
    Undo,
    Redo,
    TrustProject,
    CheckServers,
    ConnectServer,
)
