"""One agent's work in the user's own files. Each write is bracketed, so that undo takes back the agent's part alone."""

import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.machines.base import Recorder
from teams_tui.rules.changes import owner_of
from teams_tui.rules.state import Agent
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.changes import WriteBegan, WriteEnded
from teams_tui.schema.events.session import Noticed
from teams_tui.schema.truncation import listed
from teams_tui.workspace.concurrency import in_thread
from teams_tui.workspace.disk import is_within
from teams_tui.workspace.folder_kinds import changed_during
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.project import format_1
from teams_tui.workspace.project.stores import as_changes, project_of, store_of
from teams_tui.workspace.store.cover import Coverage
from teams_tui.workspace.store.ledger import Doubt, WriteKind, WriteWindow
from teams_tui.workspace.store.net import net_of
from teams_tui.workspace.store.patches import file_changes
from teams_tui.workspace.store.store import Store


class InPlace:
    def __init__(self, context: Context, recorder: Recorder, agent: Agent) -> None:
        self._context = context
        self._recorder = recorder
        self._agent = agent
        self._root = project_of(agent.job, context.project)
        self._coverage: Coverage | None = None
        self._named: set[str] = set()
        self._began_ns: dict[str, int] = {}
        self._commands: list[range] = []
        """When each of this turn's ran."""

    async def begin(self, kind: WriteKind, files: Sequence[str] = ()) -> str | None:
        """Returns the write's id. `files` are those of a file tool, as absolute paths."""
        profile = self._agent.profile
        places = files if kind == "file" else [Path(profile.cwd, path) for path in profile.paths]
        paths = [os.path.relpath(place, self._root) for place in places if Path(place).is_relative_to(self._root)]
        if kind == "file" and not paths:
            return None
        write = WriteWindow(uuid.uuid4().hex, kind, paths, str(self._recorder.folder))
        if kind in ("command", "check"):
            self._began_ns[write.id] = time.time_ns()

        def begin() -> None:
            needs_rules = kind != "file" or any(path.endswith(".gitignore") for path in paths)
            coverage = self._covering() if needs_rules else None
            with self._store().transaction("save the project's files") as transaction:
                transaction.begin(write, coverage)

        await in_thread(begin)
        self._recorder.record(WriteBegan(owner=owner_of(self._agent), agent=self._agent.address, write=write.id))
        return write.id

    async def end(self, id: str) -> str | None:
        """Returns what the agent must be told."""
        if id in self._began_ns:
            self._commands.append(range(self._began_ns.pop(id), time.time_ns()))
        try:
            ended, lost = await in_thread(self._end, id)
        except UserError as error:
            self._recorder.record(Noticed(text=f"What {self._agent.id} changed could not be recorded yet. {error}"))
            return None
        self._recorder.record(ended)
        if not (lost := [name for name in lost if name not in self._named]):
            return None
        self._named.update(lost)
        note = f"Changed or removed, and too large or made by a tool, so that undo has no copy: {listed(lost, 10)}."
        self._recorder.record(Noticed(text=f"{self._agent.id}: {note}"))
        return note

    async def end_all(self) -> None:
        """Also the writes that a kill left open. The agent's next turn goes by the ignore rules of its own start."""
        work = self._recorder.state.changes.get(owner_of(self._agent))
        for began in list(work.writing.values()) if work else ():
            if began.agent == self._agent.address:
                await self.end(began.write)
        if self._commands:
            await self._name_changed_data()
        if self._coverage:
            self._coverage.discard()
            self._coverage = None

    async def _name_changed_data(self) -> None:
        """Looking at every file of a data folder is too slow for each command, so it is done once a turn."""
        commands, self._commands, id = self._commands, [], uuid.uuid4().hex

        def find() -> bool:
            with self._store().transaction("read the project's files") as transaction:
                folders = transaction.data_folders()
            changed = {
                path: version
                for path, version in folders.items()
                if f"{shown(path)}/" not in self._named and changed_during(self._root / path, commands)
            }
            if changed:
                with self._store().transaction("save the project's files") as transaction:
                    transaction.note_uncopied(id, changed)
            return bool(changed)

        with suppress(UserError):  # The end of each command has said what is wrong with the store.
            if await in_thread(find):
                self._recorder.record(WriteBegan(owner=owner_of(self._agent), agent=self._agent.address, write=id))
                await self.end(id)

    def _end(self, id: str) -> tuple[WriteEnded, list[str]]:
        store, agent = self._store(), self._agent
        with store.transaction("save the project's files") as transaction:
            claimed = transaction.end(id, self._covering)
        edits = [net.edit for net in net_of(claimed)]
        changes = as_changes(file_changes(store.objects, edits), agent, self._root)
        ended = WriteEnded(owner=owner_of(agent), agent=agent.address, write=id, changes=changes, is_empty=not claimed)
        return ended, lost_among([change.edit for change in claimed if change.doubt is not Doubt.UNKNOWN])

    def _store(self) -> Store:
        format_1.migrate(self._context, self._recorder.state, self._root)
        return store_of(self._context, self._root)

    def _covering(self) -> Coverage:
        self._coverage = self._coverage or Coverage(self._root, self._context.home.folders)
        return self._coverage


def lost_among(edits: Sequence[Edit]) -> list[str]:
    """The outermost paths of which there is no copy from before their edit."""
    lost = {edit.path: edit.before for edit in edits if edit.before and not edit.before.is_saved}
    outermost = (path for path in sorted(lost) if not is_within(path.rpartition("/")[0], lost))
    return [shown(path) + ("/" if lost[path].is_folder else "") for path in outermost]
