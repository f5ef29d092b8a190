"""From a journal to the state that it describes."""

from pathlib import Path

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
