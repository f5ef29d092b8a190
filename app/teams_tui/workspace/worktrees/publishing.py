"""Putting a task's result on a ref in the user's own repository."""

import re

from teams_tui.workspace.folders import LARGE_FILE_BYTES
from teams_tui.workspace.git.objects import Files, writing
from teams_tui.workspace.secrets import is_secret_file
from teams_tui.workspace.worktrees.repository import Repository

_GIT_FOLDER = re.compile(r"(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])", re.IGNORECASE)


def publish(repo: Repository, ref: str, message: str, *, head: str | None, first: str, base: str, commit: str) -> None:
    """Point `ref` at a commit whose own changes are those from `base` to `commit`.

    It stands on the user's `head`, and on what came between the run's `first` commit and `base`. Of the user's
    uncommitted files it holds only those that were changed. It holds no file of secrets, none that the user's git
    would store only through a filter, and no large one.
    """
    own = repo.edits(base, commit)
    before = {edit.path: edit.after for edit in repo.edits(first, base)} if first != base else {}
    before |= {edit.path: edit.before for edit in own}
    after = {edit.path: edit.after for edit in own}
    checkout = repo.checkout
    withheld = checkout.filtered(before) | {path for path in before if is_secret_file(path) or _GIT_FOLDER.search(path)}
    versions = [(path, version) for side in (before, after) for path, version in side.items() if version]
    sizes = repo.objects.sizes(version.blob for _, version in versions) if versions else []
    withheld |= {path for (path, _), size in zip(versions, sizes, strict=True) if size > LARGE_FILE_BYTES}
    parent = (head and checkout.commit_of(head)) or checkout.commit_of("HEAD")
    refs = checkout.refs

    def write(text: str, parent: str | None, files: Files) -> str:
        with repo.objects.reader() as reader, writing(refs.git, checkout.algorithm) as writer:
            copied = {path: v and reader.transfer(v, writer) for path, v in files.items() if path not in withheld}
            made = writer.commit(text, parent, copied)
        return made  # noqa: RET504 (leaving the block may raise)

    def commits() -> str:
        start = write("What the work began with", parent, before)
        if parent and not refs.git.run("diff-tree", "--name-only", parent, start, "--"):
            start = parent
        return write(message, start, after) if after else start

    refs.update(ref, commits)
