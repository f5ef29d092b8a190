"""Moving the work of a session of format 1 into the stores.

That format kept everything as commits in the user's repository, made through their filters, and its worktrees were
linked to that repository. What it left there stays, until `prune --refs`.
"""

import hashlib
import json
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.rules.state import State, job_of
from teams_tui.schema.events.changes import Snapshots
from teams_tui.workspace.disk import delete, explained, is_folder, look
from teams_tui.workspace.git import history
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.command import Git, locked, shown
from teams_tui.workspace.git.history import Edit
from teams_tui.workspace.git.listing import visible_files
from teams_tui.workspace.git.mirror import link_missing
from teams_tui.workspace.git.objects import Objects, Version, Writer
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.project.commit_ranges import CommitRange
from teams_tui.workspace.project.stores import checkout_of, project_of, repository_of, store_of
from teams_tui.workspace.store.ledger import Doubt
from teams_tui.workspace.store.replacing import with_permissions
from teams_tui.workspace.store.store import Transaction
from teams_tui.workspace.worktrees.repository import Repository
from teams_tui.workspace.worktrees.worktree import Worktree, WorktreeStart

# These run nothing that lies in the project.
_SAFE_FILTERS = ("filter.lfs.", "filter.git-crypt")


def migrate(context: Context, state: State, root: Path) -> None:
    """Once for each session and project. Blocks."""
    done = context.home.store(root) / "migrated" / state.id
    if state.format != 1 or done.exists() or not (root / ".git").exists():
        return
    with explained(f"move session {state.id} to the new format"):
        done.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(done.parent):
            if not done.exists():
                _migrate(context, state, root)
                done.touch()


def _migrate(context: Context, state: State, root: Path) -> None:
    checkout, store = checkout_of(root), store_of(context, root)
    all_changes = [
        w for owner, w in state.changes.items() if project_of(job_of(state.find(owner)), context.project) == root
    ]
    if any(changes.base for changes in all_changes):
        repo = repository_of(context, root)
        link_missing(checkout.common_dir / "objects", repo.objects.folder / "objects")
        if (shallow := checkout.common_dir / "shallow").exists():
            with (repo.objects.folder / "shallow").open("ab") as ours:
                ours.write(shallow.read_bytes())
        for ref, commit in checkout.refs.under(ref_name(state.id)).items():
            repo.hold(ref, commit)
        for path in filter(None, (changes.path for changes in all_changes)):
            _adopt(repo, Worktree(repo, Path(path)), ref_name(state.id, "starts", Path(path).name))
    writes = [
        (seq, each.write, each.snapshots, [c.path for c in each.changes]) for w in all_changes for seq, each in w.writes
    ]
    writes += [
        (seq, each.write, each.snapshots, list(each.files)) for changes in all_changes for seq, each in changes.applied
    ]
    writes += [
        (state.seq, each.write, each.snapshots, []) for changes in all_changes for each in changes.writing.values()
    ]
    with store.transaction("read the session's changes") as transaction:
        for _, id, snapshots, paths in sorted(writes, key=lambda write: write[0]):
            # Its refs may have been pruned.
            if snapshots and checkout.commit_of(snapshots.after or snapshots.before):
                transaction.ledger.forget(id)
                doubt = Doubt.UNKNOWN if snapshots.uncertain or not snapshots.after else Doubt.NONE
                for edit in _edits(checkout, snapshots, set(paths), store.objects, transaction):
                    transaction.ledger.record(edit, {id: doubt})


def in_exact_bytes(state: State, repo: Repository, commits: CommitRange) -> CommitRange:
    """The same changes, with each changed file in the form that it has in the user's folder. Blocks."""
    if state.format != 1:
        return commits
    git = _smudging(repo.checkout).using(GIT_ALTERNATE_OBJECT_DIRECTORIES=str(repo.objects.folder / "objects"))
    with repo.objects.writer() as writer:
        edits = [_as_files(git, edit, edit.before, writer) for edit in repo.edits(*commits)]
        before = writer.commit("Before", commits.before, {edit.path: edit.before for edit in edits})
    return CommitRange(before, repo.objects.commit("After", before, {edit.path: edit.after for edit in edits}))


