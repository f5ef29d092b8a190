import itertools
import os

import pytest

from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.refs import ref_name
from teams_tui.workspace.worktrees.repository import Repository
from teams_tui.workspace.worktrees.supplies import find_supplies
from teams_tui.workspace.worktrees.worktree import Worktree
from tests.support.git import FILES, make_repository, put


@pytest.fixture(autouse=True)
def no_git_settings(monkeypatch):
    """Every test here runs with no identity."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def root(tmp_path):
    return make_repository(tmp_path / "my projét", FILES)


@pytest.fixture
def repo(root, tmp_path):
    return Repository(Checkout.find(root), tmp_path / "store")


@pytest.fixture
def snapshot(repo):
    return lambda: repo.snapshot(ref_name("base"), repo.present().files)


@pytest.fixture
def base(snapshot):
    return snapshot()


@pytest.fixture
def worktree(repo, tmp_path):
    """Make a worktree of a commit, as a run would."""

    def make(commit, name="first task", globs=(), **options):
        made = Worktree(repo, tmp_path / "trees" / name)
        supplies = find_supplies(repo.checkout, repo.present().left_out, globs, ())
        made.add(commit, repo.checkout.commit_of("HEAD"), supplies, **options)
        return made

    return make


@pytest.fixture
def tree(worktree, base):
    return worktree(base)


@pytest.fixture
def task(worktree):
    """Change files in a worktree of `start`, and give the saved commit."""
    numbers = itertools.count()

    def run(start, files):
        tree = worktree(start, name := str(next(numbers)))
        put(tree.path, files)
        commit = tree.save(ref_name("task", name), "A task", tree.survey())
        tree.remove()
        return commit

    return run
