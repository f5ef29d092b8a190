"""Runs and teams as users and the leader write them. The leader reads the fields' descriptions."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.fields import (
    AnyText,
    Name,
    Names,
    OptionalName,
    OptionalText,
    Positive,
    ShellCommand,
    Text,
    as_json,
    as_keyword,
    as_list,
)
from teams_tui.schema.helpers import Judge, Review, Rivals
from teams_tui.schema.limits import MAX_AGENTS, MAX_MEMBERS, MAX_OPTIONS, MAX_TASKS
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.roles import CodingTools, Role

Access = Annotated[Literal["read", "write"], BeforeValidator(as_keyword)]
SUMMARY = "__summary"
INTEGRATION = "__integration"
THIRTY_MINUTES_MS = 1_800_000
WORK_FIELDS = {
    "prompt": "a `prompt` for an agent",
    "run": "a command to `run`",
    "gate": "a `gate` for the user",
    "team": "a `team`",
}
"""A task has one of these."""
MIN_MEMBERS = 2
MAX_EPHEMERAL_AGENTS = 8

_NETWORK = "Let its commands reach the network. The user must approve."
_CEL = "CEL over inputs, item, and an ancestor's tasks.ID.status, .result and .data."
_SETUP = "A shell command run in each new worktree."


def _as_items(value: object) -> object:
    if not isinstance(value, str | list | tuple | None):
        raise ValueError("must be a list, or an expression that gives one, such as tasks.find.data.files")
    return value if isinstance(value, str) else as_json(value, as_spelt=True)


class _EphemeralAgentFields(FrozenModel):
    name: Name
    prompt: Text = Field(description="Its role.")
    description: AnyText = ""
    tools: CodingTools | None = Field(default=None, description="Default: all.")


# Fields are listed in the reverse order of the bases. So people and models read the choice of a model last.
class EphemeralAgent(ModelChoice, _EphemeralAgentFields):
    pass


class _MemberFields(FrozenModel):
    id: Name = Field(description="Unique in the team; not `user`, `runtime` or `all`.")
    name: OptionalName = Field(default=None, description="Default: the id.")
    agent: OptionalName = Field(default=None, description="Default: a general member with all tools.")
    prompt: OptionalText = Field(default=None, description="Instructions that only this member sees.")
    access: Access = "write"
    network: bool = Field(default=False, description=_NETWORK)


class MemberPlan(ModelChoice, _MemberFields):
    pass


class TeamPlan(FrozenModel):
    objective: Text = Field(description="What the team is to achieve.")
    members: tuple[MemberPlan, ...] = Field(min_length=MIN_MEMBERS, max_length=MAX_MEMBERS)
    initial_message: OptionalText = Field(default=None, description="The opening message. Default: the objective.")
    start_member_id: OptionalName = Field(default=None, description="Who gets it. Default: everyone.")
    reporter_id: OptionalName = Field(default=None, description="Who writes the final report.")
    report_prompt: OptionalText = Field(default=None, description="What the report should hold.")
    detached: bool = Field(default=False, description="Return at once, and be woken when the team settles.")
    waves: Annotated[Literal["concurrent", "sequential"], BeforeValidator(as_keyword)] = Field(
        default="concurrent", description="Whether members woken by one message think at once or in turn."
    )
    max_turns: Positive | None = Field(default=None, description="Per round. Default: 32 a member, at least 256.")
    turn_timeout_ms: Positive = THIRTY_MINUTES_MS
    worktree: bool = Field(default=False, description="Work in one shared git worktree; the user applies the changes.")
    setup: ShellCommand = Field(default=None, description=_SETUP)


class InputPlan(FrozenModel):
    description: AnyText = ""
    default: AnyText | None = Field(default=None, description="Without one, the input is required.")


class _TaskFields(FrozenModel):
    id: Name = Field(description="Unique in the run.")
    agent: Name = "worker"
    prompt: OptionalText = Field(default=None, description="The whole job; the agent has not seen your conversation.")
    run: OptionalText = Field(default=None, description="A shell command to run in place of an agent and its prompt.")
    paths: Annotated[tuple[Text, ...], Field(min_length=1), BeforeValidator(as_list)] = Field(
        default=(".",), description="Relative files or folders it works on, no globs. Overlapping writers take turns."
    )
    access: Access = Field(default="read", description="Only `write` can change files, and only within `paths`.")
    depends_on: Names = Field(default=(), description="Tasks that must complete first; it is given their results.")
    timeout_ms: Positive = THIRTY_MINUTES_MS
    turn_budget: Positive = Field(default=100, description="The most model replies it may use.")
    network: bool = Field(default=False, description=_NETWORK)
    verify: ShellCommand = Field(default=None, description="A shell command that must pass once the agent is done.")
    verify_retries: int = Field(default=2, ge=0, description="How often a failed `verify` goes back to the agent.")
    after: Names = Field(default=(), description="Like `dependsOn`, but met however those tasks end.")
    when: OptionalText = Field(default=None, description=f"If false, it is skipped with its dependents. {_CEL}")
    for_each: Annotated[OptionalText | tuple[JsonValue, ...], BeforeValidator(_as_items)] = Field(
        default=None, description="A list, or CEL for one: a copy for each. Use ${{ item }}, and $ITEM in commands."
    )
    output: Annotated[dict[str, JsonValue] | None, BeforeValidator(as_json)] = Field(
        default=None, description="A JSON Schema for its `data`; for a command, its standard output."
    )
    review: Review = Field(default=None, description="A fresh reviewer's blocking findings go back to the author.")
    best_of: Rivals = Field(default=(), description="2 to 8 rivals, in worktrees. Only the winner's changes go on.")
    cross_tests: Annotated[tuple[Text, ...], BeforeValidator(as_list)] = Field(
        default=(), description="With `bestOf`: globs of test files, which `verify` runs against each rival's code."
    )
    judge: Judge = Field(default=None, description="With `bestOf`: who picks the winner. Default: the reviewer.")
    gate: OptionalText = Field(default=None, description="In place of `prompt`: a question for the user.")
    options: Names = Field(default=(), max_length=MAX_OPTIONS, description="A gate's. Default: yes, no. `no` cancels.")
    team: TeamPlan | None = Field(default=None, description="In place of `prompt`: a team, whose report is the result.")


class TaskPlan(ModelChoice, _TaskFields):
    @property
    def work(self) -> str:
        """Which of WORK_FIELDS it has. One with none is not valid, and is checked further as an agent's."""
        return next((field for field in WORK_FIELDS if getattr(self, field)), "prompt")

    @property
    def agents(self) -> "list[TaskPlan | MemberPlan]":
        """Itself and all that it brings, each with its agent, access and model."""
        if not (self.review or self.best_of or self.team):
            return [self]
        helpers = filter(None, [self.review, self.judge])
        return [
            self,
            *(self.model_copy(update=dict(rival)) for rival in self.best_of),
            *(TaskPlan(id=self.id, agent=helper.agent, **dict(helper.choice)) for helper in helpers),
            *(self.team.members if self.team else ()),
        ]


