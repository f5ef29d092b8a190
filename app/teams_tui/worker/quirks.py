"""What some servers insist on. Each is learned from a refusal, so that all others see the history as it is."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from enum import Enum

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    UserPromptPart,
)
from pydantic_ai.models import Model


class Quirk(Enum):
    """With the refusal that shows it."""

    ROLES_ALTERNATE = r"role '?user'? after role '?tool|roles must alternate"
    SHORT_CALL_IDS = r"tool call ids? .{0,200}length (of )?9"
    NO_NULL_CONTENT = r"invalid message content type: <nil>"
    REASONING_GOES_BACK = r"reasoning_content.{0,60}(passed back|missing)|missing.{0,20}reasoning_content"
    NO_EFFORT = (
        r"reasoning.effort|not support (thinking|the effort)|thinking\b.{0,20} not (supported|enabled)"
        r"|invalid think value"
    )
    NO_OUTPUT_CAP = r"max_(completion_)?tokens|requested \d+ output tokens|\d+ in the (output|completion)"
    CHAT_ONLY = r"^40[45]\b"


def shown_by(refusal: str, possible: Collection[Quirk]) -> Quirk | None:
    return next((quirk for quirk in possible if re.search(quirk.value, refusal, re.IGNORECASE)), None)


def adapted(history: Sequence[ModelMessage], model: Model, quirks: Collection[Quirk]) -> Sequence[ModelMessage]:
    if Quirk.SHORT_CALL_IDS in quirks:
        history = model.prepare_messages(list(history))
    if Quirk.ROLES_ALTERNATE in quirks:
        history = [part for message in history for part in _alternating(message)]
    if Quirk.NO_NULL_CONTENT in quirks or Quirk.REASONING_GOES_BACK in quirks:
        history = [_filled(each, quirks) if isinstance(each, ModelResponse) else each for each in history]
    return history


def _alternating(message: ModelMessage) -> Iterator[ModelMessage]:
    """Only the model may speak after a tool, and the user only once."""
    if isinstance(message, ModelResponse):
        yield message
        return
    results = [part for part in message.parts if not isinstance(part, UserPromptPart)]
    contents = [part.content for part in message.parts if isinstance(part, UserPromptPart)]
    prompts = [item for content in contents for item in ([content] if isinstance(content, str) else content)]
    if results:
        yield ModelRequest(results)
    if results and prompts:
        yield ModelResponse([TextPart("Noted.")])
    if prompts:
        text = "\n\n".join(item for item in prompts if isinstance(item, str))
        images = [item for item in prompts if not isinstance(item, str)]
        yield ModelRequest([UserPromptPart([text, *images] if images else text)])


def _filled(response: ModelResponse, quirks: Collection[Quirk]) -> ModelResponse:
    missing: list[ModelResponsePart] = []
    if Quirk.REASONING_GOES_BACK in quirks and not any(
        isinstance(part, ThinkingPart) and part.id == "reasoning_content" for part in response.parts
    ):
        missing.append(ThinkingPart("", id="reasoning_content", provider_name=response.provider_name or "openai"))
    if Quirk.NO_NULL_CONTENT in quirks and response.text is None:
        missing.append(TextPart(""))
    return replace(response, parts=[*missing, *response.parts])
