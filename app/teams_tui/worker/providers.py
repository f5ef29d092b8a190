"""From an endpoint to the model library's object for it. Each SDK is imported only when it is used."""

import gc
import threading
from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import Any, cast

from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers import Provider
from pydantic_ai.settings import ModelSettings

from teams_tui.schema.endpoint import LIBRARY, Api, ModelEndpoint
from teams_tui.schema.model_choice import Level
from teams_tui.worker import library
from teams_tui.worker.network import client_for
from teams_tui.worker.quirks import Quirk

# OpenRouter sets credit aside for the most that a model can write, unless it is given less.
_OPENROUTER_OUTPUT_TOKENS = 32_000
_CHAT = "teams_tui.worker.chat_streams"
_PARTS = {
    "anthropic": ("pydantic_ai.models.anthropic", "AnthropicModel", "anthropic", "AnthropicProvider"),
    "google": ("pydantic_ai.models.google", "GoogleModel", "google", "GoogleProvider"),
    "openai-responses": ("pydantic_ai.models.openai", "OpenAIResponsesModel", "openai", "OpenAIProvider"),
    "openai-chat": (_CHAT, "Chat", "openai", "OpenAIProvider"),
    "ollama": (_CHAT, "Ollama", "ollama", "OllamaProvider"),
    "openrouter": ("teams_tui.worker.openrouter", "OpenRouter", "openrouter", "OpenRouterProvider"),
}
"""For each API, the module and class of its model, and those of its provider."""
_CHAT_APIS = ("openai-chat", "ollama", "openrouter")
_OWN_MODELS = ("azure", "azure-responses", "litellm", "vllm")
"""The library's providers whose models have whatever name the user gave them."""

loaded: dict[str, tuple[Any, Any]] = {}
_loading = threading.Lock()


def load(api: str) -> tuple[Any, Any]:
    """The classes of its model and its provider. The first call blocks for a good part of a second."""
    with _loading:
        if api not in loaded:
            models, model, providers, provider = _PARTS[api]
            gc.disable()
            loaded[api] = (
                getattr(import_module(models), model),
                getattr(import_module(f"pydantic_ai.providers.{providers}"), provider),
            )
            gc.freeze()
            gc.enable()
        return loaded[api]


@cache
def _provider(api: Api, url: str, key: str, stall_seconds: float) -> Provider[Any]:
    """The core retries, so that it can share the back-off and show it. Google's SDK is told so with each request."""
    kind, http = load(api)[1], client_for(url, stall_seconds)
    if api in _CHAT_APIS:
        from teams_tui.worker.chat_client import ChatClient

        provider = kind(openai_client=ChatClient(api_key=key, base_url=url, http_client=http))
    else:
        provider = kind(api_key=key, base_url=url, http_client=http)
    if api != "google":
        provider.client.max_retries = 0
    return cast(Provider[Any], provider)


def speaks_chat(endpoint: ModelEndpoint) -> bool:
    return library.look_up(endpoint).speaks_chat if endpoint.api == LIBRARY else endpoint.api in _CHAT_APIS


def _would_drop_effort(endpoint: ModelEndpoint, provider: Provider[Any]) -> bool:
    """Whether the library would leave it out where the server may well take it. One that does not will say so."""
    known = provider.model_profile(endpoint.name) or {}
    if endpoint.provider == "cerebras":
        return "openai_reasoning_efforts" not in known
    is_named_by_user = endpoint.api in ("openai-chat", "ollama") or endpoint.provider in _OWN_MODELS
    return is_named_by_user and not known.get("supports_thinking")


def model_for(
    endpoint: ModelEndpoint,
    stall_seconds: float,
    quirks: Collection[Quirk] = (),
    *,
    fits_tools: bool = True,
    effort: Level | None = None,
) -> Model:
    """Without `fits_tools`, it takes tools' schemas as they are."""
    api = endpoint.api
    settings: dict[str, Any] = {"extra_headers": dict(endpoint.headers)}
    profile: dict[str, Any] = {} if fits_tools else {"json_schema_transformer": None}
    if api == LIBRARY:
        kind, provider, _ = library.look_up(endpoint)
        settings = {"timeout": stall_seconds, "max_retries": 0, "cache": True, "openai_store": False}
        if speaks_chat(endpoint):
            del settings["openai_store"]
    else:
        kind, provider = load(api)[0], _provider(api, endpoint.base_url, endpoint.key or "none", stall_seconds)
    if effort and Quirk.NO_EFFORT not in quirks:
        settings["thinking"] = effort
        if _would_drop_effort(endpoint, provider):
            settings["openai_reasoning_effort"] = effort
    if api == "google":
        settings["max_retries"] = 0
    if api in ("anthropic", "openrouter"):
        settings["cache"] = True
    if api in ("anthropic", "google"):
        settings["thinking_summary"] = True
    if api == "openai-responses":
        settings["openai_store"] = False
    if api == "openrouter" and Quirk.NO_OUTPUT_CAP not in quirks:
        settings["max_tokens"] = _OPENROUTER_OUTPUT_TOKENS
    if speaks_chat(endpoint):
        profile["openai_chat_streaming_repeats_usage_totals"] = True
    if Quirk.SHORT_CALL_IDS in quirks:
        profile["tool_call_id_length"] = 9
    if Quirk.CHAT_ONLY in quirks:
        profile["openai_chat_function_tools_require_reasoning_off"] = False
    model = kind(
        endpoint.name, provider=provider, profile=cast(ModelProfile, profile), settings=cast(ModelSettings, settings)
    )
    return cast(Model, model)