def _edits(
    checkout: Checkout, snapshots: Snapshots, paths: set[str], objects: Objects, transaction: Transaction
) -> list[Edit]:
    git = _smudging(checkout)
    if snapshots.after:
        stored = [edit for edit in history.edits(git, snapshots.before, snapshots.after) if shown(edit.path) in paths]
    else:
        stored = _since(checkout, snapshots)
    present = transaction.look([edit.path for edit in stored], whole=True)
    with objects.writer() as writer:
        edits = [_as_files(git, edit, edit.after or edit.before, writer) for edit in stored]
    # It recorded no permissions, and changed none.
    edits = [Edit(path, *(v and with_permissions(v, present(path)) for v in versions)) for path, *versions in edits]
    return edits if snapshots.after else [edit._replace(after=present(edit.path)) for edit in edits]


def _since(checkout: Checkout, snapshots: Snapshots) -> list[Edit]:
    """For a write that a kill left open: each file that may differ from the snapshot, as it was in that."""
    git = checkout.inert()
    paths = set(git.names("diff-index", "-z", "--name-only", "--ignore-submodules", snapshots.before, "--"))
    paths = {snapshots.only} if snapshots.only else paths.union(visible_files(git).untracked)
    nothing = git.text("hash-object", "-t", "tree", "--stdin")
    files = {edit.path: edit.after for edit in history.edits(git, nothing, snapshots.before)}
    return [Edit(path, files.get(path), None) for path in sorted(paths)]


def _smudging(checkout: Checkout) -> Git:
    safe = {key: value for _, key, value in checkout.settings() if key.startswith(_SAFE_FILTERS)}
    return checkout.inert().setting(safe)


def _as_files(git: Git, edit: Edit, reference: Version | None, writer: Writer) -> Edit:
    """The edit as a checkout would write it, but with the line ends that the user's file has and `reference` lacks."""
    path, ending = git.folder / edit.path, None
    if reference and path.is_file() and b"\r\n" not in git.run("cat-file", "blob", reference.blob):
        users = path.read_bytes()
        if b"\r\n" not in users:
            ending = b"\n"
        elif users.count(b"\r\n") == users.count(b"\n"):
            ending = b"\r\n"

    def as_file(version: Version | None) -> Version | None:
        if not version:
            return None
        content = stored = git.run("cat-file", "blob", version.blob)
        if stat.S_ISREG(version.mode):
            content = git.run("cat-file", "--filters", f"--path={edit.path}", version.blob)
            if ending and b"\0" not in content and b"\r\n" not in stored:
                content = content.replace(b"\r\n", b"\n").replace(b"\n", ending)
        return version._replace(blob=writer.add_bytes(content))

    return Edit(edit.path, as_file(edit.before), as_file(edit.after))


def _adopt(repo: Repository, worktree: Worktree, ref: str) -> None:
    """Give a linked worktree a record of today's kind, and take it off the user's list of worktrees."""
    common = repo.checkout.common_dir
    old = common / "teams-tui" / hashlib.sha256(os.fsencode(worktree.path)).hexdigest()[:32]
    if (old / "start.json").exists() and is_folder(worktree.path) and not worktree.is_whole:
        began = json.loads((old / "start.json").read_text())
        repo.hold(ref, began["commit"])
        worktree.record.mkdir(exist_ok=True)
        shutil.copy2(old / "index", worktree.record)
        start = WorktreeStart(
            began["commit"], (old / "index").stat().st_mtime_ns + 1, copied=began["copied"], named=began.get("also", [])
        )
        made = history.edits(repo.checkout.git, began["commit"], began["disowned"]) if began.get("disowned") else []
        untouched = [path for path, _, after in made if _holds(repo, worktree.path / path, after)]
        start.given = {path: worktree.signature(path) for path in (*untouched, *start.copied)}
        worktree.finish_making(start, repo.checkout.commit_of("HEAD"), start.copied)
    elif not worktree.record.exists():
        worktree.record.mkdir(parents=True)  # It is half made or half removed, and may be deleted.
    for pointer in common.glob("worktrees/*/gitdir"):
        if Path(pointer.read_text(errors="replace").removesuffix("\n")) == worktree.path / ".git":
            delete(pointer.parent)
    delete(old)
    with suppress(OSError):  # Other worktrees have records there.
        old.parent.rmdir()


def _holds(repo: Repository, file: Path, version: Version | None) -> bool:
    if not version or not look(file):
        return not version and not look(file)
    if not file.is_symlink() and not file.is_file():
        return False
    content = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
    return content == repo.git.run("cat-file", "blob", version.blob)
