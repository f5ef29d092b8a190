"""Which project a run or team works on, that project's stores, and whose work is whose."""

from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path

from teams_tui.config.context import Context
from teams_tui.config.home import REPLACING, project_root
from teams_tui.journal.database import FILE
from teams_tui.journal.journal import Journal
from teams_tui.rules.state import Agent, Job
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.changes import Change
from teams_tui.workspace.git.checkout import Checkout
from teams_tui.workspace.git.history import FileChange
from teams_tui.workspace.store.store import Store
from teams_tui.workspace.worktrees.repository import Repository


def project_of(job: Job | None, project: Path) -> Path:
    """The checkout that a job works on: the session's, unless its `cwd` leads to another."""
    return project_of_folder(Path(job.cwd), project) if job else project


def project_of_folder(cwd: Path, project: Path) -> Path:
    own = project_root(cwd)
    return project if own.is_relative_to(project) and not (own / ".git").exists() else own


@cache
def checkout_of(root: Path) -> Checkout:
    """Blocks the first time, as do the next two."""
    if not (found := Checkout.find(root)):
        raise UserError(f"{root} is not a git repository, which worktrees need. Run `git init` there.")
    return found


def repository_of(context: Context, root: Path) -> Repository:
    return Repository(checkout_of(root), context.home.store(root))


def store_of(context: Context, root: Path) -> Store:
    context.home.make_state()
    return Store(root, context.home.store(root), _is_journaled)


def _is_journaled(session: Path, write: str) -> bool:
    if not (session / FILE).exists():
        return False
    with closing(Journal(session)) as journal:
        return journal.has_replacement(write)


def recover(context: Context, root: Path) -> str | None:
    """Roll back an apply, undo or redo that was killed as it wrote, and say so. Blocks if there is one."""
    if not (context.home.store(root) / REPLACING).exists():
        return None
    with store_of(context, root).transaction("roll back the changes") as transaction:
        return "An apply, undo or redo was cut short, and has been rolled back." if transaction.rolled_back else None


def is_in_paths(agent: Agent, root: Path, path: str) -> bool:
    """Whether `path`, from the project's root, lies in the agent's paths."""
    return any((root / path).is_relative_to(Path(agent.profile.cwd) / own) for own in agent.profile.paths)


def as_changes(found: Iterable[FileChange], agent: Agent, root: Path) -> tuple[Change, ...]:
    """A rename counts as a change to both of its paths."""
    found = list(found)
    counts = [(each.path, each.added, each.removed) for each in found]
    counts += [(each.renamed_from, 0, 0) for each in found if each.renamed_from]
    return tuple(
        Change(path=path, added=added, removed=removed, outside=not is_in_paths(agent, root, path))
        for path, added, removed in counts
    )
