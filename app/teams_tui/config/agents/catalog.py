"""The agents in force: the project's, then the user's, then the bundled ones."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from teams_tui.config.agents.file import parse_agent
from teams_tui.config.home import BUNDLED, Home, folder_named_by, project_root, user_folder
from teams_tui.config.parsing.document import read_text
from teams_tui.config.parsing.problems import quoted
from teams_tui.schema.errors import PlanError, Problem, UserError
from teams_tui.schema.limits import AGENT_FILE_BYTES, KIB
from teams_tui.schema.roles import Role, Scope

# A link may lead anywhere, such as to the root of the disk.
MAX_ENTRIES = 20_000
_NAME = re.compile(r"""^\W*name\W*:\s*["']?([\w.-]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Catalog:
    roles: dict[str, Role] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    """The file that would define each name if it could be read. No lesser one stands in, as that might grant more."""


def load_catalog(project: Path, home: Home, environ: Mapping[str, str]) -> Catalog:
    """Read every agent file. `project` may be a subfolder, whose own agents then beat those of the folders above."""
    catalog = Catalog()
    seen: set[str] = set()
    for scope, folder in _folders(project.resolve(), home, environ):
        here: dict[str, Role] = {}
        unread: dict[str, str] = {}
        for path in _agent_files(folder, seen, catalog.problems):
            role = _load(path, scope, catalog.problems)
            if not role:
                unread |= dict.fromkeys(_names_in(path), str(path))
            elif (first := here.setdefault(role.name, role)) is not role:
                message = f"Not used: {first.source} has the same name, {quoted(role.name)}."
                catalog.problems.append(Problem(str(path), message))
        for name, role in here.items():
            if name not in catalog.broken:
                catalog.roles.setdefault(name, role)
        for name in unread.keys() - catalog.roles.keys():
            catalog.broken.setdefault(name, unread[name])
    return catalog


def _names_in(path: Path) -> list[str]:
    """What a file that cannot be used may have meant to call its agent."""
    start = b""
    if os.path.isfile(path):  # noqa: PTH113 - as below
        with suppress(OSError), path.open("rb") as file:
            start = file.read(4 * KIB).replace(b"\0", b"")
    return [path.stem, *_NAME.findall(start.decode(errors="replace"))[:1]]


def _folders(start: Path, home: Home, environ: Mapping[str, str]) -> list[tuple[Scope, Path]]:
    root, user = project_root(start), user_folder(environ)
    pi = folder_named_by(environ, "PI_CODING_AGENT_DIR", "~/.pi/agent")
    own = [home.agents, pi / "agents", user / ".claude" / "agents"]
    levels = [level for level in (start, *start.parents) if level.is_relative_to(root)]
    in_project = [level / name / "agents" for level in levels for name in (".teams", ".pi", ".claude")]
    folders: list[tuple[Scope, Path]] = [("project", folder) for folder in in_project if folder not in own]
    folders += [("user", folder) for folder in own]
    return [*folders, ("bundled", BUNDLED / "agents")]


def _agent_files(top: Path, seen: set[str], problems: list[Problem]) -> Iterator[Path]:
    """Shallow files first, then by name. `seen` holds real folders, so a loop of links is entered once."""
    waiting, entries = deque([top] if os.path.lexists(top) else []), 0
    while waiting:
        folder = waiting.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            problems.append(Problem(str(folder), f"Cannot read the folder: {error.strerror}."))
            continue
        for path in paths:
            if (entries := entries + 1) > MAX_ENTRIES:
                problems.append(Problem(str(top), f"Only the first {MAX_ENTRIES:,} files and folders were read."))
                return
            if path.name.startswith("."):
                continue
            if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where permission is denied
                waiting.append(path)
            elif path.suffix.lower() == ".md" and path.stem.lower().partition(".")[0] != "readme":
                yield path


def _load(path: Path, scope: Scope, problems: list[Problem]) -> Role | None:
    try:
        if not os.path.isfile(path):  # noqa: PTH113 - as above
            raise UserError("Not a regular file, nor a link to one.")
        role, notes = parse_agent(read_text(path, AGENT_FILE_BYTES), path, scope)
    except PlanError as error:
        problems += error.problems
    except UserError as error:
        problems.append(Problem(str(path), str(error)))
    else:
        problems += [Problem(str(path), note) for note in notes]
        return role
    return None
