"""Where a model is served."""

import re
from typing import Final, Literal
from urllib.parse import urlsplit

from pydantic import Field

from teams_tui.schema.base import FrozenModel

Api = Literal["anthropic", "openai-responses", "openai-chat", "google", "openrouter", "ollama"]
LIBRARY: Final = "library"
"""In place of an API: the model library knows the provider's address and format."""
_NEARBY = r"(10|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+|[\w-]+|.+\.(local|localhost|internal|lan)"


class ModelEndpoint(FrozenModel):
    """Holds a key, so it goes to the child that uses it and never into an event."""

    provider: str
    name: str
    api: Api | Literal["library"]
    base_url: str
    key: str = Field(repr=False)
    headers: tuple[tuple[str, str], ...] = Field(default=(), repr=False)
    variables: tuple[tuple[str, str], ...] = Field(default=(), repr=False)
    """The provider's own, for the library."""
    context_window: int | None = None


def remote_host(url: str) -> str | None:
    """The host of `url`, unless it is this machine."""
    host = urlsplit(url).hostname or ""
    return None if re.fullmatch(r"localhost|127\.[\d.]+|0\.0\.0\.0|::1", host) else host


def usual_stall_seconds(endpoint: ModelEndpoint | None) -> float:
    """A server nearby is silent while a request is in its queue, and some while they write a whole call."""
    is_nearby = endpoint and endpoint.base_url and re.fullmatch(_NEARBY, remote_host(endpoint.base_url) or "localhost")
    return 3600 if is_nearby else 300
