"""One project's store. Every session of the project shares it, and takes turns at it. Everything here blocks."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from teams_tui.config.home import REPLACING
from teams_tui.schema.errors import UserError
from teams_tui.workspace.disk import explained, folders_above, look, may_be_alias
from teams_tui.workspace.git.command import git_for, locked
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.objects import Files, Objects, Version
from teams_tui.workspace.store import known, replacing
from teams_tui.workspace.store.cover import Cover, Coverage
from teams_tui.workspace.store.index import Index
from teams_tui.workspace.store.ledger import Attributed, Doubt, Ledger, WriteWindow
from teams_tui.workspace.store.replacing import Plan, Signature
from teams_tui.workspace.store.scan import Scan

_DRAFT = ".teams-tui-draft"

IsJournaled = Callable[[Path, str], bool]
"""Whether the session in a folder has recorded the replacement of an id."""


class Store:
    def __init__(self, root: Path, folder: Path, is_journaled: IsJournaled) -> None:
        self.root = root
        self.folder = folder
        self.is_journaled = is_journaled
        with explained(f"make {folder}"):
            self.objects = Objects(git_for(root), folder / "undo")

    @contextmanager
    def transaction(self, action: str) -> Iterator["Transaction"]:
        """Sole use of the store, after rolling back any replacement that was cut short."""
        with (
            explained(action),
            locked(self.objects.folder),
            closing(known.connect(self.folder / "undo.db")) as database,
        ):
            transaction = Transaction(self, known.KnownFiles(database), Ledger(database, self.root), database.commit)
            transaction.recover()
            yield transaction
            database.commit()


class Transaction:
    def __init__(self, store: Store, files: known.KnownFiles, ledger: Ledger, commit: Callable[[], None]) -> None:
        self.ledger = ledger
        self.rolled_back = False
        self._store = store
        self.root = store.root
        self._known = files
        self._commit = commit
        self._marker = store.folder / REPLACING
        self._seen: dict[str, Signature] = {}

    def begin(self, write: WriteWindow, coverage: Coverage | None) -> None:
        """A file tool saves only its own files. A command needs `coverage`."""
        if write.kind == "file":
            write = write._replace(paths=[_as_spelt(self.root, path) for path in write.paths])
            self.look(write.paths, whole=True)
        else:
            assert coverage
            self.scan(coverage)
        self.ledger.open(write)

    def end(self, id: str, coverage: Callable[[], Coverage]) -> list[Attributed]:
        """What a write has changed. It may have been ended before."""
        self.catch_up(id, coverage)
        self.ledger.close(id)
        return self.ledger.changes_of(id)

    def catch_up(self, id: str, coverage: Callable[[], Coverage]) -> None:
        """Find what a write that is still open has changed so far."""
        if write := self.ledger.under_way().get(id):
            if write.kind == "file":
                self.look(write.paths, whole=True)
            else:
                self.scan(coverage())

    def data_folders(self) -> dict[str, Version]:
        """Those too large to copy, or to look into for each command."""
        return {path: seen.version for path, seen in self._known.outermost(Cover.COUNT).items()}

    def note_uncopied(self, id: str, folders: dict[str, Version]) -> None:
        for path, version in folders.items():
            self.ledger.record(Edit(path, version._replace(blob="~"), version), {id: Doubt.NONE})

    def scan(self, coverage: Coverage) -> None:
        index = Index(self._store.objects.git, self.root, self._store.folder / "undo.index")
        differing, watched = index.suspects(self._known)
        try:
            with self._store.objects.writer() as writer:
                scan = Scan(self.root, self._known, writer, coverage)
                # A folder that comes to be covered is full of new files, which no command may be blamed for.
                redecide = coverage.is_new and not self.ledger.under_way()
                scan.run([*differing, *watched], rows=watched, redecide=redecide)
            self.ledger.share_out(scan.edits, coverage.rules.ignores)
        finally:
            coverage.end_scan()
        self.ledger.close_abandoned()
        self._commit()
        index.take_over(self._known, differing, scan.present)

    def look(self, paths: Iterable[str], *, whole: bool = False) -> Callable[[str], Version | None]:
        """The present versions of these paths and of the folders above them."""
        scan = self._look(paths, whole)
        self.ledger.share_out(scan.edits, lambda _: False)
        return scan.version

    def _look(self, paths: Iterable[str], whole: bool) -> Scan:
        with self._store.objects.writer() as writer:
            scan = Scan(self.root, self._known, writer)
            scan.run(() if whole else paths, whole=paths if whole else ())
        return scan

    def survey(self, paths: Collection[str]) -> Callable[[str], Version | None]:
        """Look at paths that may be replaced. Replacing stops at one that changes from now on."""
        for path in {*paths, *(above for inner in paths for above in folders_above(inner))}:
            with suppress(PermissionError):
                self._seen[path] = replacing.signature_of(self.root / path)
        return self.look(paths)

    def plan(self, wanted: Files, present: Callable[[str], Version | None]) -> Plan:
        plan = replacing.plan(self.root, wanted, present)
        uncopied = {path: before for path, before, _ in plan.edits if before and not before.is_saved}
        copied = self.look(uncopied, whole=True)
        edits = []
        for edit in plan.edits:
            if edit.path in uncopied:
                if not (version := copied(edit.path)) or not version.is_saved:
                    raise PermissionError(f"{edit.path} cannot be read, so it could not be brought back")
                self.ledger.copied(edit.path, uncopied[edit.path], version)
                edit = edit._replace(before=version)
            edits.append(edit)
        return plan._replace(edits=edits)

    def replace(self, id: str, session: Path, edits: Sequence[Edit], journal: Callable[[], None]) -> None:
        """All or nothing. The edits count once `journal` has returned; a kill before that has them rolled back."""
        for edit in edits:
            self.ledger.record(edit, {id: Doubt.NONE})
        self._commit()
        draft = self._marker.with_suffix(".new")
        draft.write_text(json.dumps([id, str(session)]))
        draft.replace(self._marker)
        try:
            self._write(edits)
            journal()
        except BaseException:
            self.recover()
            raise
        self._marker.unlink()

    def recover(self) -> None:
        if not self._marker.exists():
            return
        id, session = json.loads(self._marker.read_text())
        edits = [change.edit for change in self.ledger.changes_of(id)]
        replacing.remove_drafts(self.root, edits, _DRAFT)
        # No command that is under way has made these changes.
        self._look([edit.path for edit in edits], whole=False)
        if not self._store.is_journaled(Path(session), id):
            present = self.survey([edit.path for edit in edits])
            wanted = {edit.path: edit.before for edit in edits if _was_reached(edit, present(edit.path))}
            try:
                self._write(self.plan(wanted, present).edits)
            except (OSError, UserError) as error:
                raise UserError(f"An apply or undo was cut short, and cannot be rolled back yet: {error}") from error
            self.ledger.forget(id)
            self.rolled_back = True
        self._commit()
        self._marker.unlink()

    def _write(self, edits: Sequence[Edit]) -> None:
        with self._store.objects.reader() as reader:
            replacing.write_edits(self.root, edits, self._seen, reader, _DRAFT)
        self._look([edit.path for edit in edits if edit.after], whole=True)
        self._look([edit.path for edit in edits if not edit.after], whole=False)
        self._commit()

    def drop_unused(self) -> None:
        """Free the copies that neither the present files nor any recorded change need."""
        blobs = (blob for blob in self._known.blobs() | self.ledger.blobs() if blob and not blob.startswith("~"))
        objects = self._store.objects
        kept = objects.commit("Still needed", None, {f"{blob[:2]}/{blob}": Version(0o100644, blob) for blob in blobs})
        (objects.folder / "refs/kept").write_text(f"{kept}\n")
        objects.collect_garbage("now")


def _was_reached(edit: Edit, present: Version | None) -> bool:
    """Whether a replacement had got to this edit, or halfway through it."""
    if replacing.is_file(present):
        return present == edit.after
    return not (replacing.is_file(edit.before) and replacing.is_file(edit.after))


def _as_spelt(root: Path, path: str) -> str:
    """On a file system that ignores case or accents' forms, the name under which a path is listed."""
    place = root
    for name in path.split("/"):
        with suppress(OSError):
            found = look(place / name)
            if found and may_be_alias(f"{place}/{name}", found) and name not in (names := os.listdir(place)):  # noqa: PTH208
                name = next((other for other in names if look(place / other) == found), name)
        place /= name
    return str(place.relative_to(root))
