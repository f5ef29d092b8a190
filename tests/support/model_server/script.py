"""What a script is given and what it answers, the same for every protocol."""

import json
import threading
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string are sent as they are, so they may be broken JSON."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str | None = None

    @property
    def raw(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[Call, ...] = ()


@dataclass(eq=False)
class Request:
    api: str
    model: str
    headers: dict[str, str] = field(repr=False)  # names are in lower case
    body: dict = field(repr=False)
    system: str = field(repr=False)
    tools: list[str]
    messages: list[Message]
    at: float
    finished_at: float | None = None

    @property
    def text(self):
        """The system prompt, every message and every call."""
        parts = [self.system]
        for message in self.messages:
            parts += [message.text, *(f"{made.name} {made.raw}" for made in message.calls)]
        return "\n".join(part for part in parts if part)

    @property
    def prompt(self):
        """The first user message."""
        return next((message.text for message in self.messages if message.role == "user"), "")

    @property
    def last(self):
        """All user and tool text since the last assistant message."""
        return "\n".join(message.text for message in self._unanswered)

    @property
    def results(self):
        """The text of each tool result since the last assistant message."""
        return [message.text for message in self._unanswered if message.role == "tool"]

    @property
    def step(self):
        """How many times the model has answered in this conversation."""
        return sum(message.role == "assistant" for message in self.messages)

    @property
    def _unanswered(self):
        answers = [index for index, message in enumerate(self.messages) if message.role == "assistant"]
        return self.messages[max(answers, default=-1) + 1 :]


@dataclass(frozen=True)
class Reply:
    """Streamed in this order: thinking, text, the pause of `hold`, calls, the ending."""

    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    input_tokens: int | None = 10  # None in either: no usage is sent
    output_tokens: int | None = 5
    finish: Literal["stop", "length"] = "stop"
    chunks: int = 1  # pieces of text
    delay: float = 0.0  # seconds between them
    status: int = 200  # any other sends the provider's error body
    error: str = ""
    error_code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    drop_after: int | None = None  # break the connection after this many pieces, or all if there are fewer
    hold: threading.Event | None = None  # after the text, wait for this or for the server to close
    body: object = None  # JSON to send as it is, with `status`
    events: Iterable[dict | str] | None = None  # a stream to send as it is: each one's data, or a whole line

    @property
    def has_usage(self):
        return self.input_tokens is not None and self.output_tokens is not None

    @property
    def pieces(self):
        return split(self.text, self.chunks)


def call(name, /, **arguments):
    """A reply that is one tool call."""
    return Reply(calls=(Call(name, arguments),))


def split(text, count):
    """`text` in `count` pieces of near-equal length, or fewer if it is too short."""
    cuts = [len(text) * index // count for index in range(count + 1)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]
