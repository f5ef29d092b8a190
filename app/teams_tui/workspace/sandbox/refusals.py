"""Telling from a command's words what the sandbox probably refused."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.workspace.sandbox.policy import Policy, home_of, policy_for, real
from teams_tui.workspace.secrets import is_secret_file, secrets_at

_FILES = re.compile(
    r"(?i:read-only file system|operation not permitted)|(Permission|: permission) denied|\bE(ROFS|ACCES|PERM)\b"
)
_MISSING = re.compile(r"no such file|not found|cannot (find|open|access)|can't open|does not exist|ENOENT", re.I)
_NETWORK = re.compile(
    r"network is unreachable|could not resolve|name resolution|name or service not known|nodename nor servname"
    r"|dns error|(failed to|could not|couldn't|cannot) connect|connection refused|unknown ?host"
    r"|usable wildcard IP"
    r"|\bE(NOTFOUND|AI_AGAIN|NETUNREACH|CONNREFUSED)\b",
    re.I,
)
_QUOTED_PATH = re.compile(r"""['"`‘]((?:/|\.\.?/|~/)[^'"`’\n]+)""")
_BARE_PATH = re.compile(r"""(?<![\w./~])((?:/|\.\.?/|~/|\.env\b)[^\s:'"`’,()<>\[\]]*)""")
# Only a convenience: a use that this misses finds the socket closed, and can ask by name.
_DOCKER = re.compile(r"(^|[;&|(])\s{,20}(sudo )?(docker|docker-compose|podman) ")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_SPEAKER = re.compile(r"^/\S*/(ba|da|z)?sh: ")
_LINES_READ = 200
_NOT_OFFERED = ("/proc/", "/sys/", "/dev/", "/run/", "/var/run/")
# Under the home folder these hold a folder for each program.
_SHARED = (".config", ".cache", ".local", ".local/share", ".local/state", "Library", "Library/Caches")


class Refusal(NamedTuple):
    words: str
    closed: Path | None = None
    """A file or folder that the user could open to commands."""


def why_outside(command: str, sandbox: SandboxSpec) -> str | None:
    """For a command that can only run outside the sandbox."""
    if sandbox.backend == "none":
        return "There is no sandbox."
    # Only the first line: later ones are often the body of a file being written.
    words = _QUOTED.sub("''", command.strip().partition("\n")[0])
    return "Docker's socket gives control of the whole machine." if _DOCKER.search(words) else None


def opening(sandbox: SandboxSpec, path: Path) -> SandboxSpec:
    """The same terms, once the user has let `path` be read. Blocks."""
    more = {"readable": (*sandbox.readable, str(path)), "secrets": sandbox.secrets | secrets_at(path)}
    return sandbox.model_copy(update=more)


def find_refusal(command: str, output: str, sandbox: SandboxSpec) -> Refusal | None:
    """Blocks."""
    if not output and "git stash" in command and sandbox.backend != "landlock" and not sandbox.own_git_dir:
        # It fails without a word.
        return Refusal("commands cannot write to .git")
    lines = [
        _SPEAKER.sub("", line[:2000]) for line in output.splitlines() if _FILES.search(line) or _MISSING.search(line)
    ]
    lines += _installed_from_elsewhere(sandbox) if "No module named" in output else []
    if not lines and not _NETWORK.search(output):
        return None
    policy, home = policy_for(sandbox), real(home_of(sandbox))
    refused = None
    for line in lines[-_LINES_READ:]:
        for path in _paths_in(line, sandbox, home):
            right = policy.right(path)
            if any(map(path.is_relative_to, sandbox.superseded)):
                return Refusal(
                    f"{path} is the user's copy; use the worktree's, and add to PYTHONPATH without replacing it"
                )
            if right in ("closed", "hidden") and os.path.lexists(path) and not str(path).startswith(_NOT_OFFERED):
                if right == "closed" and path in map(real, Path(sandbox.project).glob(".env*")):
                    return Refusal(f"the project links to {path}, which is outside what commands may read", path)
                if right == "hidden" or is_secret_file(path.name):
                    return Refusal(f"{path} may hold credentials, which commands cannot read")
                if (place := _to_open(path, home, policy)) and not _is_shared(place, home, policy):
                    return Refusal(f"{path} is outside what commands may read", place)
            if _FILES.search(line) and (right != "write" or any(map(path.is_relative_to, policy.protected))):
                refused = refused or path
    reasons = []
    if any(map(_FILES.search, lines)):
        where = "the workspace (not .git, .teams or what git runs)" if sandbox.write else "$TMPDIR (access is read)"
        also = " and $TMPDIR" if sandbox.write else ""
        reasons.append(f"{f'{refused} is out of reach; ' if refused else ''}commands can write only to {where}{also}")
    # Seatbelt refuses a connection in the same words as a file.
    if not sandbox.network and (_NETWORK.search(output) or (reasons and sandbox.backend == "seatbelt")):
        reach = "only servers that the same command starts"
        if sandbox.backend == "landlock":
            reach = "no server, not even their own on loopback"
        reasons.append(f"without `network: true` commands reach {reach}")
    return Refusal("; ".join(reasons)) if reasons else None


def _installed_from_elsewhere(sandbox: SandboxSpec) -> list[str]:
    """The lines that name the folders of packages installed in editable mode. Python skips one that it cannot read."""
    active = sandbox.environment.get("VIRTUAL_ENV")
    environments = [Path(active)] if active else [Path(sandbox.project, name) for name in (".venv", "venv")]
    patterns = ("lib/python*/site-packages/*.pth", "lib/python*/site-packages/__editable__*.py")
    lines = []
    for file in (file for folder in environments for pattern in patterns for file in folder.glob(pattern)):
        with suppress(OSError):
            text = file.read_text(errors="replace") if file.is_file() else ""
            lines += [line for line in text.splitlines() if line.startswith(("/", "MAPPING"))]
    return lines


def _paths_in(line: str, sandbox: SandboxSpec, home: Path) -> list[Path]:
    names = [*_QUOTED_PATH.findall(line), *_BARE_PATH.findall(line)]
    names = [f"{home}{name[1:]}" if name.startswith("~/") else name for name in names if "\0" not in name]
    return [real(Path(sandbox.cwd, name.rstrip("."))) for name in names]


def _to_open(path: Path, home: Path, policy: Policy) -> Path:
    """So that the user is asked once for a program or a project, and not for each of its files."""
    inner = [place for place in (path, *path.parents) if not _is_shared(place, home, policy)]
    if repository := next((place for place in inner if os.path.lexists(place / ".git")), None):
        return repository
    if inner and home in inner[-1].parents and inner[-1].relative_to(home).parts[0].startswith((".", "Library")):
        return inner[-1]
    return path if os.path.isdir(path) or len(inner) < 2 else path.parent  # noqa: PTH112 (Path.is_dir can raise)


def _is_shared(folder: Path, home: Path, policy: Policy) -> bool:
    """Whether opening it would open far more than one thing."""
    holds_ours = any(folder in place.parents for place in (*policy.having("write", "hidden"), home))
    return folder == home or holds_ours or any(folder == home / name for name in _SHARED)
