"""Edits as a patch, and as counts of lines."""

from collections.abc import Sequence

from teams_tui.workspace.git import history
from teams_tui.workspace.git.abridging import abridged_patch
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.history import Edit, FileChange
from teams_tui.workspace.git.objects import Objects, Version
from teams_tui.workspace.secrets import is_secret_file, mask, secrets_of
from teams_tui.workspace.store.replacing import is_file


def commits_of(objects: Objects, edits: Sequence[Edit]) -> tuple[str, str]:
    """Two commits whose difference the edits are. A file of which there is no copy is in neither."""
    copied = [edit for edit in edits if all(not version or version.is_saved for version in (edit.before, edit.after))]

    def only_files(versions: dict[str, Version | None]) -> dict[str, Version | None]:
        return {path: version for path, version in versions.items() if is_file(version)}

    with objects.writer() as writer:
        before = writer.commit("Before", None, only_files({edit.path: edit.before for edit in copied}))
        after = writer.commit("After", None, only_files({edit.path: edit.after for edit in copied}))
    return before, after


def file_changes(objects: Objects, edits: Sequence[Edit]) -> list[FileChange]:
    """Also of the files whose mode alone changed, or that are too large to compare."""
    paths = [shown(edit.path) for edit in edits if is_file(edit.before) or is_file(edit.after)]
    found = history.changes(objects.git, *commits_of(objects, edits)) if paths else []
    counted = {path for change in found for path in (change.path, change.renamed_from)}
    return found + [FileChange(path, 0, 0, binary=True) for path in paths if path not in counted]


def patch(objects: Objects, before: str, after: str, *, abridged: bool = False) -> bytes:
    """Unless `abridged`, `git apply` accepts it, binary files included. The secrets that the files held are masked."""
    text = (abridged_patch if abridged else history.patch)(objects.git, before, after)
    held = [edit for edit in history.edits(objects.git, before, after) if edit.before and is_secret_file(edit.path)]
    if not held:
        return text
    with objects.reader() as reader:
        contents = [(edit.path.rpartition("/")[2], reader.read(edit.before.blob)) for edit in held if edit.before]
    secrets = {secret for name, content in contents for secret in secrets_of(name, content)}
    return mask(text.decode(errors="surrogateescape"), secrets).encode(errors="surrogateescape")
