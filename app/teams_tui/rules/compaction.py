"""What stands for a conversation once it is compacted."""

from teams_tui.rules.state import Agent
from teams_tui.rules.tx import Tx
from teams_tui.schema.events.entries import Compacted
from teams_tui.schema.images import IMAGES_AFTER_COMPACTION, mark
from teams_tui.schema.limits import DIGEST_BYTES
from teams_tui.schema.truncation import cut, newest, size


def compact_to(agent: Agent, tx: Tx, recap: str, notes: str) -> str:
    images = " ".join(map(mark, agent.attached_images[-IMAGES_AFTER_COMPACTION:]))
    sections = [recap, _users_words(agent.told), images, f"=== YOUR NOTES ON THE CONVERSATION SO FAR ===\n{notes}"]
    text = "\n\n".join(section for section in sections if section)
    tx.emit(Compacted(agent=agent.address, text=text))
    return text


def _users_words(messages: list[str]) -> str:
    """The first message usually holds the goal, and the newest ones the corrections."""
    if not messages:
        return ""
    first, *rest = (cut(text, DIGEST_BYTES // 4) for text in messages)
    kept = [first, *newest(rest, DIGEST_BYTES - size(first))]
    return "=== WHAT THE USER HAS WRITTEN TO YOU ===\n" + "\n---\n".join(kept)
