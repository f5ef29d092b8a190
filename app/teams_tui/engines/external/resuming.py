"""What the journal remembers of a conversation that an outside program holds."""

from collections.abc import Iterator

from teams_tui.engines.base import EngineHost
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.events.entries import Blob, Compacted, Entry, Prompted, Responded, ToolEnded, ToolStarted
from teams_tui.schema.images import images_named
from teams_tui.schema.limits import HANDOFF_BYTES, KIB
from teams_tui.schema.tools.task import AskUser
from teams_tui.schema.truncation import cut, newest

_STOPPED = "You were stopped and have been started again. A call that has no result may or may not have run: check."
_LOST = "=== WHAT HAPPENED BEFORE, FROM THE RECORD ===\n{}\n=== END OF THE RECORD ==="
_REPEATED = "The last that you were sent, in case it did not reach you:\n{}"
_ANSWERED = "Your last call of ask_user came back:\n{}"


class ResumeToken(FrozenModel):
    session: str
    """The program's id for the conversation."""
    dollars: float = 0.0
    """The running total that the program last reported."""


class Resumption:
    def __init__(self, engine: str, agent: str, host: EngineHost) -> None:
        self._format = f"{engine}/1"
        self._agent = agent
        self._host = host
        self._past = host.conversation()
        blobs = [entry for entry in self._past if isinstance(entry, Blob)]
        ours = blobs and blobs[-1].format == self._format
        self.resume_token = ResumeToken.model_validate_json(blobs[-1].data) if ours else None
        self.reloaded = False
        """Whether the program still had the conversation."""

    def keep(self, resume_token: ResumeToken) -> None:
        if resume_token != self.resume_token:
            self.resume_token = resume_token
            self._host.keep(Blob(agent=self._agent, format=self._format, data=resume_token.model_dump_json()))

    def catch_up(self, *, resuming: bool) -> str:
        """What a new process must be told before it goes on. Only the first call has anything to say."""
        past, self._past = self._past, []
        if not any(isinstance(entry, Prompted | Compacted) for entry in past):
            return ""
        stopped = _STOPPED if resuming else ""
        if not self.reloaded:
            return f"{record_of(past)}\n\n{stopped}".strip()
        # A prompt that failed leaves a response with nothing in it, and some programs then drop the prompt.
        said = (entry for entry in reversed(past) if not isinstance(entry, Responded) or entry.text or entry.calls)
        last = next(entry for entry in said if isinstance(entry, Prompted | Responded | ToolStarted))
        if isinstance(answer := past[-1], ToolEnded) and answer.name == AskUser.tool_name:
            return f"{stopped}\n\n{_ANSWERED.format(answer.text)}".strip()
        return f"{stopped}\n\n{_REPEATED.format(last.text)}".strip() if isinstance(last, Prompted) else stopped

    def whole(self) -> str:
        return record_of(self._host.conversation())

    def has_images(self) -> bool:
        entries = self._host.conversation()
        return any(images_named(entry.text) for entry in entries if isinstance(entry, Prompted | Compacted | ToolEnded))

    def since_prompt(self) -> str:
        """The last prompt and what came of it, for a program that has forgotten both."""
        entries = self._host.conversation()
        return record_of(entries[max(at for at, entry in enumerate(entries) if isinstance(entry, Prompted)) :])


def record_of(entries: list[Entry]) -> str:
    """The first entry holds the assignment, and the newest ones the state of the work."""
    if not (lines := list(_lines(entries))):
        return ""
    first, *rest = lines
    kept = newest(rest, HANDOFF_BYTES)
    gap = ["[cut]"] if len(kept) < len(rest) else []
    return _LOST.format("\n\n".join([first, *gap, *kept]))


def _lines(entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        match entry:
            case Prompted() | Compacted():
                yield f"You were told:\n{entry.text}"
            case Responded() if entry.text:
                yield f"You said:\n{cut(entry.text, 8 * KIB)}"
            case ToolStarted(call=call):
                yield f"You called {call.name} {cut(call.arguments, 2 * KIB)}"
            case ToolEnded():
                yield f"{entry.name} gave:\n{cut(entry.text, 2 * KIB)}"
