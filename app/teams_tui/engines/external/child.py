"""The course of a turn, as it is for every outside program."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import anyio

from teams_tui.engines.base import EngineHost
from teams_tui.engines.external.process import Json, Process
from teams_tui.engines.external.resuming import Resumption
from teams_tui.engines.external.tool_bridge import ToolBridge
from teams_tui.schema.agent_spec import AgentSpec
from teams_tui.schema.errors import UserError, root_cause
from teams_tui.schema.events.entries import Call, Responded
from teams_tui.schema.images import UNSEEN, Image, refusal_notice
from teams_tui.schema.outages import QuotaSpent, outage_in
from teams_tui.schema.usage import Usage
from teams_tui.workspace.secrets import mask

CUT_OFF = "the reply was cut off at the model's output limit"
PROMPT_NOTE = (
    "That holds whatever is said elsewhere. The names of your tools may have a prefix that is left out here. "
    "Where earlier guidance names a tool that you do not have, use the nearest one that you do."
)
"""For a program that has a system prompt of its own."""
_START_SECONDS = 180
_GO_ON = "Go on."
_ABOUT_IMAGES = re.compile(r"image|\bvision|multi-?modal", re.IGNORECASE)


class PromptResult(NamedTuple):
    """How a prompt came out."""

    usage: Usage | None = None
    """What has not been recorded yet."""
    error: str | None = None
    cancelled: bool = False


class ExternalChild(ABC):
    def __init__(
        self, spec: AgentSpec, host: EngineHost, process: Process, bridge: ToolBridge, resumption: Resumption
    ) -> None:
        self.spec = spec
        self.host = host
        self.process = process
        self.bridge = bridge
        self.resumption = resumption
        self.aside = ""
        """Something that the model must be told with its next prompt."""
        self._draft: dict[str, list[str]] = {"text": [], "thinking": []}
        self.can_see = True
        self.spent: QuotaSpent | None = None
        """Set if the program has said in so many words that this is why its last prompt failed."""
        host.started(process.pid)

    @abstractmethod
    async def prompt(self, text: str) -> PromptResult:
        """Returns when the program is idle again."""

    @abstractmethod
    async def cancel(self) -> None:
        """Ask the program to give up the prompt that it is answering."""

    @abstractmethod
    async def steer(self, text: str) -> None:
        """Put `text` into the program's next request."""

    @abstractmethod
    async def start_afresh(self) -> None:
        """Have the program begin a new conversation."""

    @property
    def alive(self) -> bool:
        return self.process.alive

    async def interrupt(self) -> None:
        if self.bridge.open:
            self.bridge.drop()
            await self.cancel()

    async def turn(self, *, resuming: bool) -> None:
        self.aside = self.resumption.catch_up(resuming=resuming) or self.aside
        while (mail := await self.host.next_input()) is not None:
            text, self.aside = "\n\n".join(filter(None, [self.aside, mail])) or _GO_ON, ""
            self.bridge.open = True
            result = await self.prompt(_literal(text))
            # Whatever goes wrong after a call has ended the turn, or after an interrupt, is not the turn's result.
            counts = self.bridge.open and not result.cancelled
            await self.bridge.settle()
            if counts and result.error and self._may_be_for_images(result.error):
                self.record(usage=result.usage)
                await self._go_on_without_images(result.error)
            elif counts and result.error and (outage := self.spent or outage_in(result.error)):
                self.record(usage=result.usage)
                raise outage
            else:
                self.record(usage=result.usage, final=counts, error=result.error if counts else None)

    def _may_be_for_images(self, error: str) -> bool:
        return self.can_see and bool(_ABOUT_IMAGES.search(error)) and self.resumption.has_images()

    async def _go_on_without_images(self, error: str) -> None:
        """The program would send them with every later request, so it is given the record in a new conversation."""
        self.host.notice(refusal_notice(self.spec.agent, self.masked(error)))
        self.can_see = False
        await self.start_afresh()
        self.aside = self.resumption.whole()

    async def between_requests(self) -> bool:
        """For a program that waits for us before each further request. Returns whether it may make it."""
        if self.bridge.open:
            mail = await self.host.next_input()
            if mail:
                await self.steer(_literal(mail))
            self.bridge.open &= mail is not None
        return self.bridge.open

    def on_text(self, kind: Literal["text", "thinking"], text: str) -> None:
        self._draft[kind].append(text)
        self.host.stream(kind, text)

    def discard(self) -> None:
        self._draft = {"text": [], "thinking": []}
        self.host.stream("reset", "")

    def record(self, *calls: Call, usage: Usage | None = None, final: bool = False, error: str | None = None) -> None:
        """Journal what has been heard as one whole message."""
        text, thinking = (self.masked("".join(pieces)) for pieces in self._draft.values())
        self._draft = {"text": [], "thinking": []}
        if text or thinking or calls or usage or final:
            response = Responded(agent=self.spec.agent, text=text, thinking=thinking, calls=calls)
            self.host.respond(response, usage=usage, final=final, error=error and self.masked(error))

    def with_images(self, text: str) -> tuple[str, list[Image]]:
        """A prompt or a tool's result, as this program's model can take it."""
        images = self.host.images_in(text)
        return (text, images) if self.can_see or not images else (f"{text}\n{UNSEEN}", [])

    def masked(self, text: str) -> str:
        # JSON can carry half of a surrogate pair, which cannot be stored.
        return mask(text, self.spec.workspace.secrets).encode(errors="replace").decode()

    @contextmanager
    def starting(self) -> Iterator[None]:
        with anyio.move_on_after(_START_SECONDS) as limit:
            yield
        if limit.cancelled_caught:
            raise self.process.failure(f"was not ready after {_START_SECONDS} s")


def image_block(image: Image) -> Json:
    """MCP, ACP and Pi all write it so."""
    return {"type": "image", "data": base64.b64encode(image.data).decode(), "mimeType": image.media_type}


def _literal(text: str) -> str:
    """The programs take a leading slash for a command of their own."""
    return f"Message: {text}" if text.lstrip().startswith("/") else text


def spent(input: int, output: int, cache_read: int, cache_write: int, dollars: float, requests: int = 1) -> Usage:
    """From counts in which `input` leaves out the cached tokens. No cost means an unknown one."""
    input += cache_read + cache_write
    return Usage(
        input_tokens=input,
        output_tokens=output,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
        requests=requests,
        dollars=dollars,
        unpriced_tokens=0 if dollars else input + output,
    )


@contextmanager
def secrets_masked(spec: AgentSpec) -> Iterator[None]:
    """A failure quotes what the program wrote, which may hold its key."""
    try:
        yield
    except Exception as error:
        if isinstance(cause := root_cause(error), UserError):
            cause.args = (mask(str(cause), spec.workspace.secrets).encode(errors="replace").decode(),)
            raise cause from None
        raise
