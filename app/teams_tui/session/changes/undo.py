"""Taking changes back out of the user's files, and putting them in again. Everything here blocks."""

import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from teams_tui.machines.local.in_place import lost_among
from teams_tui.rules.changes import changes_of, owner_of
from teams_tui.rules.state import State, Target, UndoRecord, job_of
from teams_tui.schema.errors import Lost, Skipped
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.changes import ChangesRedone, ChangesUndone, MovedRef
from teams_tui.schema.truncation import listed
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.sandbox.git_mirror import move_back
from teams_tui.workspace.store.cover import Coverage
from teams_tui.workspace.store.ledger import Attributed
from teams_tui.workspace.store.net import Net, net_of
from teams_tui.workspace.store.reversing import Reversal, has_file, reverse
from teams_tui.workspace.store.store import Store, Transaction


class ThreadRecorder(NamedTuple):
    """A session's journal, for a thread."""

    folder: Path
    record: Callable[[Event], None]


class UndoReport(NamedTuple):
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
        with self._store.transaction("read the changes") as transaction:
            claimed = [change for _, found in self._claimed(transaction, target) for change in found]
        return [net.edit for net in net_of(claimed)]

    def standing_changes(self, after: Mapping[str, int]) -> list[tuple[str, Attributed]]:
        """Those of each owner since its sequence number that are not undone, oldest first, each with its owner."""
        found: dict[int, tuple[str, Attributed]] = {}
        with self._store.transaction("read the changes") as transaction:
            owners = [(self._state.find(owner), seq) for owner, seq in after.items()]
            claims = [(owner, change) for owner, seq in owners for change in self._not_undone(transaction, owner, seq)]
        # Of several claims to one change, the least doubtful stands.
        for owner, change in sorted(claims, key=lambda claim: -claim[1].doubt):
            found[change.number] = owner_of(owner), change
        return [found[number] for number in sorted(found)]

    def undo(self, target: Target, recorder: ThreadRecorder, *, force: bool) -> str:
        owner, all_changes = owner_of(target), changes_of(target, self._state)
        with self._store.transaction("undo the changes") as transaction:
            report = _reverse(transaction, net_of(self._not_undone(transaction, target)), force)
            refs = move_back(self._store.root, [ref for changes in all_changes.values() for ref in changes.lost_refs])
            applies = (
                ()
                if report.skipped
                else tuple(done.write for changes in all_changes.values() for _, done in changes.applied)
            )
            undone = ChangesUndone(
                owner=owner,
                write=uuid.uuid4().hex,
                restored=report.restored,
                skipped=report.skipped,
                applies=applies,
                refs=tuple(refs),
            )
            if report.reversal.edits or refs or applies:
                transaction.replace(
                    undone.write, recorder.folder, report.reversal.edits, lambda: recorder.record(undone)
                )
        words = _account(report, refs, "`redo` takes this back, with any edit of yours that was among it.")
        return _said(words or [self._nothing_to_undo(target)], report)

    def redo(self, undo: UndoRecord, recorder: ThreadRecorder, *, force: bool) -> str:
        with self._store.transaction("redo the changes") as transaction:
            nets = net_of(transaction.ledger.changes_of(undo.event.write))
            left = [net for net in nets if not undo.left or shown(net.edit.path) in undo.left]
            report = _reverse(transaction, left, force)
            refs = move_back(self._store.root, undo.event.refs)
            redone = ChangesRedone(
                owner=undo.event.owner,
                write=uuid.uuid4().hex,
                undo=undo.event.write,
                restored=report.restored,
                skipped=report.skipped,
            )
            transaction.replace(redone.write, recorder.folder, report.reversal.edits, lambda: recorder.record(redone))
        return _said(_account(report, refs, "") or ["Your files are as they were before the undo."], report)

    def _claimed(self, transaction: Transaction, target: Target) -> list[tuple[int, list[Attributed]]]:
        """The changes of each of its applies or writes, with the moment at which that was recorded."""
        state, all_changes = self._state, changes_of(target, self._state).values()
        writes = [(seq, done.write) for changes in all_changes for seq, done in changes.applied]
        writes += [(seq, ended.write) for changes in all_changes for seq, ended in changes.writes]
        for id in [id for changes in all_changes for id in list(changes.writing)]:
            transaction.catch_up(id, lambda: Coverage(self._store.root, self._our_folders))
            writes.append((0, id))
        ids = {id for _, id in writes}
        return [(seq or state.seq, transaction.ledger.changes_of(id, together=ids)) for seq, id in writes]

    def _not_undone(self, transaction: Transaction, target: Target, after: int = 0) -> list[Attributed]:
        """A file that an earlier undo restored begins a new story."""
        job, state = job_of(target), self._state
        covering = {owner_of(target), *([job.id] if job else []), *changes_of(target, state)}
        undos = [each for each in state.undos if each.event.owner in covering]
        restored_at = {path: undo.seq for undo in undos for path in undo.event.restored}
        claimed = [(seq, found) for seq, found in self._claimed(transaction, target) if seq > after]
        return [
            change for seq, found in claimed for change in found if restored_at.get(shown(change.edit.path), 0) < seq
        ]

    def _nothing_to_undo(self, target: Target) -> str:
        job, owner = job_of(target), owner_of(target)
        others = changes_of(job, self._state).items() if job and job.worktree else ()
        if applied := [other for other, changes in others if changes.applied and other != owner]:
            return f"Nothing to undo: {owner} was not applied by itself, but {listed(applied)} was."
        return f"Nothing to undo: no change of {owner} is in your files."


def _reverse(transaction: Transaction, nets: list[Net], force: bool) -> UndoReport:
    reversal = reverse(transaction, nets, force=force)
    restored = tuple(
        shown(edit.path) for edit in reversal.edits if has_file(edit) and edit.path not in reversal.skipped
    )
    return UndoReport(
        reversal, restored, tuple(sorted(map(shown, reversal.skipped))), lost_among(reversal.without_copy)
    )


def _account(report: UndoReport, refs: Iterable[MovedRef], way_back: str) -> list[str]:
    words, reversal = [], report.reversal
    if report.restored:
        words.append(f"Restored {files_named(report.restored)}.")
    if partly := [shown(edit.path) for edit in reversal.edits if edit.path in reversal.skipped]:
        words.append(f"In {listed(partly, 10)}, took back only what came after the last edit by others.")
    if names := sorted({ref.name.removeprefix("refs/heads/") for ref in refs}):
        words.append(f"Moved {listed(names, 10)} back.")
    if words and way_back:
        words.append(way_back)
    if report.skipped:
        words.append(f"Skipped {files_named(report.skipped)}, which may hold edits of yours or of other work.")
    if report.lost:
        words.append(f"There is no copy of {listed(report.lost, 10)}, being too large or made by a tool.")
    if moves := [f"{shown(old)}/ is now {shown(new)}/" for old, new in reversal.moved.items()]:
        words.append(f"Left for you to move back, as there is no copy: {listed(moves, 10)}.")
    return words


def _said(words: list[str], report: UndoReport) -> str:
    if report.skipped or report.lost or report.reversal.moved:
        raise (Skipped if report.skipped else Lost)(" ".join(words))
    return " ".join(words)
