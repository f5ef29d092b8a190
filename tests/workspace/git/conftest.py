import itertools
import os

import pytest

from teams_tui.workspace.git import Repository, ref_name
from tests.support.git import make_repository, put


@pytest.fixture(autouse=True)
def no_git_settings(monkeypatch):
    """Every test here runs with no identity."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def root(tmp_path):
    files = {
        ".gitignore": ".env\nbuild/\n",
        "a.txt": "one\ntwo\nthree\nfour\nfive\n",
        "b.txt": "bee\n",
        "src/c.txt": "sea\n",
        "logo.bin": b"\0\1\2",
    }
    return make_repository(tmp_path / "my projét", files)


@pytest.fixture
def repo(root):
    return Repository.find(root)


@pytest.fixture
def base(repo):
    return repo.snapshot(ref_name("base"))


@pytest.fixture
def tree(repo, base, tmp_path):
    path = tmp_path / "trees" / "first task"
    repo.add_worktree(path, base)
    return path


@pytest.fixture
def task(repo, tmp_path):
    """Change files in a worktree of `start`, and give the saved commit."""
    numbers = itertools.count()

    def run(start, files):
        name = str(next(numbers))
        path = tmp_path / "trees" / name
        repo.add_worktree(path, start)
        put(path, files)
        commit = repo.save(path, ref_name("task", name), "A task")
        repo.remove_worktree(path)
        return commit

    return run
