"""The providers that the model library finds by itself, from their names and their usual variables."""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from pydantic_ai import exceptions
from pydantic_ai.models import infer_model
from pydantic_ai.providers import Provider, infer_provider

from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.errors import UserError

_environment = threading.Lock()


class Found(NamedTuple):
    model_class: Any
    provider: Provider[Any]
    speaks_chat: bool


@cache
def look_up(endpoint: ModelEndpoint) -> Found:
    """The first call blocks, for imports and maybe for a cloud's credentials."""
    try:
        with _having(endpoint.variables):
            provider, model_class = _infer(endpoint)
    except (exceptions.UserError, ImportError, ValueError) as error:
        raise UserError(f"{endpoint.provider}: {error}") from None
    finally:
        gc.enable()
    openai = sys.modules.get("pydantic_ai.models.openai")
    if not openai or not issubclass(model_class, openai.OpenAIChatModel):
        return Found(model_class, provider, False)
    from teams_tui.worker.chat_streams import Chat

    return Found(Chat if model_class is openai.OpenAIChatModel else model_class, provider, True)


def _infer(endpoint: ModelEndpoint) -> tuple[Provider[Any], Any]:
    if endpoint.provider == "google-cloud" and endpoint.name.startswith("claude"):
        # The library's lookup knows only Google's own models there.
        from anthropic import AsyncAnthropicVertex, not_given
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        region = os.environ.get("CLOUD_ML_REGION") or os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
        project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")
        client = AsyncAnthropicVertex(region=region, project_id=project or not_given)
        return AnthropicProvider(anthropic_client=client), AnthropicModel
    provider = infer_provider(endpoint.provider)
    return provider, type(infer_model(f"{endpoint.provider}:{endpoint.name}", lambda _: provider))


@contextmanager
def _having(variables: tuple[tuple[str, str], ...]) -> Iterator[None]:
    """This process has no keys in its environment, except one provider's while that is being made."""
    with _environment:
        added = {name: value for name, value in variables if name not in os.environ}
        os.environ.update(added)
        try:
            yield
        finally:
            for name in added:
                del os.environ[name]
