"""From a journal to the state that it describes."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from anyio.to_thread import run_sync

from teams_tui.journal.database import explained
from teams_tui.journal.journal import Journal
from teams_tui.rules.dispatch import begin, replay
from teams_tui.rules.state import State
from teams_tui.schema.events.agent import Wasted
from teams_tui.schema.events.base import Record
from teams_tui.schema.events.session import ProjectMoved, Stopped


def load(journal: Journal) -> State:
    with explained(journal.folder):
        state = replay(journal.events())
    state.seq, state.at = journal.last()
    return state


def take_up(journal: Journal, project: Path) -> State:
    """For the process that now holds the session."""
    state = load(journal)
    journal.append([*mark_stopped(state), *mark_moved(state, project)], None)
    return state


async def take_up_beside(folder: Path, project: Path) -> State:
    """The same in a thread, so that a long journal holds nothing up."""

    def in_thread() -> State:
        with closing(Journal(folder)) as journal:
            return take_up(journal, project)

    return await run_sync(in_thread)


def mark_stopped(state: State) -> list[Record]:
    """For a session that no process holds: if its last one could not say that it stopped, say so now."""
    tx = begin(state, state.at)
    if state.live:
        for agent in state.working.values():
            if agent.in_flight:
                tx.emit(Wasted(agent=agent.address, usage=agent.in_flight))
        tx.emit(Stopped(reason="its process was killed"))
    return tx.records


def mark_moved(state: State, project: Path) -> list[Record]:
    """A session is found from its project's folder, which may have been renamed since."""
    tx = begin(state, state.at)
    if state.project and state.project != str(project):
        tx.emit(ProjectMoved(project=str(project)))
    return tx.records


async def read_beside(folder: Path, until: int, read: Callable[[Journal], list[Record]]) -> list[Record]:
    """A live journal's records up to a sequence number, read in a thread so that a long one holds nothing up."""

    def in_thread() -> list[Record]:
        with closing(Journal(folder)) as journal:
            return [record for record in read(journal) if record.seq <= until]

    return await run_sync(in_thread)
