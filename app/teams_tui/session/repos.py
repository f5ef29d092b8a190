"""Which repository a run or team works on, and whose work is whose."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from teams_tui.config.home import project_root
from teams_tui.rules.state import Agent, Group
from teams_tui.schema.base import UserError
from teams_tui.schema.events.work import Change

if TYPE_CHECKING:
    from teams_tui.workspace.git import FileChange, Repository


def project_of(group: Group | None, project: Path) -> Path:
    """The checkout that a group works on: the session's, unless its `cwd` leads to another."""
    return project_of_folder(Path(group.cwd), project) if group else project


def project_of_folder(cwd: Path, project: Path) -> Path:
    own = project_root(cwd)
    return project if own.is_relative_to(project) and not (own / ".git").exists() else own


@cache
def repository(root: Path) -> "Repository":
    """Blocks the first time, which is also when git's library is loaded."""
    from teams_tui.workspace.git import Repository

    if not (found := Repository.find(root)):
        raise UserError(f"{root} is not a git repository, which worktrees, diffs and undo need. Run `git init` there.")
    return found


def ref_of(session: str, *parts: str) -> str:
    from teams_tui.workspace.git import ref_name

    return ref_name(session, *parts)


def kept_name(root: Path, path: str | None) -> str | None:
    """A file that an agent writes by name is saved even if git ignores it, unless it is one that holds secrets."""
    return os.path.relpath(path, root) if path and not Path(path).name.startswith(".env") else None


def is_within(agent: Agent, root: Path, path: str) -> bool:
    """Whether `path`, from the repository's root, lies in the agent's paths."""
    return any((root / path).is_relative_to(Path(agent.profile.cwd) / own) for own in agent.profile.paths)


def as_changes(found: list["FileChange"], agent: Agent, root: Path) -> tuple[Change, ...]:
    """A rename counts as a change to both of its paths."""
    counts = [(each.path, each.added, each.removed) for each in found]
    counts += [(each.renamed_from, 0, 0) for each in found if each.renamed_from]
    return tuple(
        Change(path=path, added=added, removed=removed, outside=not is_within(agent, root, path))
        for path, added, removed in counts
    )
