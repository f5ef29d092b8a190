"""The git directory that commands in a worktree see: the user's history, and on top of it the files that it began with.

It is the worktree's own, with none of the project's hooks, filters or remotes.
"""

import os
import shutil
from pathlib import Path

from teams_tui.workspace.git import history
from teams_tui.workspace.git.command import make_empty_repository
from teams_tui.workspace.git.objects import EXACT_BYTES, format_settings
from teams_tui.workspace.worktrees.repository import Repository


def make_git_dir(repo: Repository, folder: Path, commit: str, head: str | None, index: Path, excludes: bytes) -> None:
    checkout, git = repo.checkout, repo.git.private(folder)
    make_empty_repository(folder)
    (folder / "config").write_text(format_settings(checkout.algorithm) + "[core]\n    bare = false\n")
    (folder / "info/attributes").write_text(EXACT_BYTES)
    (folder / "info/exclude").write_bytes(excludes)
    link_objects(repo, folder)
    if (checkout.common_dir / "shallow").exists():
        shutil.copy(checkout.common_dir / "shallow", folder)
    # Branches and tags, for `git diff main` and for tools that take a version from `git describe`.
    names = ("refs/heads", "refs/tags", "refs/remotes")
    (folder / "packed-refs").write_bytes(checkout.git.run("for-each-ref", "--format=%(objectname) %(refname)", *names))
    trees = git.attempt("rev-parse", f"{commit}^{{tree}}", f"{head}^{{tree}}")[1].decode().split()
    if not head or trees[1:] != trees[:1]:
        parent = head if len(trees) == 2 and "^" not in trees[1] else None
        head = history.commit_tree(git, trees[0], "The files that this worktree began with", parent)
    (folder / "HEAD").write_text(f"{head}\n")
    shutil.copy2(index, folder / "index")


def link_objects(repo: Repository, folder: Path) -> None:
    """Say where its objects are, which changes when the project's folder is renamed."""
    (folder / "objects/info").mkdir(exist_ok=True)
    places = (repo.objects.folder / "objects", repo.checkout.common_dir / "objects")
    (folder / "objects/info/alternates").write_bytes(b"".join(os.fsencode(place) + b"\n" for place in places))
