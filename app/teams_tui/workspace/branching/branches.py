"""Commits and branches in the user's repository, made as the user. Everything here blocks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from teams_tui.schema.errors import UserError
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.command import Git
from teams_tui.workspace.git.objects import Files, People, Reader, writing

_PREFIX = "teams-tui/"
_LONGEST_NAME = 40
_PUSH_SECONDS = 900


class LocalBranch(NamedTuple):
    tip: str
    is_checked_out: bool


class Branches:
    def __init__(self, checkout: Checkout, git: Git) -> None:
        self.checkout = checkout
        self.git = git
        listing = git.text(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname) %(HEAD)%(worktreepath)", "refs/heads"
        )
        rows = [line.split(" ", 2) for line in listing.splitlines()]
        self.local = {name: LocalBranch(tip, bool(where.strip())) for name, tip, where in rows}
        self.current = next((name for name, _, where in rows if where.startswith("*")), None)

    def free_name(self, title: str) -> str:
        words = re.sub(r"[\W_]+", "-", title.lower()).strip("-")
        short = words if len(words) <= _LONGEST_NAME else words[: _LONGEST_NAME + 1].rpartition("-")[0]
        # A branch `teams-tui` would be in the way of a folder of that name.
        name = (_PREFIX if _PREFIX[:-1] not in self.local else "teams-tui-") + (short or "work")
        names = (name if number == 1 else f"{name}-{number}" for number in range(1, len(self.local) + 2))
        return next(free for free in names if free not in self.local)

    def check_new(self, name: str) -> None:
        if name.startswith("-") or name == "HEAD" or self.git.attempt("check-ref-format", f"refs/heads/{name}")[0]:
            raise UserError(f"{name!r} is not a name that git allows for a branch.")
        if taken := [
            other for other in self.local if f"{other}/".startswith(f"{name}/") or name.startswith(f"{other}/")
        ]:
            raise UserError(f"You have a branch {taken[0]} already. Choose another name.")

    def people(self) -> People:
        (failed, author, _), (also, committer, _) = (
            self.git.attempt("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")
        )
        if failed or also:
            raise UserError("Git does not know who you are. Set `git config user.name` and `user.email`.")
        return People(author.strip(), committer.strip())

    def write(self, commits: Sequence[tuple[str, Files]], parent: str | None, reader: Reader) -> str:
        """Each commit is a message and the files that it changes, whose contents `reader` has. Returns the last."""
        made, people = [parent], self.people()
        with writing(self.checkout.git, self.checkout.algorithm) as writer:
            for message, files in commits:
                copied = {path: version and reader.transfer(version, writer) for path, version in files.items()}
                made.append(writer.commit(message, made[-1], copied, people=people))
        tip = made[-1]
        if self.git.text("config", "--type=bool", "commit.gpgSign", ok=(0, 1)) == "true":
            tip = parent
            for unsigned, (message, _) in zip(made[1:], commits, strict=True):
                words = ("commit-tree", "-S", *(("-p", tip) if tip else ()), f"{unsigned}^{{tree}}")
                tip = self.git.text(*words, stdin=f"{message}\n".encode(errors="replace"))
        assert tip
        return tip

    def move(self, name: str, tip: str) -> None:
        """Fails if somebody else has made or moved it meanwhile."""
        was = self.local[name].tip if name in self.local else ""
        self.git.run("update-ref", "-m", "teams-tui commit", f"refs/heads/{name}", tip, was)

    def remote_for(self, base: str | None) -> str:
        """The one that git would push a branch of `base` to."""
        remotes = self.git.text("remote").split()
        keys = [f"branch.{base}.pushRemote", "remote.pushDefault", f"branch.{base}.remote"]
        named = (self.git.text("config", key, ok=(0, 1)) for key in keys)
        if remote := next((name for name in (*named, "origin", *remotes) if name in remotes), None):
            return remote
        raise UserError("This repository has no remote to push to. Add one with `git remote add`.")

    def push(self, remote: str, name: str, tip: str) -> None:
        """Never by force. With hooks off, LFS must be asked to send its files."""
        if self.checkout.commit_of(f"refs/remotes/{remote}/{name}") == tip:
            return
        steps = [["push", "--no-follow-tags", "--no-recurse-submodules", "--", remote, f"{tip}:refs/heads/{name}"]]
        if (self.checkout.common_dir / "lfs/objects").is_dir():
            steps.insert(0, ["lfs", "push", remote, tip])
        for words in steps:
            status, _, complaints = self.git.attempt(*words, timeout=_PUSH_SECONDS)
            if status:
                raise UserError(
                    f"{name} could not be pushed to {remote}: {complaints.strip()}\n"
                    f"If that needs a password, run `git push {remote} {name}` yourself, and then this again."
                )
