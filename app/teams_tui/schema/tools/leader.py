"""The leader's tools."""

from typing import Any

from pydantic import Field

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.fields import AnyText, Names, OptionalName, ShellCommand, Text
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.plan import Access, RunPlan, TaskPlan, TeamPlan
from teams_tui.schema.tools.base import ToolSchema
from teams_tui.schema.tools.task import ReadResult

MAX_FANOUT = 32
_RARE_FOR_AGENTS = ("model", "engine", "effort", "network")


class PlanSource(FrozenModel):
    """What the leader may give beside a plan's own fields."""

    plan: OptionalName = None
    inputs: dict[str, AnyText] = Field(
        default_factory=dict, description="Texts, for ${{ inputs.NAME }} and $INPUT_NAME."
    )
    run_id: OptionalName = Field(default=None, description="Add `tasks` to this run. They may depend on its others.")


class StartRunTool(ToolSchema, PlanSource, RunPlan):
    """Start a run: a graph of tasks, each done by one fresh agent. Results flow along `dependsOn`."""

    tool_name = "teammate_run"
    rare = (
        *_RARE_FOR_AGENTS,
        *("timeoutMs", "turnBudget", "verifyRetries", "concurrency", "background", "summarize", "summaryAgent"),
        *("cwd", "ephemeralAgents", "setup", "description", "plan", "inputs", "runId", "base"),
        *("after", "when", "forEach", "output", "review", "bestOf", "crossTests", "judge", "gate", "options", "team"),
    )
    tasks: tuple[TaskPlan, ...] = ()


class CancelRun(ToolSchema):
    """Cancel a run, or one task and what depends on it. Work done so far is kept."""

    tool_name = "teammate_cancel"
    run_id: str
    node_id: str | None = None


class RetryRun(ToolSchema):
    """Try a run's failed and cancelled tasks again, or only the named ones. You are woken when the run ends."""

    tool_name = "teammate_retry"
    run_id: str
    node_ids: Names = ()


class FanOut(ModelChoice, ToolSchema):
    """Start a run with one task for each item of a completed task's JSON array: its `data`, or else its result."""

    tool_name = "teammate_fanout"
    rare = (*_RARE_FOR_AGENTS, "agent", "concurrency", "background", "summarize")
    run_id: str
    node_id: str
    prompt: Text = Field(description="For each task. `{item}` stands for its item, which otherwise goes at the end.")
    agent: str = "worker"
    access: Access = "read"
    paths: Names = Field(default=(".",), description="`{item}` may be used here too.")
    verify: ShellCommand = None
    concurrency: int = 4
    worktree: bool = False
    background: bool = True
    summarize: bool | None = None

    def plan(self, items: list[str]) -> dict[str, Any]:
        each = self.model_dump(include={"agent", "access", "verify", *ModelChoice.model_fields}, exclude_none=True)
        prompt = self.prompt if "{item}" in self.prompt else self.prompt + "\n\nYour item: {item}"
        tasks = [
            {
                "id": f"{self.node_id[:40]}_{number}",
                "prompt": prompt.replace("{item}", item),
                "paths": [path.replace("{item}", item) for path in self.paths],
                **each,
            }
            for number, item in enumerate(items, 1)
        ]
        whole = self.model_dump(include={"concurrency", "worktree", "background", "summarize"}, exclude_none=True)
        return {"tasks": tasks, **whole}


class MessageTask(ToolSchema):
    """Write to a task. One that has ended goes on with its conversation and files: use this to send work back."""

    tool_name = "teammate_message"
    rare = ("subject",)
    run_id: str | None = Field(default=None, description="Default: the newest")
    node_id: str
    body: Text
    subject: str = ""


class StartTeamTool(ToolSchema, TeamPlan):
    """Start a team: members with mailboxes who talk, claim work and vote until they settle."""

    tool_name = "team_start"
    rare = (*_RARE_FOR_AGENTS, "name", "initialMessage", "startMemberId", "waves", "maxTurns", "turnTimeoutMs", "setup")


class GetTeam(ToolSchema):
    """A team's present state and latest result."""

    tool_name = "team_get"
    run_id: str


class WaitForTeam(ToolSchema):
    """Sleep until a team changes in a way that matters: a member blocks, finishes or fails, a poll closes, or it ends.

    Given a run's id, sleep until that run ends.
    """

    tool_name = "team_wait"
    rare = ("timeoutMs",)
    run_id: str
    after_seq: int | None = Field(default=None, ge=0, description="The last stateChangeSeq you saw. Default: now")
    timeout_ms: int | None = Field(default=None, ge=1, le=300_000)


class PromptMember(ToolSchema):
    """Write to a member, as the user. It unblocks the member; after settlement it starts a new round."""

    tool_name = "team_prompt"
    run_id: str
    member_id: str
    message: Text = Field(max_length=8_000)


class CancelTeam(ToolSchema):
    """Cancel a team's round. The team keeps its conversations, and team_prompt can continue it."""

    tool_name = "team_cancel"
    rare = ("roundId",)
    run_id: str
    reason: Text = Field(default="cancelled by the leader", max_length=1_000)
    round_id: str | None = Field(default=None, description="Cancel only if this is still the present round")


class ListJobs(ToolSchema):
    """List this session's runs and teams, the user's too, and what became of their changes."""

    tool_name = "teammate_list"


class DescribeTool(ToolSchema):
    """All options of one of your teammate_ or team_ tools, such as network, model, engine, setup and time limits."""

    tool_name = "teammate_help"
    tool: str


LEADER_TOOLS: dict[str, type[ToolSchema]] = {
    tool.tool_name: tool
    for tool in (
        *(StartRunTool, CancelRun, RetryRun, FanOut, MessageTask, ReadResult, ListJobs, DescribeTool),
        *(StartTeamTool, GetTeam, WaitForTeam, PromptMember, CancelTeam),
    )
}
