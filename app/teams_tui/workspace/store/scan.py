"""One look at some paths of a folder: it copies what has changed since the last, and says what that was."""

import heapq
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from teams_tui.schema.limits import MB
from teams_tui.workspace.disk import folders_above, is_folder, look, may_be_alias
from teams_tui.workspace.folder_kinds import LARGE_FILE_BYTES, SMALL_FILE_BYTES
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.objects import Version, Writer
from teams_tui.workspace.store.cover import Cover, Coverage
from teams_tui.workspace.store.known import KnownFiles, Seen, read_version, settled_signature, signature

# Once one scan has copied so many bytes, it copies no file larger than so many.
_THRIFT = ((2_000 * MB, SMALL_FILE_BYTES), (500 * MB, MB), (0, LARGE_FILE_BYTES))


class Scan:
    """With a `coverage`, it also enters the folders whose entries have changed."""

    def __init__(self, root: Path, known: KnownFiles, writer: Writer, coverage: Coverage | None = None) -> None:
        self.edits: list[Edit] = []
        self.present: dict[str, Seen] = {}
        self._root = root
        self._known = known
        self._writer = writer
        self._coverage = coverage
        self._names: dict[str, set[str]] = {}
        self._closed: set[str] = set()
        self._copied = 0

    def run(
        self,
        paths: Iterable[str],
        *,
        whole: Iterable[str] = (),
        rows: Mapping[str, Seen] | None = None,
        redecide: bool = False,
    ) -> None:
        """Files in `whole` are copied whatever their size. `rows` are known rows that were read already."""
        whole, rows = set(whole), rows or {}
        asked = {"", *paths, *whole}
        for parent in {path.rpartition("/")[0] for path in asked} - asked:
            asked.update([parent, *folders_above(parent)])
        # In this order a folder comes before what it holds.
        waiting = sorted(asked)
        while waiting:
            path = heapq.heappop(waiting)
            old = rows.get(path) or self._known.get(path)
            for inner in self._visit(path, old, path in whole, redecide):
                if inner not in asked:
                    asked.add(inner)
                    heapq.heappush(waiting, inner)

    def version(self, path: str) -> Version | None:
        return seen.version if (seen := self.present.get(path)) else None

    def _visit(self, path: str, old: Seen | None, whole: bool, redecide: bool) -> Iterable[str]:
        """Returns the further paths to look at."""
        parent, _, name = path.rpartition("/")
        try:
            if path and parent in self._closed:
                raise PermissionError
            is_reachable = not path or (parent in self.present and self.present[parent].version.is_folder)
            found = look(f"{self._root}/{path}") if is_reachable else None
            is_doubted = parent in self._names or (found and not old and may_be_alias(f"{self._root}/{path}", found))
            if path and is_doubted and name not in self._listing(parent):
                found = None
            if found and stat.S_ISDIR(found.st_mode):
                return self._folder(path, old, found, redecide)
        except PermissionError:
            self._closed.add(path)
            if old:
                self.present[path] = old
            return ()
        if found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            self._file(path, old, found, whole)
        else:
            self._note(path, old, None)
        return self._known.inside(path) if old and old.version.is_folder else ()

    def _file(self, path: str, old: Seen | None, found: os.stat_result, whole: bool) -> None:
        is_same = old is not None and old.signature == signature(found)
        if old and is_same and (old.version.is_saved or not whole):
            self.present[path] = old
            return
        settled = settled_signature(found)
        version = uncopied = Version(found.st_mode, f"~{found.st_size} {found.st_mtime_ns}")
        whole |= old is not None and old.version.is_saved and old.signature == f"?{signature(found)}"
        if whole or self._is_worth_copying(path, found.st_size, old):
            try:
                version = read_version(self._root / path, found, self._writer)
                self._copied += found.st_size
            except (FileNotFoundError, NotADirectoryError):
                self._note(path, old, None)
                return
            except PermissionError:
                pass
        # Copying a file at last, or no longer, does not change it.
        is_same |= old is not None and old.version == uncopied
        self._note(path, old, Seen(version, settled), is_edit=not is_same)

    def _is_worth_copying(self, path: str, size: int, old: Seen | None) -> bool:
        if size > next(most for copied, most in _THRIFT if self._copied >= copied):
            return False
        return not self._coverage or bool(old and old.version.is_saved) or self._coverage.copies(path, size)

    def _folder(self, path: str, old: Seen | None, found: os.stat_result, redecide: bool) -> Iterable[str]:
        version = Version(found.st_mode)
        was = old if old and old.version.is_folder else Seen(version)
        if not self._coverage:
            self._note(path, old, was._replace(version=version))
            return ()
        cover = was.cover
        if not cover or (redecide and cover != Cover.FILES):
            above = self.present[path.rpartition("/")[0]].cover if path else Cover.FILES
            cover = self._coverage.of_folder(path) if above == Cover.FILES else above
        if cover == was.cover and was.signature == signature(found):
            self.present[path] = was
            return ()
        settled = settled_signature(found)
        try:
            names = self._listing(path) if cover != Cover.NOTHING else set()
        except PermissionError:
            self._closed.add(path)
            self._note(path, old, Seen(version, "", cover, was.entries))
            return ()
        if cover == Cover.NAME:  # Tools keep their scratch files under hidden names.
            names = {name for name in names if not name.startswith(".")}
        if cover == was.cover and cover in (Cover.COUNT, Cover.NAME) and len(names) < was.entries:
            self.edits.append(Edit(path, Version(found.st_mode, "~"), version))
        self._note(path, old, Seen(version, settled, cover, len(names)))
        if cover in (Cover.NAME, Cover.NOTHING):
            return ()
        inside, known = {f"{path}/{name}".lstrip("/") for name in names}, self._known.inside(path)
        if cover == Cover.COUNT:
            return [inner for inner in inside - known if is_folder(self._root / inner)]
        return [*(inner for inner in inside - known if not self._coverage.leaves_out(inner)), *(known - inside)]

    def _listing(self, folder: str) -> set[str]:
        if folder not in self._names:
            try:
                self._names[folder] = set(os.listdir(f"{self._root}/{folder}"))  # noqa: PTH208
            except (FileNotFoundError, NotADirectoryError):
                self._names[folder] = set()
        return self._names[folder]

    def _note(self, path: str, old: Seen | None, new: Seen | None, *, is_edit: bool = True) -> None:
        if new:
            self.present[path] = new
            if new != old:
                self._known.put(path, new)
        elif old:
            self._known.forget(path)
        before, after = old and old.version, new and new.version
        if old and not (after and after.is_folder):
            if old.cover == Cover.NOTHING and not after:
                return
            if old.cover in (Cover.COUNT, Cover.NAME) and old.entries:
                before = Version(old.version.mode, folder_mark(old.signature))
        if is_edit and before != after and path:
            self.edits.append(Edit(path, before, after))


def folder_mark(signature: str) -> str:
    """Stands for the contents of a folder that was not copied: its inode and time, which it keeps when it is moved."""
    return "~" + " ".join(signature.removeprefix("?").split()[::3])
