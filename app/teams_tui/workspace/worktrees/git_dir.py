"""The git directory that commands in a worktree see: the user's history, and on top of it the files that it began with.

It is the worktree's own, with none of the project's hooks, filters or remotes. An agent that may write can commit in
it. Only our settings there are out of its reach.
"""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.events.changes import OwnCommit
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut
from teams_tui.workspace.disk import delete, look, open_file
from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import make_empty_repository, unpack
from teams_tui.workspace.git.objects import EXACT_BYTES, format_settings, reading
from teams_tui.workspace.worktrees.repository import Repository

_SETTINGS = f"""\
[core]
    bare = false
    hooksPath = {os.devnull}
[user]
    name = teams-tui
    email = teams-tui@localhost
[commit]
    gpgSign = false
[tag]
    gpgSign = false
[gc]
    auto = 0
[maintenance]
    auto = false
"""
_MOST_COMMITS = 200
_PATIENCE_SECONDS = 30
_GITLINK_MODE = (0o160000).to_bytes(4)


class GitDir:
    def __init__(self, repo: Repository, folder: Path) -> None:
        self.folder = folder
        self._repo = repo
        self._git = repo.git.private(folder).using(GIT_NO_REPLACE_OBJECTS="1")

    @property
    def protected(self) -> list[Path]:
        """What would make git run a program, or open another repository."""
        return [self.folder / name for name in ("config", "commondir", "objects/info")]

    def make(self, commit: str, head: str | None, index: Path, excludes: bytes) -> str:
        """Returns its HEAD."""
        checkout, folder = self._repo.checkout, self.folder
        make_empty_repository(folder)
        (folder / "info/attributes").write_text(EXACT_BYTES)
        (folder / "info/exclude").write_bytes(excludes)
        self.write_settings()
        if (checkout.common_dir / "shallow").exists():
            shutil.copy(checkout.common_dir / "shallow", folder)
        # Branches and tags, for `git diff main` and for tools that take a version from `git describe`.
        names = ("refs/heads", "refs/tags", "refs/remotes")
        refs = checkout.git.run("for-each-ref", "--format=%(objectname) %(refname)", *names)
        (folder / "packed-refs").write_bytes(refs)
        trees = self._git.attempt("rev-parse", f"{commit}^{{tree}}", f"{head}^{{tree}}")[1].decode().split()
        if not head or trees[1:] != trees[:1]:
            parent = head if len(trees) == 2 and "^" not in trees[1] else None
            head = history.commit_tree(self._git, trees[0], "The files that this worktree began with", parent)
        (folder / "HEAD").write_text(f"{head}\n")
        shutil.copy2(index, folder / "index")
        return head

    def write_settings(self) -> None:
        """They say where its objects are, which changes when the project's folder is renamed."""
        checkout = self._repo.checkout
        places = (self._repo.objects.folder / "objects", checkout.common_dir / "objects")
        (self.folder / "objects/info").mkdir(exist_ok=True)
        (self.folder / "objects/info/alternates").write_bytes(b"".join(os.fsencode(place) + b"\n" for place in places))
        (self.folder / "config").write_text(format_settings(checkout.algorithm) + _SETTINGS)
        # Only a file that exists can be protected.
        (self.folder / "commondir").write_text(".\n")

    def unstage_repositories(self, first_index: Path) -> bool:
        """Git run from outside the sandbox would enter a staged repository, and obey its settings."""
        index = self.folder / "index"
        if not (found := look(index)):
            return False
        if stat.S_ISREG(found.st_mode):
            if _GITLINK_MODE not in index.read_bytes() and not any(self.folder.glob("sharedindex.*")):
                return False
            if not any(entry.startswith("160000") for entry in unpack(self._read("ls-files", "-z", "--stage"))):
                return False
        delete(index)
        with first_index.open("rb") as original, index.open("xb") as copy:
            shutil.copyfileobj(original, copy)
        return True

    def has_moved_from(self, first_head: str) -> bool:
        with suppress(OSError, UserError), open_file(self.folder / "HEAD") as file:
            return file.read(KIB).strip() != first_head.encode()
        return False

    def own_commits(self, first_head: str, start: str, paths: set[str]) -> list[OwnCommit]:
        """Those made here, copied to the private repository on top of `start`. Of their changes, those to `paths`."""
        span = ("--first-parent", f"--max-count={_MOST_COMMITS + 1}", "--reverse", f"{first_head}..HEAD", "--")
        log = self._read("log", "-z", "--no-show-signature", "--format=%H%n%B", *span).decode(errors="replace")
        messages = {record.partition("\n")[0]: record.partition("\n")[2] for record in log.split("\0") if record}
        if not messages or len(messages) > _MOST_COMMITS:
            return []
        # It may have checked out one of the user's branches.
        asked = "".join(f"{commit}\n" for commit in messages).encode()
        answers = self._repo.checkout.git.text("cat-file", "--batch-check", stdin=asked).splitlines()
        made = [answer.split()[0] for answer in answers if answer.endswith(" missing")]
        copied: list[OwnCommit] = []
        steps = history.edits_of_each(self._git, list(zip([first_head, *made], made, strict=False)))
        with reading(self._git) as reader, self._repo.objects.writer() as writer:
            parent = start
            for commit, edits in zip(made, steps, strict=True):
                files = {path: new and reader.transfer(new, writer) for path, _, new in edits if path in paths}
                if files:
                    parent = writer.commit("A commit of the agent's", parent, files)
                    copied.append(OwnCommit(commit=parent, message=cut(messages[commit].strip(), 16 * KIB)))
        return copied

    def _read(self, *args: str) -> bytes:
        """Nothing, if an agent has left the directory unreadable."""
        try:
            status, output, _ = self._git.attempt(*args, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            return b""
        return b"" if status else output
