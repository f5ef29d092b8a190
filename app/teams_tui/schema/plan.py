"""Runs and teams as users and the leader write them."""

from typing import Literal

from teams_tui.schema.base import Model
from teams_tui.schema.roles import CodingTool, Role

Access = Literal["read", "write"]
BUILT_IN = "builtin"
SUMMARY = "__summary"
THIRTY_MINUTES_MS = 1_800_000


class EphemeralAgent(Model):
    name: str
    prompt: str
    description: str = ""
    tools: tuple[CodingTool, ...] | None = None
    model: str | None = None


class TaskPlan(Model):
    id: str
    agent: str = "worker"
    prompt: str | None = None
    run: str | None = None
    paths: tuple[str, ...] = (".",)
    access: Access = "read"
    depends_on: tuple[str, ...] = ()
    model: str | None = None
    engine: str | None = None
    timeout_ms: int = THIRTY_MINUTES_MS
    turn_budget: int = 100
    network: bool = False
    verify: str | None = None
    verify_retries: int = 2


class RunPlan(Model):
    name: str | None = None
    tasks: tuple[TaskPlan, ...]
    concurrency: int = 4
    worktree: bool = False
    background: bool = True
    timeout_ms: int | None = None
    summarize: bool | None = None
    summary_agent: str = "observer"
    cwd: str | None = None
    ephemeral_agents: tuple[EphemeralAgent, ...] = ()
    setup: str | None = None
    base: str | None = None


class MemberPlan(Model):
    id: str
    name: str | None = None
    agent: str | None = None
    prompt: str | None = None
    model: str | None = None
    engine: str | None = None
    access: Access = "write"
    network: bool = False


class TeamPlan(Model):
    objective: str
    members: tuple[MemberPlan, ...]
    initial_message: str | None = None
    start_member_id: str | None = None
    reporter_id: str | None = None
    report_prompt: str | None = None
    detached: bool = False
    waves: Literal["concurrent", "sequential"] = "concurrent"
    max_turns: int | None = None
    turn_timeout_ms: int = THIRTY_MINUTES_MS
    worktree: bool = False
    setup: str | None = None


class ResolvedRun(Model):
    """A valid run with every default filled in, and the roles it names as they were at that moment."""

    plan: RunPlan
    cwd: str
    roles: dict[str, Role]
    summary: TaskPlan | None = None
    notices: tuple[str, ...] = ()


class ResolvedTeam(Model):
    """A valid team with every default filled in, and the roles it names as they were at that moment."""

    plan: TeamPlan
    cwd: str
    roles: dict[str, Role]
    notices: tuple[str, ...] = ()
