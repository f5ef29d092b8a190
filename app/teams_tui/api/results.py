"""What came of a session. These are what `--json` prints, with the names in snake_case."""

from typing import Any, Literal

from pydantic import JsonValue

from teams_tui.rules import session_result
from teams_tui.rules.state import State
from teams_tui.schema.base import FrozenModel

Status = Literal["pending", "running", "waiting", "interrupted", "completed", "failed", "cancelled", "skipped"]


class _Json(FrozenModel):
    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class UsageResult(_Json):
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int
    requests: int
    cost: float | None
    """In dollars. None if any of it is unknown."""


class TaskResult(_Json):
    status: Status
    result: str | None
    data: JsonValue
    error: str | None
    verified: bool
    attempts: int
    ref: str | None
    changed: list[str]
    worktree: str | None
    usage: UsageResult
    items: "list[TaskResult] | None" = None
    item: JsonValue = None
    reviews: "list[ReviewResult] | None" = None
    candidates: "list[CandidateResult] | None" = None
    winner: int | None = None
    matrix: "list[TestsResult] | None" = None
    judge: "TaskResult | None" = None
    team: "TeamResult | None" = None


class ReviewResult(TaskResult):
    findings: list[dict[str, JsonValue]]


class CandidateResult(TaskResult):
    id: str
    engine: str | None
    model: str | None
    effort: str | None


class TestsResult(_Json):
    """One rival's."""

    passes: list[bool | None]
    """On each rival's code. None where they were not run."""
    has_tests: bool
    proves_nothing: bool
    """They pass on the unchanged code."""


class IntegrationResult(_Json):
    status: Status
    verified: bool
    error: str | None


class RunResult(_Json):
    session: str
    id: str
    kind: Literal["run"]
    name: str | None
    status: Status
    summary: str | None
    summary_error: str | None
    integration: IntegrationResult | None
    tasks: dict[str, TaskResult]
    usage: UsageResult
    ref: str | None
    changed: list[str]
    worktree: str | None
    branch: str | None
    pull_request: str | None


class MemberResult(_Json):
    state: Literal["idle", "ready", "running", "waiting", "blocked", "finished", "errored"]
    turns: int
    session_ref: str
    summary: str | None
    error: str | None
    blocked_reason: str | None
    usage: UsageResult


class ItemResult(_Json):
    id: str
    title: str
    status: Literal["waiting", "ready", "taken", "done"]
    owner: str | None
    depends_on: list[str]
    result: str | None


class TeamResult(_Json):
    session: str
    id: str
    kind: Literal["team"]
    status: Literal["running", "cancelling", "settled", "cancelled", "interrupted"]
    settlement: str | None
    reason: str | None
    round_id: str
    round_index: int
    objective: str
    objective_status: str
    reporter_id: str | None
    report: str | None
    report_error: str | None
    user_interventions: int
    audit_head: str
    counts: dict[str, int]
    waits_for: dict[str, list[str]]
    board: list[ItemResult]
    notes: str
    members: dict[str, MemberResult]
    usage: UsageResult
    ref: str | None
    changed: list[str]
    worktree: str | None
    branch: str | None
    pull_request: str | None


class SessionResult(_Json):
    """Of a session with a leader, or with several runs and teams."""

    session: str
    kind: Literal["leader"]
    status: str
    answer: str | None
    error: str | None
    usage: UsageResult
    runs: list[RunResult]
    teams: list[TeamResult]


Result = RunResult | TeamResult | SessionResult
_BY_KIND: dict[str, type[Result]] = {"run": RunResult, "team": TeamResult, "leader": SessionResult}


def result_of(state: State, job: str | None = None) -> Result:
    """The whole session's, unless a run or team is named."""
    fields = session_result.job_result(state.find_job(job), state) if job else session_result.result(state)
    return _BY_KIND[fields["kind"]].model_validate(fields)
