"""The agents in force: the project's, then the user's, then the bundled ones."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from teams_tui.config.agents.file import parse_agent
from teams_tui.config.home import BUNDLED, Home, expand, project_root, user_folder
from teams_tui.config.parsing.document import read_text
from teams_tui.config.parsing.problems import quoted
from teams_tui.schema.errors import PlanError, Problem, UserError
from teams_tui.schema.limits import AGENT_FILE_BYTES
from teams_tui.schema.roles import Role, Scope

# A link may lead anywhere, such as to the root of the disk.
MAX_ENTRIES = 20_000


@dataclass(frozen=True)
class Catalog:
    roles: dict[str, Role] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def load_catalog(project: Path, home: Home, environ: Mapping[str, str]) -> Catalog:
    """Read every agent file. `project` may be a subfolder, whose own agents then beat those of the folders above."""
    catalog = Catalog()
    seen: set[str] = set()
    for scope, folder in _folders(project.resolve(), home, environ):
        here: dict[str, Role] = {}
        for path in _agent_files(folder, seen, catalog.problems):
            role = _load(path, scope, catalog.problems)
            if role and (first := here.setdefault(role.name, role)) is not role:
                message = f"Not used: {first.source} has the same name, {quoted(role.name)}."
                catalog.problems.append(Problem(str(path), message))
        for name, role in here.items():
            catalog.roles.setdefault(name, role)
    return catalog


def _folders(start: Path, home: Home, environ: Mapping[str, str]) -> list[tuple[Scope, Path]]:
    root, user = project_root(start), user_folder(environ)
    pi = expand(environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", environ)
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
