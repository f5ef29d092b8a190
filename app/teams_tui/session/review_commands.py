"""The user's commands about finished work: reading it, applying it, editing it, committing it and proposing it."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anyio

from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import job_of
from teams_tui.schema.commands import user
from teams_tui.schema.commands.base import Command
from teams_tui.schema.errors import UserError
from teams_tui.schema.review import OpenedWork
from teams_tui.session.branches.committing import Committing, finished_job
from teams_tui.session.branches.pull_request import PullRequests
from teams_tui.session.changes.review import Review
from teams_tui.session.services import Services
from teams_tui.workspace.project.stores import project_of


def _review(services: Services) -> Review:
    return Review(services.context, services.core.state)


async def _read_diff(command: user.ReadDiff, services: Services) -> str:
    patch = await _review(services).patch(services.core.state.find(command.target), abridged=command.abridged)
    return patch.decode(errors="replace")


async def _read_authors(command: user.ReadAuthors, services: Services) -> str:
    return (await _review(services).authors(command)).model_dump_json()


async def _change_files(command: user.Apply | user.Undo | user.Redo, services: Services) -> str:
    return await _review(services).change(command, services.core.journal.folder, services.core.record)


async def _open_work(command: user.OpenWork, services: Services) -> str:
    core = services.core
    job = job_of(core.state.find(command.target))
    if not job or not job.worktree:
        return OpenedWork(folder=str(project_of(job, services.context.project))).model_dump_json()
    task: Task = core.execute(command)
    await core.until(lambda: task.outcome or (task.wait and task.wait.on == "editor"))
    if not task.wait:
        raise UserError(f"The files of {task.label} could not be opened: {task.error}")
    return OpenedWork(folder=task.wait.detail, task=task.address).model_dump_json()


@contextmanager
def _one_at_a_time(target: str, services: Services) -> Iterator[None]:
    if (id := finished_job(target, services.core.state).id) in services.branching:
        raise UserError(f"{id} is being committed or pushed right now.")
    services.branching.add(id)
    try:
        yield
    finally:
        services.branching.remove(id)


async def _draft_commits(command: user.DraftCommits, services: Services) -> str:
    return (await Committing(services.context, services.core, services.machine).draft(command)).model_dump_json()


async def _commit(command: user.Commit, services: Services) -> str:
    with _one_at_a_time(command.target, services):
        return await Committing(services.context, services.core, services.machine).commit(command)


async def _open_pull_request(command: user.OpenPullRequest, services: Services) -> str:
    with _one_at_a_time(command.target, services):
        if watch := services.watches.get(finished_job(command.target, services.core.state).id):
            watch.cancel()
        return await PullRequests(services.context, services.core, services.machine).open(command.target)


async def _watch_pull_request(command: user.WatchPullRequest, services: Services) -> str:
    job = finished_job(command.target, services.core.state)
    if earlier := services.watches.get(job.id):
        earlier.cancel()
    with anyio.CancelScope() as services.watches[job.id]:
        return await PullRequests(services.context, services.core, services.machine).watch(job.id)
    return "The pull request was pushed or watched anew, so this watch has ended."


REVIEW_HANDLERS: dict[type[Command], Callable[[Any, Services], Awaitable[str | None]]] = {
    user.ReadDiff: _read_diff,
    user.ReadAuthors: _read_authors,
    user.Apply: _change_files,
    user.Undo: _change_files,
    user.Redo: _change_files,
    user.OpenWork: _open_work,
    user.DraftCommits: _draft_commits,
    user.Commit: _commit,
    user.OpenPullRequest: _open_pull_request,
    user.WatchPullRequest: _watch_pull_request,
}