class RunPlan(FrozenModel):
    name: OptionalName = Field(default=None, description="A short title.")
    description: OptionalText = Field(default=None, description="What the plan is for, as `plans` lists it.")
    inputs: dict[Name, Annotated[InputPlan, BeforeValidator(lambda given: {} if given is None else given)]] = Field(
        default_factory=dict, description="Texts to ask for: ${{ inputs.NAME }}, and $INPUT_NAME in commands."
    )
    tasks: tuple[TaskPlan, ...] = Field(min_length=1, max_length=MAX_TASKS)
    concurrency: int = Field(default=4, ge=1, le=MAX_AGENTS, description="Tasks running at once.")
    worktree: bool = Field(default=False, description="Give each task a git worktree; the user applies the changes.")
    background: bool = Field(default=True, description="Return at once, and be woken when the run ends.")
    timeout_ms: Positive | None = Field(default=None, description="For the whole run.")
    summarize: bool | None = Field(default=None, description="End with a summary. Default: with two or more tasks.")
    summary_agent: Name = "observer"
    cwd: OptionalText = Field(default=None, description="The folder to work in. Default: the session's.")
    ephemeral_agents: tuple[EphemeralAgent, ...] = Field(
        default=(), max_length=MAX_EPHEMERAL_AGENTS, description="Agents defined for this run only."
    )
    setup: ShellCommand = Field(default=None, description=_SETUP)
    verify: ShellCommand = Field(
        default=None, description="A shell command that must pass on the final files. Default: each write task's."
    )
    base: OptionalName = Field(default=None, description="An earlier worktree run whose changes this one starts from.")


class ResolvedRun(FrozenModel):
    """A valid run with every default filled in, and the roles it names as they were at that moment."""

    plan: RunPlan
    cwd: str
    roles: dict[str, Role]
    inputs: dict[str, str] = Field(default_factory=dict)
    title: str | None = None
    """Its name with the inputs filled in, if that has any."""
    integration: TaskPlan | None = None
    summary: TaskPlan | None = None
    notices: tuple[str, ...] = ()
    copy_ignored: tuple[str, ...] = ()
    project_defaults: str | None = None
    """What the project's own file sets, if the plan takes anything from it."""

    @property
    def task_plans(self) -> list[TaskPlan]:
        """Those that were written, and those that we add."""
        return [*self.plan.tasks, *filter(None, [self.integration, self.summary])]

    @property
    def agent_plans(self) -> list[TaskPlan | MemberPlan]:
        return [agent for task in self.task_plans for agent in task.agents]


class ResolvedTeam(FrozenModel):
    """A valid team with every default filled in, and the roles it names as they were at that moment."""

    plan: TeamPlan
    cwd: str
    roles: dict[str, Role]
    notices: tuple[str, ...] = ()
    copy_ignored: tuple[str, ...] = ()
    project_defaults: str | None = None
    """What the project's own file sets, if the plan takes anything from it."""

    @property
    def agent_plans(self) -> list[MemberPlan]:
        return list(self.plan.members)


Resolved = ResolvedRun | ResolvedTeam
