"""`diff`, `apply`, `undo` and `redo`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import anyio

from teams_tui.cli.commands.sessions import session_store
from teams_tui.cli.commands.show import stored
from teams_tui.cli.exit_status import ENDED_OTHERWISE, OK
from teams_tui.cli.output import Unfinished, note, say
from teams_tui.config.context import Context
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import held, is_live
from teams_tui.rules.changes import changes_of
from teams_tui.rules.graph.state import Run
from teams_tui.rules.state import LEADER, Job, State, Target
from teams_tui.schema.commands.user import Apply, Redo, Undo
from teams_tui.schema.errors import Conflicting, InTheWay, Lost, Skipped, UserError
from teams_tui.schema.printable import spell_out
from teams_tui.schema.truncation import listed
from teams_tui.session import replay
from teams_tui.session.changes.review import Review
from teams_tui.session.core import Core

_SESSIONS_SEARCHED = 20


def target_of(arguments: Namespace, state: State, *, applied_only: bool = False) -> str:
    """What the options name; by default the newest run or team that changed files."""
    if arguments.task:
        found = state.find(f"{arguments.run}/{arguments.task}" if arguments.run else arguments.task)
        return found.id if isinstance(found, Job) else found.address
    if arguments.run:
        if arguments.run not in state.jobs:
            raise UserError(f"This session has no {arguments.run!r}. It has: {listed(list(state.jobs))}.")
        return state.jobs[arguments.run].id

    def counts(job: Job) -> bool:
        all_changes = changes_of(job, state).values()
        if applied_only and job.worktree:
            return any(changes.applied for changes in all_changes)
        return any(changes.files or changes.writes or changes.writing or changes.lost_refs for changes in all_changes)

    changed = [job.id for job in state.jobs.values() if counts(job)]
    if len(changed) > 1:
        note(f"Taking {changed[-1]}. Also changed files, and can be named with --run: {listed(changed[:-1])}.")
    if not changed and (LEADER in state.changes or not state.jobs):
        return LEADER
    return (changed or list(state.jobs))[-1]


def diff(arguments: Namespace) -> int:
    context = Context.load(Path.cwd(), os.environ)
    with stored(arguments.session) as (state, _):
        target = state.find(target_of(arguments, state))
    try:
        patch = anyio.run(Review(context, state).patch, target)
    except UserError as error:
        raise Unfinished(_with_remedy(error, state.id)) from None
    _point_further(arguments, target, state)
    all_changes = changes_of(target, state).values()
    opaque = {
        change.path
        for changes in all_changes
        for change in changes.files
        if not (change.added or change.removed or changes.commit)
    }
    if unshown := sorted(path for path in opaque if path.isascii() and f"/{path}".encode() not in patch):
        note(f"Not in the patch, being too large or changed in mode alone: {listed(unshown, 10)}.")
    elif not patch:
        note("No changes.")
    if not state.live and any(changes.path for changes in all_changes):
        note(f"A worktree is still there, and may hold more: `teams-tui resume {state.id}` goes on with it.")
    # A patch must stay byte for byte, except where a terminal would act on it.
    if sys.stdout.isatty():
        patch = spell_out(patch.decode(errors="replace").replace("\r\n", "\n"), kept="\n\t").encode()
    sys.stdout.buffer.write(patch)
    return OK


def _point_further(arguments: Namespace, target: Target, state: State) -> None:
    """Name the work that this command does not cover, and that the user may have meant."""
    if isinstance(target, Run) and target.worktree and arguments.command != "undo":
        all_changes = changes_of(target, state)
        tasks = [task for task in target.tasks.values() if task.outcome != "completed" and task.address in all_changes]
        if left := [task.id for task in tasks if all_changes[task.address].files]:
            note(f"Left out, since they did not complete: {listed(left)}. Name one with --task.")
    if not state.changes and not arguments.session:
        for listing in [
            each for each in session_store().listings()[1:_SESSIONS_SEARCHED] if each.status != "unreadable"
        ]:
            with stored(listing.id) as (earlier, _):
                if any(changes.files for changes in earlier.changes.values()):
                    command = f"teams-tui {arguments.command} {earlier.id}"
                    note(f"The newest session changed no files. An earlier one did: `{command}`.")
                    return


def apply(arguments: Namespace) -> int:
    return _change(arguments, lambda state: Apply(target=target_of(arguments, state), keep_mine=arguments.keep_mine))


def undo(arguments: Namespace) -> int:
    return _change(
        arguments, lambda state: Undo(target=target_of(arguments, state, applied_only=True), force=arguments.force)
    )


def redo(arguments: Namespace) -> int:
    arguments.session = arguments.session or _last_undone()
    return _change(arguments, lambda _: Redo(force=arguments.force))


def _last_undone() -> str | None:
    """The session that has the project's newest undo."""
    times = {}
    for listing in [each for each in session_store().listings()[:_SESSIONS_SEARCHED] if each.status != "unreadable"]:
        with stored(listing.id) as (state, _):
            if state.undos:
                times[listing.id] = state.undos[-1].at
    return max(times, key=times.__getitem__, default=None)


def _change(arguments: Namespace, make_command: Callable[[State], Apply | Undo | Redo]) -> int:
    context = Context.load(Path.cwd(), os.environ)
    with stored(arguments.session) as (state, journal):
        command, folder = make_command(state), journal.folder
    if not isinstance(command, Redo):
        _point_further(arguments, state.find(command.target), state)

    async def change() -> str:
        if is_live(folder):
            from teams_tui.session.attach.client import send_to_live

            return await send_to_live(folder, command)
        with held(folder), closing(Journal(folder)) as journal:
            core = Core(journal, replay.take_up(journal, context.project), react=lambda _: None)
            return await Review(context, core.state).change(command, folder, core.record)

    try:
        say(anyio.run(change))
    except (Skipped, Lost) as error:
        say(_with_remedy(error, state.id))
        return ENDED_OTHERWISE
    except UserError as error:
        raise Unfinished(_with_remedy(error, state.id)) from None
    return OK


def _with_remedy(error: UserError, session: str) -> str:
    remedies: dict[type[UserError], str] = {
        Conflicting: f"\nTo have an agent resolve it, run `teams-tui merge {session}` "
        f"and then `teams-tui apply {session}`.",
        InTheWay: "\nTo apply the rest and leave yours as they are, add --keep-mine.",
        Skipped: "\nTo restore those too, add --force.",
    }
    return str(error) + remedies.get(type(error), "")
