"""Putting a task's result on a ref in the user's own repository."""

import re
import stat

from teams_tui.workspace.disk import is_within
from teams_tui.workspace.folder_kinds import LARGE_FILE_BYTES
from teams_tui.workspace.git.command import shown
from teams_tui.workspace.git.listing import gitlinks
from teams_tui.workspace.git.objects import Files, Reader, Version, Writer, writing
from teams_tui.workspace.secrets import is_secret_file
from teams_tui.workspace.worktrees.repository import Repository

_GIT_FOLDER = re.compile(r"(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])", re.IGNORECASE)


def publish(
    repo: Repository, ref: str, message: str, *, head: str | None, first: str, base: str, commit: str
) -> list[str]:
    """Point `ref` at a commit whose own changes are those from `base` to `commit`.

    It stands on the user's `head`, and on what came between the run's `first` commit and `base`. Of the user's
    uncommitted files it holds only those that were changed. It holds no uncommitted secrets, no file that the user's
    git would store only through a filter, no large one and none of a submodule. Returns the changed ones of those.
    """
    own = repo.edits(base, commit)
    before = {edit.path: edit.after for edit in repo.edits(first, base)} if first != base else {}
    before |= {edit.path: edit.before for edit in own}
    after = {edit.path: edit.after for edit in own}
    checkout = repo.checkout
    parent = (head and checkout.commit_of(head)) or checkout.commit_of("HEAD")
    refs, submodules = checkout.refs, set(gitlinks(checkout.git))
    withheld = checkout.filtered(before) | {p for p in before if _GIT_FOLDER.search(p) or is_within(p, submodules)}
    for path in filter(is_secret_file, before):
        committed = refs.git.attempt("rev-parse", "--verify", f"{parent}:{path}")[1].decode().strip()
        withheld |= set() if (version := before[path]) and version.blob == committed else {path}
    versions = [(path, version) for side in (before, after) for path, version in side.items() if version]
    sizes = repo.objects.sizes(version.blob for _, version in versions) if versions else []
    withheld |= {path for (path, _), size in zip(versions, sizes, strict=True) if size > LARGE_FILE_BYTES}

    def copy(path: str, version: Version, reader: Reader, writer: Writer) -> Version:
        content = reader.read(version.blob)
        if b"\r\n" not in content or not stat.S_ISREG(version.mode):
            return version._replace(blob=writer.add_bytes(content))
        # The user's git may store it with other line ends.
        return version._replace(blob=refs.git.text("hash-object", "-w", "--stdin", f"--path={path}", stdin=content))

    def write(text: str, parent: str | None, files: Files) -> str:
        with repo.objects.reader() as reader, writing(refs.git, checkout.algorithm) as writer:
            copied = {path: v and copy(path, v, reader, writer) for path, v in files.items() if path not in withheld}
            made = writer.commit(text, parent, copied)
        return made  # noqa: RET504 (leaving the block may raise)

    def commits() -> str:
        start = write("What the work began with", parent, before)
        if parent and not refs.git.run("diff-tree", "--name-only", parent, start, "--"):
            start = parent
        return write(message, start, after) if after else start

    refs.update(ref, commits)
    return sorted(map(shown, withheld.intersection(after)))
