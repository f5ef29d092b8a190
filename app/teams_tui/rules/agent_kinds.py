"""Where tasks, members and the leader differ, and where runs and teams do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from teams_tui.rules.graph import attempts
from teams_tui.rules.graph import control as run_control
from teams_tui.rules.graph import schedule as run_schedule
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.leader import calls as leader_calls
from teams_tui.rules.leader import turns as leader_turns
from teams_tui.rules.leader.state import Leader
from teams_tui.rules.state import Agent, Job, Note, State
from teams_tui.rules.team import claims
from teams_tui.rules.team import control as team_control
from teams_tui.rules.team import schedule as team_schedule
from teams_tui.rules.team import turns as member_turns
from teams_tui.rules.team.state import Member, Team
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.tools.base import ToolReply, ToolSchema

A = TypeVar("A", bound=Agent)
J = TypeVar("J", bound=Job)
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Controls(Generic[T]):
    """What the user can do to an agent or a job. A cancel takes a reason, and a retry a comment."""

    tell: Callable[[T, Tx, Note], None]
    cancel: Callable[[T, Tx, str], None]
    retry: Callable[[T, Tx, str], None]


@dataclass(frozen=True, kw_only=True)
class AgentKind(Controls[A]):
    instructions: Callable[[A, State], str]
    """Its role in the system prompt, which must not change during a conversation, so that provider caches hit."""
    tools: Callable[[A], dict[str, type[ToolSchema]]]
    """The tools that the core answers for it, by name."""
    next_input: Callable[[A, Tx], str]
    """Marks as read, and returns, what is new to it before its next request. It may conclude the turn instead."""
    call: Callable[[A, Tx, ToolSchema, str], ToolReply | None]
    """Carries out a call of that id. A UserError goes back to the model; None means that the answer comes later."""
    close: Callable[[A, Tx], None]
    """Acts on `agent.ending`, now that its turn has ended."""
    recap: Callable[[A, Tx], str]
    """What it must still know after its conversation is compacted."""
    request_limit: Callable[[A], int]
    """The model requests that one turn may make. `next_input` enforces it."""
    time_limit: Callable[[A], float | None] | None = None
    """Seconds that the current turn may take."""
    on_response: Callable[[A, Tx, Responded, bool], None] | None = None
    """Before any of the response's calls is carried out. It is told whether the response is final."""
    on_refusal: Callable[[A, Tx, Call, str], None] | None = None
    """After a call was refused for this reason."""
    why_not_write: Callable[[A, str], str | None] | None = None
    """Why it may not write to a path, which is relative to its working directory."""


@dataclass(frozen=True, kw_only=True)
class JobKind(Controls[J]):
    advance: Callable[[J, Tx], None]
    """Starts the turns that can start, and ends the job when it is done. It runs after every command: keep it cheap."""


AGENT_KINDS: dict[type[Agent], AgentKind[Any]] = {
    Task: AgentKind[Task](
        instructions=attempts.instructions,
        tools=attempts.tools,
        next_input=attempts.next_input,
        call=attempts.call,
        close=attempts.close,
        recap=attempts.recap,
        request_limit=lambda task: task.plan.turn_budget,
        time_limit=attempts.time_limit,
        on_response=attempts.on_response,
        tell=run_control.tell_task,
        cancel=run_control.cancel_task,
        retry=run_control.retry_task,
    ),
    Member: AgentKind[Member](
        instructions=member_turns.instructions,
        tools=member_turns.tools,
        next_input=member_turns.next_input,
        call=member_turns.call,
        close=member_turns.close,
        recap=member_turns.recap,
        request_limit=lambda member: member_turns.REQUESTS_A_TURN,
        time_limit=member_turns.time_limit,
        on_response=member_turns.on_response,
        on_refusal=member_turns.on_refusal,
        why_not_write=claims.why_not_write,
        tell=team_control.tell_member,
        cancel=team_control.cancel_member,
        retry=team_control.retry_member,
    ),
    Leader: AgentKind[Leader](
        instructions=leader_turns.instructions,
        tools=leader_calls.leader_tools,
        next_input=leader_turns.next_input,
        call=leader_calls.call,
        close=leader_turns.close,
        recap=leader_turns.recap,
        request_limit=lambda leader: leader_turns.REQUESTS_PER_TURN,
        on_response=leader_turns.on_response,
        tell=leader_turns.tell_leader,
        cancel=leader_turns.cancel_leader,
        retry=leader_turns.retry_leader,
    ),
}
JOB_KINDS: dict[type[Job], JobKind[Any]] = {
    Run: JobKind[Run](
        advance=run_schedule.advance,
        tell=run_control.tell_run,
        cancel=run_control.cancel_run,
        retry=run_control.retry_run,
    ),
    Team: JobKind[Team](
        advance=team_schedule.advance,
        tell=team_control.tell_team,
        cancel=team_control.cancel_team,
        retry=team_control.retry_team,
    ),
}


def agent_kind(agent: Agent) -> AgentKind[Agent]:
    return AGENT_KINDS[type(agent)]


def job_kind(job: Job) -> JobKind[Job]:
    return JOB_KINDS[type(job)]


def controls(target: Agent | Job) -> Controls[Any]:
    return agent_kind(target) if isinstance(target, Agent) else job_kind(target)


def time_limit(agent: Agent) -> float | None:
    limit = agent_kind(agent).time_limit
    return limit(agent) if limit else None


def why_not_write(agent: Agent, path: str) -> str | None:
    objection = agent_kind(agent).why_not_write
    return objection(agent, path) if objection else None
