"""What the core asks of the machine that holds its agents' files and commands.

The core touches no task's paths or processes. Model requests, keys and logins never reach a machine.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from teams_tui.rules.state import Agent, Job, State
from teams_tui.schema.agent_spec import WorkspaceInfo
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.entries import Call
from teams_tui.schema.sandbox_spec import Backend
from teams_tui.schema.script import Script
from teams_tui.schema.tools.base import ToolReply, ToolSpec
from teams_tui.tools.runner import Gate, OwnToolUse

Spawn = Callable[[Callable[[], Awaitable[None]]], None]
"""Starts work in the background, which ends with the session."""


class Recorder(Protocol):
    """The session, as a machine sees it."""

    @property
    def state(self) -> State: ...

    @property
    def folder(self) -> Path: ...

    def record(self, *events: Event) -> None: ...


class StepResult(NamedTuple):
    exit_code: int
    output: str
    notes: str
    """Of its effects on files."""
    stdout: str | None = None
    """If the script keeps that apart."""


class Workspace(Protocol):
    """One agent's place of work."""

    @property
    def info(self) -> WorkspaceInfo: ...

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        """Those that the agent has."""

    async def project_instructions(self) -> str:
        """What the user's and the project's files tell agents, the skills on hand, and the facts of this place."""

    def forget_conversation(self) -> None:
        """After a compaction, a folder's instructions come again with the next call that goes there."""

    async def set_up(self, run: Callable[[str], Awaitable[None]]) -> None:
        """Have `run` run the job's `setup`, if this workspace has yet to have it."""

    async def run_tool(self, call: Call) -> ToolReply:
        """One of `tools`. A cancel ends what the call has started."""

    async def run_step(self, purpose: str, script: Script) -> StepResult:
        """A `setup`, `run` or `verify`."""

    async def tree(self) -> str:
        """Saves a worktree, and returns an id of its files. Empty in place."""

    async def permit(self, use: OwnToolUse) -> None:
        """Raises UserError unless an outside program may make this call itself."""

    def agent_at_work(self) -> AbstractAsyncContextManager[None]:
        """Around each stretch in which the engine works."""

    async def end_turn(self) -> None:
        """For an agent that stays in its workspace from one turn to the next."""


class Machine(Protocol):
    def prepare(self, agent: Agent, gate: Gate, *, runs_own_tools: bool) -> AbstractAsyncContextManager[Workspace]:
        """Leaving ends the workspace's processes, and keeps its files. The same agent later finds them as they were."""

    async def try_checks(
        self, agent: Agent, gate: Gate, commits: Sequence[str], checks: Sequence[Script]
    ) -> list[tuple[str, StepResult]]:
        """Run the job's `setup` and then `checks`, up to the first that fails, in a workspace that is thrown away.

        It has the merged `commits`, and the agent's rights. Raises Conflicting if they cannot be merged.
        """

    async def run_for_user(self, command: str) -> StepResult:
        """In the user's own files, outside the sandbox. A cancel ends it."""

    async def attachments(self, text: str) -> ToolReply:
        """The user's files that a message names after an `@`, for a model."""

    async def describe(self) -> str:
        """For the leader: what its agents can and cannot do here."""

    async def save(self, agent: Agent) -> str | None:
        """At the end of a turn. Returns why the agent's work cannot be built on, if so."""

    def holds_files_of(self, job: Job) -> bool:
        """Whether the job has a shared workspace that is yet to be put away."""

    async def put_away(self, job: Job) -> None:
        """When a run or round has ended."""

    async def recover(self) -> None:
        """As the session opens: clear up after a kill."""

    async def save_all(self) -> None:
        """When the session stops. Workspaces stay, to be resumed in."""

    async def backend(self) -> Backend:
        """Of its sandbox."""

    async def secrets(self) -> frozenset[str]:
        """What must be masked in text that comes from its files."""
