"""Where a model is served."""

import re
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field

from teams_tui.schema.base import FrozenModel

Api = Literal["anthropic", "openai-responses", "openai-chat", "google", "openrouter", "ollama"]


class ModelEndpoint(FrozenModel):
    """Holds a key, so it goes to the child that uses it and never into an event."""

    provider: str
    name: str
    api: Api
    base_url: str
    key: str = Field(repr=False)
    context_window: int | None = None


def remote_host(url: str) -> str | None:
    """The host of `url`, unless it is this machine."""
    host = urlsplit(url).hostname or ""
    return None if re.fullmatch(r"localhost|127\.[\d.]+|0\.0\.0\.0|::1", host) else host
