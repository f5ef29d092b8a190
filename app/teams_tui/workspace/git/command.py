"""Running git so that it runs nothing else, and so that the environment does not change what it does."""

import fcntl
import os
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, Self

from teams_tui.schema.errors import UserError
from teams_tui.workspace.programs import find_program, trusted_path

MINIMUM_VERSION = (2, 38)  # the first to merge without a checkout

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.untrackedCache": "false",
    "core.safecrlf": "false",
    "core.quotePath": "false",
    "submodule.recurse": "false",
}
_VARIABLES = {
    "GIT_AUTHOR_NAME": "teams-tui",
    "GIT_AUTHOR_EMAIL": "teams-tui@localhost",
    "GIT_COMMITTER_NAME": "teams-tui",
    "GIT_COMMITTER_EMAIL": "teams-tui@localhost",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    # With no protocol allowed, not even a lazy fetch can run a program that a repository's config names.
    "GIT_ALLOW_PROTOCOL": "none",
    "LC_ALL": "C",
}
# No key reaches git, and no variable that would point it at another repository or index.
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "TMPDIR", "GIT_CONFIG_", "GIT_EXEC_PATH", "DEVELOPER_DIR", "SUDO_UID")


@dataclass(frozen=True)
class Git:
    """Git in one folder."""

    program: str
    folder: Path
    env: Mapping[str, str]
    options: tuple[str, ...] = ()

    def at(self, folder: Path) -> Self:
        return replace(self, folder=folder)

    def within(self, folder: Path) -> Self:
        """The same repository with `folder` as its files. Whatever `.git` is there goes unread."""
        return self.at(folder).using(GIT_WORK_TREE=str(folder))

    def using(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    def setting(self, settings: Mapping[str, str]) -> Self:
        # Through variables, since `-c` cannot take a key that holds an equals sign.
        options, variables = list(self.options), {}
        for key, value in settings.items():
            variables[name := f"TEAMS_TUI_SETTING_{len(options)}"] = value
            options.append(f"--config-env={key}={name}")
        return replace(self, options=tuple(options)).using(**variables)

    def private(self, git_dir: Path) -> Self:
        """In a repository of our own, with none of the user's or the system's settings."""
        unset = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}
        git = self.at(git_dir).using(GIT_DIR=str(git_dir), GIT_ATTR_NOSYSTEM="1", **unset)
        return git.setting({"core.excludesFile": os.devnull, "core.attributesFile": os.devnull})

    def start(self, *args: str, stderr: int | IO[bytes] = subprocess.PIPE) -> subprocess.Popen[bytes]:
        """In a session of its own, so that a signal meant for us leaves none of git's lock files behind."""
        command = [self.program, "-C", str(self.folder), *self.options, *args]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=stderr, cwd="/", env=self.env, start_new_session=True
        )

    def attempt(self, *args: str, stdin: bytes = b"", timeout: float | None = None) -> tuple[int, bytes, str]:
        """The exit status, output and complaints of one command."""
        with self.start(*args) as process:
            try:
                output, complaints = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise TimeoutError(f"git {args[0]} took too long") from None
        return process.returncode, output, complaints.decode(errors="replace")

    def run(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> bytes:
        """The output of a command that must end with a status in `ok`."""
        status, output, complaints = self.attempt(*args, stdin=stdin)
        if status not in ok:
            raise self.failure(args[0], complaints or f"exit status {status}")
        return output

    def text(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def names(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> list[str]:
        return unpack(self.run(*args, stdin=stdin, ok=ok))

    def failure(self, command: str, complaints: str) -> UserError:
        message = f"git {command} failed in {self.folder}: {complaints.strip()}"
        return UserError(shown("\n".join(filter(None, [message, self.too_old()]))))

    def too_old(self) -> str | None:
        """What to tell the user, if this git cannot merge without a checkout."""
        found = re.search(r"(\d+)\.(\d+)[\d.]*", Git(self.program, Path("/"), self.env).attempt("version")[1].decode())
        if found and (int(found[1]), int(found[2])) < MINIMUM_VERSION:
            return f"This is git {found[0]}; install {_dotted(MINIMUM_VERSION)} or newer."
        return None


@cache
def git_for(project: Path) -> Git:
    """Git in `project`. The program is found once, outside it."""
    search_path = trusted_path(os.environ.get("PATH", ""), project)
    if not (program := find_program("git", search_path, project)):
        raise UserError(f"git was not found. Install git {_dotted(MINIMUM_VERSION)} or newer.")
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    options = tuple(word for key, value in _SETTINGS.items() for word in ("-c", f"{key}={value}"))
    return Git(program, project, inherited | _VARIABLES | {"PATH": search_path}, options)


def make_empty_repository(git_dir: Path) -> None:
    """The least that git takes for one."""
    for name in ("objects", "refs", "info"):
        (git_dir / name).mkdir(parents=True, exist_ok=True)
    (git_dir / "HEAD").write_text("ref: refs/heads/main\n")


def pack(records: Iterable[str]) -> bytes:
    """Input for a command run with -z."""
    return os.fsencode("".join(f"{record}\0" for record in records))


def unpack(output: bytes) -> list[str]:
    """The output of a command run with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def shown(name: str) -> str:
    """A file name as text that can be stored and printed, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Take turns with other threads and processes. The lock is no file, so it cannot go stale."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _dotted(version: Iterable[int]) -> str:
    return ".".join(map(str, version))
