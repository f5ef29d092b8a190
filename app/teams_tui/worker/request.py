"""One streamed model request: its text as it comes, its cost, and what its failure means."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Literal

import anyio
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.usage import RequestUsage

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.limits import KIB
from teams_tui.schema.truncation import cut
from teams_tui.schema.usage import Usage
from teams_tui.worker import protocol
from teams_tui.worker.conversation import CHARACTERS_PER_TOKEN

_FLUSH_SECONDS = 0.04
_METER_SECONDS = 0.25
_UNPRICED: set[str | None] = set()
"""Finding that a model has no price means searching the whole table."""
_PASSING = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    exceptions.ModelRequestTimeout,
    exceptions.ModelEmptyResponseError,
)


Meter = Callable[[ModelResponse], Awaitable[None]]
"""Is given, now and then, as much of a response as has come."""


class _Merger:
    """Sends the first text at once, and the rest in batches, also when the stream pauses."""

    def __init__(self, tell: Callable[[FrozenModel], Awaitable[None]]) -> None:
        self._tell = tell
        self._pieces: list[tuple[Literal["text", "thinking"], str]] = []
        self._arrived = anyio.Event()

    def add(self, kind: Literal["text", "thinking"], text: str) -> None:
        if self._pieces and self._pieces[-1][0] == kind:
            text = self._pieces.pop()[1] + text
        self._pieces.append((kind, text))
        self._arrived.set()

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            pieces, self._pieces, self._arrived = self._pieces, [], anyio.Event()
            for kind, text in pieces:
                await self._tell(protocol.Stream(kind=kind, text=_sound(text)))
            await anyio.sleep(_FLUSH_SECONDS)


async def request(
    model: Model,
    history: Sequence[ModelMessage],
    parameters: ModelRequestParameters,
    tell: Callable[[FrozenModel], Awaitable[None]] | None = None,
    broken: list[ModelResponse] | None = None,
    meter: Meter | None = None,
) -> ModelResponse | Exception:
    """The whole response, or why there is none. If it fails or is cancelled midway, `broken` gets what had come."""
    outcome: ModelResponse | Exception
    merger = _Merger(tell) if tell else None
    stream = None

    async def measure(meter: Meter) -> None:
        while True:
            await anyio.sleep(_METER_SECONDS)
            await meter(stream.get() if stream else unanswered(model))

    async with anyio.create_task_group() as tasks:
        if meter:
            tasks.start_soon(measure, meter)
        if merger:
            tasks.start_soon(merger.run)
        try:
            async with model_request_stream(model, history, model_request_parameters=parameters) as stream:
                try:
                    async for event in stream:
                        if merger:
                            _show(event, merger)
                    outcome = _checked(stream.get(), model)
                except BaseException:
                    if broken is not None and (partial := stream.get()).parts:
                        broken.append(partial)
                    raise
        except Exception as error:
            outcome = error
        tasks.cancel_scope.cancel()
    return outcome


def unanswered(model: Model) -> ModelResponse:
    return ModelResponse([], model_name=model.model_name, provider_name=model.system, state="incomplete")


def _show(event: object, merger: _Merger) -> None:
    match event:
        case messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text)) if text:
            merger.add("text", text)
        case messages.PartDeltaEvent(delta=messages.ThinkingPartDelta(content_delta=text)) if text:
            merger.add("thinking", text)
        case messages.PartStartEvent(part=messages.TextPart(content=text)) if text:
            merger.add("text", text)
        case messages.PartStartEvent(part=messages.ThinkingPart(content=text)) if text:
            merger.add("thinking", text)


def _checked(response: ModelResponse, model: Model) -> ModelResponse:
    # A few servers never give a finish reason, but a stream with neither that nor usage just stopped.
    unsigned = "finish_reason" not in (response.provider_details or {}) and response.usage.unmeasured_requests
    if response.state == "incomplete" or unsigned:
        raise exceptions.ModelConnectionError(model.model_name, "the stream ended before the reply did")
    # Anthropic refuses a history that holds a blank text block, though its models write them.
    response.parts = [part for part in response.parts if not _is_blank(part)]
    seen: set[str] = set()
    for part in response.parts:
        if isinstance(part, messages.TextPart | messages.ThinkingPart):
            part.content = _sound(part.content)
        elif isinstance(part, messages.ToolCallPart):
            part.args = _sound(part.args) if isinstance(part.args, str) else part.args
            # Results are matched to calls by id, and weak models repeat ids.
            while part.tool_call_id in seen:
                part.tool_call_id += "x"
            seen.add(part.tool_call_id)
    return response


def _is_blank(part: messages.ModelResponsePart) -> bool:
    return isinstance(part, messages.TextPart) and not (part.content.strip() or part.id or part.provider_details)


def _sound(text: str) -> str:
    """Join the halves of a character that a stream split, and replace any that stay alone."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def flaw(response: ModelResponse) -> str | None:
    """Why a response that arrived whole is still no answer."""
    match response.finish_reason:
        case "length":
            return "the reply was cut off at the model's length limit"
        case "content_filter":
            return "the provider's content filter stopped the reply"
        case "error":
            return f"the provider ended the reply with an error: {response.provider_details}"
    return None


def usage_of(response: ModelResponse, prompt_tokens: int) -> Usage:
    """`prompt_tokens` is a guess, for broken replies and servers that report nothing: no request may count as free."""
    used, dollars = response.usage, 0.0
    if not used.total_tokens or response.state != "complete":
        written = f"{response.thinking or ''}{response.text or ''}{[call.args for call in response.tool_calls]}"
        used = RequestUsage(
            input_tokens=used.input_tokens or prompt_tokens,
            cache_read_tokens=used.cache_read_tokens,
            cache_write_tokens=used.cache_write_tokens,
            output_tokens=max(used.output_tokens, 1 + len(written) // CHARACTERS_PER_TOKEN),
        )
        response = replace(response, usage=used)
    if used.cost is not None:
        dollars = float(used.cost)
    elif response.model_name not in _UNPRICED:
        try:
            dollars = float(response.cost().total_price)
        except LookupError:
            _UNPRICED.add(response.model_name)
        except ValueError:
            pass
    return Usage(
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cache_read_tokens=used.cache_read_tokens,
        cache_write_tokens=used.cache_write_tokens,
        requests=1,
        dollars=dollars,
        unpriced_tokens=0 if dollars else used.total_tokens,
    )


def forget_prices() -> None:
    """What was found at one address says nothing of another."""
    _UNPRICED.clear()


def is_transient(error: Exception) -> bool:
    """Whether the same request could succeed later."""
    return isinstance(error, _PASSING)


def overflowed(error: Exception) -> bool:
    return isinstance(error, exceptions.ModelContextWindowExceededError)


def cause(error: Exception, provider: str) -> str:
    """The failure in the provider's own words."""
    words = getattr(error, "body", None)
    while isinstance(words, dict) and (inner := words.get("message") or words.get("error")):
        words = inner
    if isinstance(error, exceptions.ModelHTTPError):
        return cut(f"{provider} answered HTTP {error.status_code}: {words or 'no reason given'}", 2 * KIB)
    root: BaseException = error
    while root.__cause__:
        root = root.__cause__
    detail = "" if root is error else f" ({str(root) or type(root).__name__})"
    return cut(f"{provider}: {words or str(error) or type(error).__name__}{detail}", 2 * KIB)
