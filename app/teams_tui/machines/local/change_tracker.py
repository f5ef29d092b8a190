"""What is done around each of one agent's tools that can change files: saving, guarding and lending."""

from collections.abc import Sequence
from pathlib import Path

import anyio

from teams_tui.config.context import Context
from teams_tui.machines.base import Recorder
from teams_tui.machines.local.in_place import InPlace
from teams_tui.machines.local.worktrees import Worktrees
from teams_tui.rules.changes import owner_of
from teams_tui.rules.state import Agent
from teams_tui.schema.events.changes import RefsLost
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.truncation import listed
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.disk import explained
from teams_tui.workspace.process_tree import Tree
from teams_tui.workspace.sandbox import overlays
from teams_tui.workspace.sandbox.guard import Guard
from teams_tui.workspace.sandbox.scratch import Loans
from teams_tui.workspace.store.ledger import WriteKind


class ChangeTracker:
    def __init__(
        self,
        context: Context,
        recorder: Recorder,
        agent: Agent,
        sandbox: SandboxSpec,
        worktrees: Worktrees | None,
        loans: Loans,
    ) -> None:
        self._command = ""
        self._paused: WriteKind | None = None
        self._context = context
        self._recorder = recorder
        self._agent = agent
        self._sandbox = sandbox
        self._worktrees = worktrees
        self._loans = loans
        self._in_place = InPlace(context, recorder, agent) if sandbox.write and not sandbox.own_git_dir else None
        self._lock = anyio.Lock(fast_acquire=True)
        self._kind: WriteKind | None = None
        """Of the tool that is running."""
        self._write: str | None = None
        self._guard: Guard | None = None
        self._background_write: str | None = None
        self._has_background = False
        self._has_borrowed = False
        self._notes: list[str] = []

    async def begin(
        self, kind: WriteKind, files: Sequence[str] = (), *, command: str = "", sandboxed: bool = True
    ) -> None:
        """`files` are those that a file tool is about to write."""
        with anyio.CancelScope(shield=True):
            async with self._lock:
                await self._end()
                if kind != "file" and sandboxed:
                    await in_thread(self._prepare_sandbox)
                elif kind != "file":
                    # The user has approved this command, and so whatever it does to protected files.
                    await self._finish_guard(None)
                self._kind, self._command = kind, command
                if self._in_place:
                    self._write = await self._in_place.begin(kind, files)
                elif self._worktrees and files:
                    await self._worktrees.note_writes(self._agent, files)

    async def pause(self) -> None:
        self._paused = None if self._kind == "file" else self._kind
        if self._paused:
            self._notes = await self.end()

    async def resume(self, *, outside: bool) -> None:
        if kind := self._paused:
            self._paused = None
            await self.begin(kind, command=self._command, sandboxed=not outside)

    async def end(self) -> list[str]:
        """Returns what the agent must be told."""
        with anyio.CancelScope(shield=True):
            async with self._lock:
                notes, self._notes = [*self._notes, *await self._end()], []
        return notes

    async def end_turn(self) -> None:
        with anyio.CancelScope(shield=True):
            async with self._lock:
                await self._end()
                if self._in_place:
                    await self._in_place.end_all()
                self._background_write = None
                await self._follow_background()

    async def close(self) -> None:
        """Once the agent's processes have ended."""
        self._has_background = False
        await self.end_turn()
        with anyio.CancelScope(shield=True):
            await self._finish_guard(None)
        if self._has_borrowed:
            await in_thread(self._loans.give_back, self._agent.address)

    def _prepare_sandbox(self) -> None:
        sandbox = self._sandbox
        with explained("prepare the sandbox"):
            self._guard = self._guard or Guard.start(sandbox, self._context.home.guards)
            if not sandbox.write and not self._has_borrowed:
                self._has_borrowed = True
                for overlay in (each for each in sandbox.overlays if each.source == each.target):
                    overlays.upper_of(overlay).mkdir(parents=True, exist_ok=True)
                if not self._worktrees:
                    self._loans.take(
                        [*map(Path, sandbox.scratch), *(Path(each.target) for each in sandbox.overlays)],
                        self._agent.address,
                    )

    async def _end(self) -> list[str]:
        kind, write, self._kind, self._write = self._kind, self._write, None, None
        if not kind or not self._sandbox.write:
            return []
        notes = []
        if kind != "file":
            self._has_background = await in_thread(Tree(self._sandbox.tree).has_leftovers)
            notes += await self._finish_guard(kind)
            await self._follow_background()
        if self._in_place and write:
            notes += filter(None, [await self._in_place.end(write)])
        elif self._worktrees:
            notes += await self._worktrees.after_write(self._agent)
        return notes

    async def _follow_background(self) -> None:
        """What a command has left running may go on changing files."""
        if self._has_background:
            await in_thread(self._prepare_sandbox)
            if self._in_place and not self._background_write:
                self._background_write = await self._in_place.begin("background")

    async def _finish_guard(self, kind: WriteKind | None) -> list[str]:
        guard, self._guard = self._guard, None
        if not guard:
            return []
        try:
            notes, refs = await in_thread(guard.finish)
        except OSError as error:
            notes, refs = [f"Git's files and .teams could not be checked or put back after a command: {error}"], []
        if refs:
            names = listed(
                [f"{ref.name.removeprefix('refs/heads/')} (was {(ref.before or '')[:10]})" for ref in refs], 10
            )
            # During a check, or a command that does not name git, the user is the likelier one to have moved them.
            is_agents = kind == "command" and ("git" in self._command or not any(ref.after for ref in refs))
            remedy = "`undo` brings them back" if is_agents else "they are kept under refs/teams-tui/lost/"
            notes.append(f"Commits were dropped from {names}; {remedy}.")
            if is_agents:
                self._recorder.record(RefsLost(owner=owner_of(self._agent), refs=tuple(refs)))
        for note in notes:
            self._recorder.record(Noticed(text=f"{self._agent.id}: {note}"))
        return notes
