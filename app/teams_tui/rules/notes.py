"""Messages for tasks and the leader: queued, then delivered or bounced."""

from teams_tui.rules.state import LEADER, Agent, Note, State
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.agent import NotesBounced, NotesDelivered, NoteSent
from teams_tui.schema.images import images_named

_HEADINGS = {"user": "=== MESSAGE FROM THE USER ===\n", "leader": "=== MESSAGE FROM THE LEADER ===\n", "runtime": ""}


def on_note_sent(event: NoteSent, state: State) -> None:
    state.agents[event.agent].notes.append(Note(event.sender, event.text, event.attached))


def on_notes_delivered(event: NotesDelivered, state: State) -> None:
    agent = state.agents[event.agent]
    agent.told += [note.text for note in agent.notes if note.sender == "user"]
    agent.attached_images += [name for note in agent.notes for name in images_named(note.attached)]
    agent.notes.clear()


def on_notes_bounced(event: NotesBounced, state: State) -> None:
    state.agents[event.agent].notes.clear()


def deliver(agent: Agent, tx: Tx) -> list[str]:
    """Mark the agent's notes as delivered, and return them as it should read them."""
    # The leader's conversation is with the user, whose words need no heading there.
    texts = [("" if agent.address == LEADER else _HEADINGS[note.sender]) + note.whole for note in agent.notes]
    if texts:
        tx.emit(NotesDelivered(agent=agent.address))
    return texts
