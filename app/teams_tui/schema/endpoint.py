"""Where a model is served."""

from typing import Literal

from pydantic import Field

from teams_tui.schema.base import Model

Api = Literal["anthropic", "openai-responses", "openai-chat", "google", "openrouter", "ollama"]


class Endpoint(Model):
    """Holds a key, so it goes to the child that uses it and never into an event."""

    provider: str
    name: str
    api: Api
    base_url: str
    key: str = Field(repr=False)
    context_window: int | None = None
