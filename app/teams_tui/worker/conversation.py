"""The messages that a model sees, kept in step with the entries in the journal."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import ConfigDict, TypeAdapter
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolReturnPart,
    UserPromptPart,
)

from teams_tui.journal.images import ImageStore
from teams_tui.schema.errors import UserError
from teams_tui.schema.events import entries
from teams_tui.schema.events.base import Event, Row
from teams_tui.schema.events.entries import Blob, Call
from teams_tui.schema.tools.base import ToolReply
from teams_tui.worker.images import TOKENS_PER_IMAGE, ConversationImages, Said

_FORMAT = "pydantic-ai/2"
CHARACTERS_PER_TOKEN = 4
# The library's own adapter covers requests too, and takes four times as long to build.
_RESPONSES = TypeAdapter(
    list[ModelResponse], config=ConfigDict(defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")
)


class Conversation:
    def __init__(self, history: Sequence[Row], overhead: int, store: ImageStore) -> None:
        """`overhead` is a guess at the tokens of the instructions and tools."""
        self.messages: list[ModelMessage] = []
        self.images = ConversationImages(store)
        self.unanswered: dict[str, Call] = {}
        """The last response's calls that have no result yet, in order."""
        self.begun: set[str] = set()
        """Those of them that had started to run."""
        self.closed = False
        """Whether one of the last response's calls ended the turn."""
        self.overhead = overhead
        self.tokens = overhead
        """As the provider last counted, plus a guess at what came since."""
        self.first_tokens: int | None = None
        """The count at the first response."""
        if history:
            # This imports every type of event, which a new agent need not wait for.
            from teams_tui.journal.codec import decode

            for record in decode(history):
                self._load(record.event)

    def _load(self, entry: Event) -> None:
        match entry:
            case entries.Prompted() | entries.Compacted():
                self.add_prompt(entry.text)
            case entries.Blob():
                if entry.format != _FORMAT:
                    raise UserError(f"this conversation is stored as {entry.format}, which this engine cannot read")
                self.add_response(*_RESPONSES.validate_json(entry.data))
            case entries.ToolStarted():
                self.begun.add(entry.call.id)
            case entries.ToolEnded() if call := self.unanswered.get(entry.call_id):
                self.add_result(call, ToolReply(text=entry.text, ok=entry.ok, ends_turn=entry.ends_turn))

    @property
    def ends_with_result(self) -> bool:
        return isinstance(self.messages[-1].parts[-1], ToolReturnPart)

    def add_prompt(self, text: str) -> None:
        self._add(UserPromptPart(text), text)

    def add_result(self, call: Call, reply: ToolReply) -> None:
        del self.unanswered[call.id]
        self.closed |= reply.ends_turn
        # Marked as failed, it would be wrapped in JSON, and a failing test's output would be hard to read.
        self._add(ToolReturnPart(call.name, reply.text, call.id), reply.text)

    def _add(self, part: Said, text: str) -> None:
        if self.messages and isinstance(last := self.messages[-1], ModelRequest):
            self.messages[-1] = ModelRequest([*last.parts, part])
        else:
            self.messages.append(ModelRequest([part]))
        self.tokens += len(text) // CHARACTERS_PER_TOKEN + TOKENS_PER_IMAGE * self.images.note(part, text)

    def add_response(self, response: ModelResponse) -> None:
        self.messages.append(_without_blanks(response))
        self.unanswered = {call.id: call for call in calls_of(response)}
        self.begun, self.closed = set(), False
        self.tokens = response.usage.total_tokens or self.tokens
        self.first_tokens = self.first_tokens or self.tokens


def _without_blanks(response: ModelResponse) -> ModelResponse:
    """Anthropic's models write blank text blocks. It refuses those, and two thinking blocks that one had parted."""
    parts: list[ModelResponsePart] = []
    for index, part in enumerate(response.parts):
        if not isinstance(part, TextPart) or part.content.strip() or part.id or part.provider_details:
            parts.append(part)
        elif sum(isinstance(each, ThinkingPart) for each in (*parts[-1:], *response.parts[index + 1 : index + 2])) == 2:
            parts.append(TextPart("…"))
    return replace(response, parts=parts)


def calls_of(response: ModelResponse) -> tuple[Call, ...]:
    return tuple(
        Call(
            id=part.tool_call_id,
            name=part.tool_name,
            arguments=part.args if isinstance(part.args, str) else part.args_as_json_str(),
        )
        for part in response.tool_calls
    )


def blob_of(agent: str, response: ModelResponse) -> Blob:
    return Blob(agent=agent, format=_FORMAT, data=_RESPONSES.dump_json([response]).decode())
