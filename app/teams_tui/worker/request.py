"""One streamed model request: its text as it comes, and its cost."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import anyio
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.usage import RequestUsage

from teams_tui.schema.base import FrozenModel
from teams_tui.schema.usage import Usage
from teams_tui.worker import protocol
from teams_tui.worker.connection import Connection
from teams_tui.worker.conversation import CHARACTERS_PER_TOKEN
from teams_tui.worker.failures import Failure
from teams_tui.worker.quirks import adapted
from teams_tui.worker.replies import mend, sound

_FLUSH_SECONDS = 0.04
_METER_SECONDS = 0.25
_UNPRICED: set[tuple[str | None, str | None]] = set()
"""Finding that a model has no price means searching the whole table."""
# A stream may rightly send only signs of life for longer than it may be silent, but not for ever.
_STALLS_WITHOUT_OUTPUT = 3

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
                await self._tell(protocol.Stream(kind=kind, text=sound(text)))
            await anyio.sleep(_FLUSH_SECONDS)


async def request(
    connection: Connection,
    history: Sequence[ModelMessage],
    parameters: ModelRequestParameters,
    tell: Callable[[FrozenModel], Awaitable[None]] | None = None,
    broken: list[ModelResponse] | None = None,
    meter: Meter | None = None,
) -> ModelResponse | Failure:
    """The whole response, or why there is none. If it fails or is cancelled midway, `broken` gets what had come."""
    outcome: ModelResponse | Failure | None = None
    merger = _Merger(tell) if tell else None
    stream: StreamedResponse | None = None

    async def measure(meter: Meter) -> None:
        while True:
            await anyio.sleep(_METER_SECONDS)
            await meter(stream.get() if stream else unanswered(connection.model))

    async with anyio.create_task_group() as tasks:
        if meter:
            tasks.start_soon(measure, meter)
        if merger:
            tasks.start_soon(merger.run)
        while not outcome:
            model, quirks = connection.model, frozenset(connection.quirks)
            try:
                with _expecting_output(connection) as on_output:
                    sent = adapted(history, model, quirks)
                    async with model_request_stream(model, sent, model_request_parameters=parameters) as stream:
                        outcome = await _read(stream, on_output, merger, [] if broken is None else broken)
                        mend(outcome, is_chat=connection.is_chat)
            except Exception as error:
                failure = Failure(error, connection.endpoint)
                outcome = None if not stream and connection.learn_from(failure.refusal, quirks) else failure
        tasks.cancel_scope.cancel()
    assert outcome
    return outcome


@contextmanager
def _expecting_output(connection: Connection) -> Iterator[Callable[[], None]]:
    seconds = _STALLS_WITHOUT_OUTPUT * connection.stall_seconds

    def on_output() -> None:
        # Moving a deadline costs a timer, which a fast stream would pay for each piece.
        if (deadline := anyio.current_time() + seconds) > scope.deadline + 1:
            scope.deadline = deadline

    with anyio.move_on_after(seconds) as scope:
        yield on_output
    if scope.cancelled_caught:
        raise exceptions.ModelConnectionError(connection.endpoint.name, f"the model wrote nothing for {seconds:g} s")


async def _read(
    stream: StreamedResponse, on_output: Callable[[], None], merger: _Merger | None, broken: list[ModelResponse]
) -> ModelResponse:
    try:
        async for event in stream:
            on_output()
            if merger:
                _show(event, merger)
        response = stream.get()
        # A few servers never give a finish reason, but a stream with neither that nor usage just stopped.
        unsigned = "finish_reason" not in (response.provider_details or {}) and response.usage.unmeasured_requests
        if response.state == "incomplete" or unsigned:
            raise exceptions.ModelConnectionError(stream.model_name, "the stream ended before the reply did")
    except BaseException:
        if (partial := stream.get()).parts:
            broken.append(partial)
        raise
    return response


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
    elif (model := (response.provider_url, response.model_name)) not in _UNPRICED:
        try:
            dollars = float(response.cost().total_price)
        except LookupError:
            _UNPRICED.add(model)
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
