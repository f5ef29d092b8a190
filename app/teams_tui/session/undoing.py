"""Taking changes back out of the user's files, and putting them in again. Everything here blocks."""

import uuid
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from teams_tui.rules.state import State, Target, Undo, group_of
from teams_tui.rules.work import owner_of, works_of
from teams_tui.schema.errors import Lost, Skipped
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.work import MovedRef, WorkRedone, WorkUndone
from teams_tui.schema.limits import listed
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.sandbox.history import move_back
from teams_tui.workspace.store.cover import Coverage
from teams_tui.workspace.store.ledger import Claimed
from teams_tui.workspace.store.net import Net, net_of
from teams_tui.workspace.store.reversing import Reversal, has_file, reverse
from teams_tui.workspace.store.store import Store, Turn

from .in_place import lost_among


class Recorder(NamedTuple):
    """A session's journal, for a thread."""

    folder: Path
    record: Callable[[Event], None]


class Outcome(NamedTuple):
    """A reversal, with its paths as they are shown."""

    reversal: Reversal
    restored: tuple[str, ...]
    skipped: tuple[str, ...]
    lost: list[str]


def files_named(paths: Collection[str]) -> str:
    return f"{len(paths)} file{'' if len(paths) == 1 else 's'} ({listed(sorted(paths), most=10)})"


class Undoing:
    def __init__(self, state: State, store: Store, our_folders: Collection[Path]) -> None:
        self._state = state
        self._store = store
        self._our_folders = our_folders

    def changes(self, target: Target) -> list[Edit]:
        """All that it changed in place, whether or not that is undone."""
        with self._store.turn("read the changes") as turn:
            claimed = [change for _, changes in self._claimed(turn, target) for change in changes]
        return [net.edit for net in net_of(claimed)]

    def undo(self, target: Target, recorder: Recorder, *, force: bool) -> str:
        owner, works = owner_of(target), works_of(target, self._state)
        with self._store.turn("undo the changes") as turn:
            outcome = _reverse(turn, net_of(self._not_undone(turn, target)), force)
            refs = move_back(self._store.root, [ref for work in works.values() for ref in work.lost_refs])
            applies = (
                () if outcome.skipped else tuple(done.write for work in works.values() for _, done in work.applied)
            )
            undone = WorkUndone(
                owner=owner,
                write=uuid.uuid4().hex,
                restored=outcome.restored,
                skipped=outcome.skipped,
                applies=applies,
                refs=tuple(refs),
            )
            if outcome.reversal.edits or refs or applies:
                turn.replace(undone.write, recorder.folder, outcome.reversal.edits, lambda: recorder.record(undone))
        words = _account(outcome, refs, "`redo` takes this back, with any edit of yours that was among it.")
        return _said(words or [self._nothing_to_undo(target)], outcome)

    def redo(self, undo: Undo, recorder: Recorder, *, force: bool) -> str:
        with self._store.turn("redo the changes") as turn:
            nets = net_of(turn.ledger.claimed_by(undo.event.write))
            left = [net for net in nets if not undo.left or shown(net.edit.path) in undo.left]
            outcome = _reverse(turn, left, force)
            refs = move_back(self._store.root, undo.event.refs)
            redone = WorkRedone(
                owner=undo.event.owner,
                write=uuid.uuid4().hex,
                undo=undo.event.write,
                restored=outcome.restored,
                skipped=outcome.skipped,
            )
            turn.replace(redone.write, recorder.folder, outcome.reversal.edits, lambda: recorder.record(redone))
        return _said(_account(outcome, refs, "") or ["Your files are as they were before the undo."], outcome)

    def _claimed(self, turn: Turn, target: Target) -> list[tuple[int, list[Claimed]]]:
        """The changes of each of its applies or writes, with the moment at which that was recorded."""
        state, works = self._state, works_of(target, self._state).values()
        writes = [(seq, done.write) for work in works for seq, done in work.applied]
        writes += [(seq, ended.write) for work in works for seq, ended in work.writes]
        for id in [id for work in works for id in list(work.writing)]:
            turn.catch_up(id, lambda: Coverage(self._store.root, self._our_folders))
            writes.append((0, id))
        ids = {id for _, id in writes}
        return [(seq or state.seq, turn.ledger.claimed_by(id, together=ids)) for seq, id in writes]

    def _not_undone(self, turn: Turn, target: Target) -> list[Claimed]:
        """A file that an earlier undo restored begins a new story."""
        group, state = group_of(target), self._state
        covering = {owner_of(target), *([group.id] if group else []), *works_of(target, state)}
        undos = [each for each in state.undos if each.event.owner in covering]
        restored_at = {path: undo.seq for undo in undos for path in undo.event.restored}
        claimed = self._claimed(turn, target)
        return [
            change
            for seq, changes in claimed
            for change in changes
            if restored_at.get(shown(change.edit.path), 0) < seq
        ]

    def _nothing_to_undo(self, target: Target) -> str:
        group, owner = group_of(target), owner_of(target)
        others = works_of(group, self._state).items() if group and group.worktree else ()
        if applied := [other for other, work in others if work.applied and other != owner]:
            return f"Nothing to undo: {owner} was not applied by itself, but {listed(applied)} was."
        return f"Nothing to undo: no change of {owner} is in your files."


def _reverse(turn: Turn, nets: list[Net], force: bool) -> Outcome:
    reversal = reverse(turn, nets, force=force)
    restored = tuple(
        shown(edit.path) for edit in reversal.edits if has_file(edit) and edit.path not in reversal.skipped
    )
    return Outcome(reversal, restored, tuple(sorted(map(shown, reversal.skipped))), lost_among(reversal.without_copy))


def _account(outcome: Outcome, refs: Iterable[MovedRef], way_back: str) -> list[str]:
    words, reversal = [], outcome.reversal
    if outcome.restored:
        words.append(f"Restored {files_named(outcome.restored)}.")
    if partly := [shown(edit.path) for edit in reversal.edits if edit.path in reversal.skipped]:
        words.append(f"In {listed(partly, 10)}, took back only what came after the last edit by others.")
    if names := sorted({ref.name.removeprefix("refs/heads/") for ref in refs}):
        words.append(f"Moved {listed(names, 10)} back.")
    if words and way_back:
        words.append(way_back)
    if outcome.skipped:
        words.append(f"Skipped {files_named(outcome.skipped)}, which may hold edits of yours or of other work.")
    if outcome.lost:
        words.append(f"There is no copy of {listed(outcome.lost, 10)}, being too large or made by a tool.")
    if moves := [f"{shown(old)}/ is now {shown(new)}/" for old, new in reversal.moved.items()]:
        words.append(f"Left for you to move back, as there is no copy: {listed(moves, 10)}.")
    return words


def _said(words: list[str], outcome: Outcome) -> str:
    if outcome.skipped or outcome.lost or outcome.reversal.moved:
        raise (Skipped if outcome.skipped else Lost)(" ".join(words))
    return " ".join(words)
