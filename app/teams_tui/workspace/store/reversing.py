"""Working out the edits that take changes back, without harm to what has happened since."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from teams_tui.workspace.disk import is_within, look
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.objects import Version
from teams_tui.workspace.store.known import signature
from teams_tui.workspace.store.net import Net
from teams_tui.workspace.store.replacing import is_file
from teams_tui.workspace.store.scan import folder_mark
from teams_tui.workspace.store.store import Transaction


class Reversal(NamedTuple):
    edits: list[Edit]
    skipped: set[str]
    """Of some, the edits take back the last changes only."""
    without_copy: list[Edit]
    moved: dict[str, str]
    """The folders of which there is no copy and that were only moved: where each was, and where it stays."""


def reverse(transaction: Transaction, nets: Sequence[Net], *, force: bool) -> Reversal:
    edits = [net.edit for net in nets]
    present = transaction.survey([edit.path for edit in edits])
    moved = _moved_folders(transaction.root, edits)
    originals = _moved_files(transaction, edits)
    in_use = set() if force else _in_use(transaction.root, [edit.path for edit in edits])
    wanted, skipped, without_copy = dict[str, Version | None](), set[str](), list[Edit]()
    for edit, certain in nets:
        now, before = present(edit.path), originals.get(edit.path, edit.before)
        if is_within(edit.path, [*moved, *moved.values()]) or now == before:
            continue
        if before and not before.is_saved:
            without_copy += [edit] if _is_like(now, edit.after) else []
        elif edit.path in in_use:
            skipped.add(edit.path)
        elif force or (certain == edit and _is_like(now, edit.after)):
            wanted[edit.path] = before
        else:
            skipped.update([edit.path] if has_file(edit) else [])
            # Back to how somebody else last left it, which still holds the earlier changes.
            if certain and _is_like(now, edit.after) and (not certain.before or certain.before.is_saved):
                wanted[edit.path] = certain.before
    plan = transaction.plan(wanted, present)
    return Reversal(plan.edits, skipped | plan.blocked, without_copy, moved)


def has_file(edit: Edit) -> bool:
    return is_file(edit.before) or is_file(edit.after)


def _is_like(now: Version | None, then: Version | None) -> bool:
    """A folder is judged by what is in it."""
    return now == then or bool(now and then and now.is_folder and then.is_folder)


def _moved_files(transaction: Transaction, edits: Sequence[Edit]) -> dict[str, Version]:
    """A file that was too large to copy, and that was only moved, is copied now from where it went."""
    gone = {
        edit.before.blob: edit for edit in edits if is_file(edit.before) and edit.before and not edit.before.is_saved
    }
    originals = {}
    for edit in edits if gone else ():
        found = look(transaction.root / edit.path)
        source = gone.get(f"~{found.st_size} {found.st_mtime_ns}") if found else None
        if (
            source
            and source.before
            and source is not edit
            and (copy := transaction.look([edit.path], whole=True)(edit.path))
        ):
            originals[source.path] = copy._replace(mode=source.before.mode)
    return originals


def _moved_folders(root: Path, edits: Sequence[Edit]) -> dict[str, str]:
    gone = {e.before.blob: e.path for e in edits if e.before and e.before.is_folder and not e.before.is_saved}
    moved: dict[str, str] = {}
    for edit in edits if gone else ():
        found = look(root / edit.path) if edit.after and edit.after.is_folder else None
        source = gone.get(folder_mark(signature(found))) if found else None
        if source and source != edit.path and not is_within(source, moved):
            moved[source] = edit.path
    return moved


def _in_use(root: Path, paths: Collection[str]) -> set[str]:
    """Those that a program has open for writing. A database would go on writing to a file that has been replaced."""
    held: set[str] = set()
    for process in psutil.process_iter() if paths else ():
        with suppress(psutil.Error, OSError):
            # Only Linux tells how a file was opened.
            held.update(file.path for file in process.open_files() if getattr(file, "mode", "w") != "r")
    top = os.path.realpath(root)
    return {path for path in paths if f"{top}/{path}" in held}
