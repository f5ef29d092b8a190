"""The name under which a project's sessions, stores and caches are kept. It follows the folder when that is renamed."""

import hashlib
import json
import os
import re
from contextlib import closing, suppress
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any

_MARK = ".git/teams-tui-project"
_ENTRIES_NOTED = 50


@cache
def key_of(project: Path, state: Path) -> str:
    project = project.resolve()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", project.name).strip("-")[:40] or "project"
    usual = f"{name}-{hashlib.sha256(os.fsencode(project)).hexdigest()[:12]}"
    if (place := _place(state, usual)).get("path") == str(project):
        return usual
    if not place and any((state / "sessions" / usual).glob("*/")):
        return usual
    places = {file.stem: _place(state, file.stem) for file in (state / "projects").glob("*.json")}
    for key, place in places.items():
        if place.get("path") == str(project):
            return key
    if moved := _moved_here(project, state, places):
        note_place(project, state, moved)
        return moved
    # The usual name may have gone with a folder that once had this path.
    return next(key for number in count() if (key := f"{usual}-{number}" if number else usual) not in places)


def note_place(project: Path, state: Path, key: str) -> None:
    """Leave what the project can be known by under another name."""
    with suppress(OSError):
        if (project / ".git").is_dir() and _marked_key(project) != key:
            (project / _MARK).unlink(missing_ok=True)
            (project / _MARK).write_text(key)
    with suppress(OSError):
        (state / "projects").mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = state / "projects" / f"{key}.{os.getpid()}"
        draft.write_text(
            json.dumps({"path": str(project), "inode": project.stat().st_ino, "entries": _entries(project)})
        )
        draft.replace(draft.with_suffix(".json"))


def _moved_here(project: Path, state: Path, places: dict[str, dict[str, Any]]) -> str | None:
    """A copy of a project is another project, so the first must have left its place."""
    if (project / ".git").is_dir():
        if key := _marked_key(project):
            return key if key in places and _marked_key(Path(places[key].get("path", project))) != key else None
        return _with_refs_here(project, state, places)
    inode = project.stat().st_ino if project.is_dir() else None
    for key, place in places.items():
        # A deleted folder's inode is soon given to another.
        if (
            place.get("inode") == inode
            and not Path(place["path"]).exists()
            and _entries(project).items() & place["entries"].items()
        ):
            return key
    return None


def _with_refs_here(project: Path, state: Path, places: dict[str, dict[str, Any]]) -> str | None:
    """Format 1 left no mark, but its sessions left refs."""
    sessions = {path.name for path in project.glob(".git/refs/teams-tui/*")}
    with suppress(OSError):
        packed = (project / ".git/packed-refs").read_text(errors="replace")
        sessions.update(re.findall(r" refs/teams-tui/([\w-]+)/", packed))
    for journal in (journal for id in sorted(sessions) for journal in state.glob(f"sessions/*/{id}/journal.db")):
        import sqlite3

        with suppress(sqlite3.Error), closing(sqlite3.connect(journal)) as database:
            (path,) = database.execute("SELECT json_extract(data, '$.project') FROM events WHERE seq = 1").fetchone()
            if (key := journal.parents[1].name) not in places and not Path(path).exists():
                return key
    return None


def _place(state: Path, key: str) -> dict[str, Any]:
    try:
        place: dict[str, Any] = json.loads((state / "projects" / f"{key}.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return place


def _marked_key(project: Path) -> str | None:
    try:
        return (project / _MARK).read_text(errors="replace")
    except OSError:
        return None


def _entries(project: Path) -> dict[str, int]:
    with os.scandir(project) as entries:
        return {entry.name: entry.inode() for entry in islice(entries, _ENTRIES_NOTED)}
