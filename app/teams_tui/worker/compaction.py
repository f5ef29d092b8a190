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
from pydantic_ai.models import Model, ModelRequestParameters

from teams_tui.schema.limits import cut
from teams_tui.schema.usage import Usage

from .conversation import CHARACTERS_PER_TOKEN, Conversation
from .request import overflowed, request, usage_of

_FULL = 0.8
_TRIES = 4
_TOOL_BYTES = 2_000
_INSTRUCTIONS = """\
Below is an agent's conversation, which has grown too long. Write the notes that the agent needs to carry on without \
it: what it has learned and decided, which files it changed, what it promised to whom, what failed, and what is left \
to do. Keep names, paths and numbers exact. Write only the notes."""


def is_due(conversation: Conversation, window: int | None) -> bool:
    return window is not None and conversation.tokens > window * _FULL and can_help(conversation)


def can_help(conversation: Conversation) -> bool:
    return len(conversation.messages) > 1


async def summarize(conversation: Conversation, model: Model, window: int | None) -> tuple[str, Usage] | Exception:
    """The notes, followed by whatever the model has not yet answered."""
    *earlier, latest = conversation.messages
    transcript = "\n\n".join(map(_render, earlier))
    room = min(len(transcript), window * CHARACTERS_PER_TOKEN // 2 if window else len(transcript))
    parameters = ModelRequestParameters(instruction_parts=[InstructionPart(_INSTRUCTIONS)])
    for _ in range(_TRIES):
        outcome = await request(model, [ModelRequest.user_text_prompt(_ends(transcript, room))], parameters)
        if not (isinstance(outcome, Exception) and overflowed(outcome)):
            break
        room //= 2
    if isinstance(outcome, Exception):
        return outcome
    notes = (outcome.text or "").strip() or _ends(transcript, room // 4)
    usage = usage_of(outcome, room // CHARACTERS_PER_TOKEN)
    return f"{notes}\n\n=== NEW SINCE THEN ===\n{_render(latest)}", usage


def _ends(text: str, room: int) -> str:
    """The start holds the goal and earlier notes, and the end the present."""
    return text if len(text) <= room else f"{text[: room // 4]}\n[…]\n{text[len(text) - room * 3 // 4 :]}"


def _render(message: ModelRequest | ModelResponse) -> str:
    lines = []
    for part in message.parts:
        match part:
            case UserPromptPart():
                lines.append(f"[prompt] {part.content}")
            case TextPart():
                lines.append(f"[agent] {part.content}")
            case ToolCallPart():
                lines.append(cut(f"[call] {part.tool_name} {part.args}", _TOOL_BYTES))
            case ToolReturnPart():
                lines.append(cut(f"[result of {part.tool_name}] {part.content}", _TOOL_BYTES))
    return "\n".join(lines)
