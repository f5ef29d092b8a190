"""Boils a conversation down to notes when it nears or passes what the model can hold."""

from pydantic_ai.messages import (
    InstructionPart,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters

from teams_tui.schema.truncation import cut_middle
from teams_tui.schema.usage import Usage
from teams_tui.worker.connection import Connection
from teams_tui.worker.conversation import CHARACTERS_PER_TOKEN, Conversation
from teams_tui.worker.failures import Failure
from teams_tui.worker.replies import defect, flaw
from teams_tui.worker.request import Meter, request, usage_of

_FULL = 0.8
# Where instructions and task alone nearly fill the window, compacting after every step would get nowhere.
_LEAST_GROWTH = 0.15
_TRIES = 4
_TOOL_CHARACTERS = 2_000
_INSTRUCTIONS = """\
Below is an agent's conversation, which has grown too long. Write the notes that the agent needs to carry on without \
it: what it has learned and decided, which files it changed, what it promised to whom, what failed, and what is left \
to do. Keep names, paths and numbers exact. Write only the notes."""


def is_due(conversation: Conversation, window: int | None) -> bool:
    if not window or conversation.first_tokens is None:
        return False
    return conversation.tokens > max(window * _FULL, conversation.first_tokens + window * _LEAST_GROWTH)


async def summarize(
    conversation: Conversation, connection: Connection, broken: list[ModelResponse], meter: Meter
) -> tuple[str, Usage] | Failure:
    """Notes, followed by what the model has yet to answer."""
    *earlier, latest = conversation.messages
    transcript = "\n\n".join(_render(message, _TOOL_CHARACTERS) for message in earlier)
    news = _render(latest, None)
    # The window may be unknown or wrong, but what is here now does not fit in it.
    fits = min(connection.window or conversation.tokens, conversation.tokens) * CHARACTERS_PER_TOKEN
    left = fits - conversation.overhead * CHARACTERS_PER_TOKEN
    news = _ends(news, max(left // 3, _TOOL_CHARACTERS))
    if not earlier:
        return news, Usage()
    room = min(len(transcript), max(fits // 2, 4 * _TOOL_CHARACTERS))
    parameters = ModelRequestParameters(instruction_parts=[InstructionPart(_INSTRUCTIONS)])
    for _ in range(_TRIES):
        outcome = await request(
            connection, [ModelRequest.user_text_prompt(_ends(transcript, room))], parameters, broken=broken, meter=meter
        )
        if not (isinstance(outcome, Failure) and outcome.is_overflow):
            break
        room //= 2
    if isinstance(outcome, Failure):
        return outcome
    notes = (outcome.text or "").strip()
    if flaw(outcome) or defect(outcome, ()):  # Half of the notes would lose the latest work.
        notes = f"{notes}\n\n{_ends(transcript, room // 4)}".strip()
    if marks := conversation.images.worth_keeping(connection.window):
        notes = f"{notes}\n\nImages from before: {marks}"
    return f"{notes}\n\n=== NEW SINCE THEN ===\n{news}", usage_of(outcome, room // CHARACTERS_PER_TOKEN)


def _ends(text: str, room: int | None) -> str:
    """The start holds the goal and earlier notes, and the end the present."""
    return text if room is None else cut_middle(text, room, "\n[cut: too long for your context]\n")


def _render(message: ModelRequest | ModelResponse, tool_room: int | None) -> str:
    lines = []
    for part in message.parts:
        match part:
            case UserPromptPart():
                lines.append(f"[prompt] {part.content}")
            case TextPart():
                lines.append(f"[agent] {part.content}")
            case ToolCallPart():
                lines.append(_ends(f"[call] {part.tool_name} {part.args}", tool_room))
            case ToolReturnPart():
                lines.append(_ends(f"[result of {part.tool_name}] {part.content}", tool_room))
    return "\n".join(lines)
