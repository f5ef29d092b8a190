"""From an endpoint to the model library's object for it. Each SDK is imported only when it is used."""

import ssl
from functools import cache

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from teams_tui.schema.endpoint import Endpoint

_CONNECT_SECONDS = 20


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def connect(endpoint: Endpoint, stall_seconds: float) -> tuple[Model, httpx2.AsyncClient]:
    timeout = httpx2.Timeout(stall_seconds, connect=_CONNECT_SECONDS)
    # A proxy could not reach a server on this machine, and should not see what is sent to one.
    is_local = httpx2.URL(endpoint.base_url).host in ("localhost", "127.0.0.1", "::1")
    client = httpx2.AsyncClient(verify=_trust(), timeout=timeout, trust_env=not is_local)
    # The core retries, so that it can share the back-off and show it.
    settings = ModelSettings(max_retries=0)
    if endpoint.api in ("anthropic", "openrouter"):
        settings["cache"] = True
    if endpoint.api in ("anthropic", "google"):
        settings["thinking_summary"] = True
    return _model(endpoint, client, settings), client


def _model(endpoint: Endpoint, client: httpx2.AsyncClient, settings: ModelSettings) -> Model:
    name, url, key = endpoint.name, endpoint.base_url, endpoint.key or "none"
    match endpoint.api:
        case "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = AnthropicProvider(api_key=key, base_url=url, http_client=client)
            return AnthropicModel(name, provider=anthropic, settings=settings)
        case "google":
            from pydantic_ai.models.google import GoogleModel
            from pydantic_ai.providers.google import GoogleProvider

            google = GoogleProvider(api_key=key, base_url=url, http_client=client)
            return GoogleModel(name, provider=google, settings=settings)
        case "openrouter":
            from pydantic_ai.models.openrouter import OpenRouterModel
            from pydantic_ai.providers.openrouter import OpenRouterProvider

            openrouter = OpenRouterProvider(api_key=key, base_url=url, http_client=client)
            return OpenRouterModel(name, provider=openrouter, settings=settings)
        case "ollama":
            from pydantic_ai.models.ollama import OllamaModel
            from pydantic_ai.providers.ollama import OllamaProvider

            ollama = OllamaProvider(api_key=key, base_url=url, http_client=client)
            return OllamaModel(name, provider=ollama, settings=settings)
        case "openai-chat" | "openai-responses":
            from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
            from pydantic_ai.providers.openai import OpenAIProvider

            openai = OpenAIProvider(api_key=key, base_url=url, http_client=client)
            if endpoint.api == "openai-chat":
                return OpenAIChatModel(name, provider=openai, settings=settings)
            return OpenAIResponsesModel(name, provider=openai, settings=settings)
