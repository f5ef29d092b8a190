"""Running git so that neither the environment nor the user's settings change what it does."""

import fcntl
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Self, cast

from teams_tui.schema.base import UserError

MINIMUM_VERSION = (2, 38)  # the first to merge without a checkout

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "diff.suppressBlankEmpty=false",
    "merge.directoryRenames=false",
)
_IDENTITY = {
    "GIT_AUTHOR_NAME": "teams-tui",
    "GIT_AUTHOR_EMAIL": "teams-tui@localhost",
    "GIT_COMMITTER_NAME": "teams-tui",
    "GIT_COMMITTER_EMAIL": "teams-tui@localhost",
}
# Other GIT_ variables, such as those that a hook inherits, would point git at another repository or index.
_INHERITED = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_CEILING_", "GIT_DISCOVERY_", "GIT_SSH", "GIT_SSL_", "GIT_LFS_")


@dataclass(frozen=True)
class Git:
    """Git in one folder."""

    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()

    def within(self, folder: Path) -> Self:
        """The same repository with `folder` as its files. Whatever `.git` is there goes unread."""
        return replace(self, folder=folder).using(GIT_WORK_TREE=str(folder))

    def using(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    def without_filters(self) -> Self:
        """For files that an agent controls: a filter such as `./clean.sh` would run its code outside the sandbox.

        Such files are checked out and saved in their stored form. Git LFS stays, as it runs nothing from the tree.
        """
        keys = self.names("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=(0, 1))
        blanks = [f"--config-env={key}=TEAMS_TUI_BLANK" for key in keys if key.rpartition(".")[0] != "filter.lfs"]
        return replace(self, options=(*self.options, *blanks)).using(TEAMS_TUI_BLANK="")

    def attempt(self, *args: str, stdin: bytes = b"") -> tuple[int, bytes, str]:
        """The exit status, output and complaints of one command."""
        try:
            import git
        except ImportError as error:  # GitPython looks for the program as it is imported
            raise UserError(f"git was not found. Install git {_dotted(MINIMUM_VERSION)} or newer.") from error

        # GitPython can add variables but not remove them.
        unwanted = [f"-u{name}" for name in os.environ if name.startswith("GIT_") and not name.startswith(_INHERITED)]
        env = {**_IDENTITY, "GIT_TERMINAL_PROMPT": "0", **self.env}
        launcher = ["env", *unwanted, *(f"{name}={value}" for name, value in env.items())] if unwanted else []
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        with ExitStack() as stack:
            source = None
            if stdin:
                source = cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))
                source.write(stdin)
                source.seek(0)
            return git.Git(self.folder.anchor).execute(
                [*launcher, "git", "-C", str(self.folder), *settings, *self.options, *args],
                istream=source,
                env=env,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )

    def run(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,), fail_on: str | None = None) -> bytes:
        """The output of a command that must end with a status in `ok`, and without the warning `fail_on`."""
        status, output, complaints = self.attempt(*args, stdin=stdin)
        if status not in ok or (fail_on and fail_on in complaints):
            raise self.failure(args[0], complaints or f"exit status {status}")
        return output

    def text(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def names(self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> list[str]:
        return unpack(self.run(*args, stdin=stdin, ok=ok))

    def failure(self, command: str, complaints: str) -> UserError:
        import git

        message = f"git {command} failed in {self.folder}: {complaints.strip()}"
        if (version := git.Git().version_info) < MINIMUM_VERSION:
            message += f"\nThis is git {_dotted(version)}; install {_dotted(MINIMUM_VERSION)} or newer."
        return UserError(shown(message))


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


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Report a full disk, a refused permission and the like in words fit for the user."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Could not {action}: {error}") from error


def _dotted(version: Iterable[int]) -> str:
    return ".".join(map(str, version))
