"""Real repositories for tests, made and inspected with plain git."""

import os
import subprocess
from pathlib import Path

FILES = {
    ".gitignore": ".env\nbuild/\n",
    "a.txt": "one\ntwo\nthree\nfour\nfive\n",
    "b.txt": "bee\n",
    "src/c.txt": "sea\n",
    "logo.bin": b"\0\1\2",
}


def git(folder, *args, stdin=None):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    done = subprocess.run(["git", *identity, *args], cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return os.fsdecode(done.stdout).removesuffix("\n")


def put(folder, files):
    """Write text or bytes, make a link for a Path, and delete for None."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit_all(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Work")


def make_repository(folder, files):
    """With `files` committed; with no commit if there are none."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main", "--template=")
    if files:
        put(folder, files)
        commit_all(folder)
    return folder


def files_in(folder):
    """Each file's bytes and whether it is executable, and each link's target."""
    return {
        str(path.relative_to(folder)): (
            path.readlink() if path.is_symlink() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        )
        for path in folder.rglob("*")
        if ".git" not in path.relative_to(folder).parts and (path.is_symlink() or path.is_file())
    }
