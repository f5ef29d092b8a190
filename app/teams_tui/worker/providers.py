"""From an endpoint to the model library's object for it. Each SDK is imported only when it is used."""

import ssl
from contextlib import suppress
from dataclasses import replace
from functools import cache

import httpx2
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from teams_tui.schema.endpoint import ModelEndpoint, remote_host
from teams_tui.schema.tools.base import ToolSpec

_CONNECT_SECONDS = 20
_FITTED: dict[object, ToolDefinition] = {}


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def connect(endpoint: ModelEndpoint, stall_seconds: float) -> tuple[Model, httpx2.AsyncClient]:
    timeout = httpx2.Timeout(stall_seconds, connect=_CONNECT_SECONDS)
    # A proxy could not reach a server on this machine, and should not see what is sent to one.
    client = httpx2.AsyncClient(verify=_trust(), timeout=timeout, trust_env=bool(remote_host(endpoint.base_url)))
    # The core retries, so that it can share the back-off and show it.
    settings = ModelSettings(max_retries=0)
    if endpoint.api in ("anthropic", "openrouter"):
        settings["cache"] = True
    if endpoint.api in ("anthropic", "google"):
        settings["thinking_summary"] = True
    model = _model(endpoint, client, settings)
    _fit_each_tool_once(model)
    return model, client


def stand_in(kind: str, url: str) -> ModelEndpoint:
    """For `kind`, which is an API and a model's name, with no real key."""
    api, _, name = kind.partition(" ")
    return ModelEndpoint.model_validate({"provider": api, "name": name, "api": api, "base_url": url, "key": "none"})


def preload(kind: str) -> None:
    """Import all that connecting takes. Whatever is wrong with `kind`, the child that uses it will say."""
    with suppress(Exception):
        connect(stand_in(kind, "http://127.0.0.1"), 1)


def _fit_each_tool_once(model: Model) -> None:
    """The library rewrites every tool's schema for the provider on every request, a sixth of a request's cost."""
    customize, dialect = model.customize_request_parameters, model.profile.get("json_schema_transformer")

    def fitted(tool: ToolDefinition) -> ToolDefinition:
        if (key := (dialect, tool.name, tool.description)) not in _FITTED:
            (_FITTED[key],) = customize(ModelRequestParameters(function_tools=[tool])).function_tools
        return _FITTED[key]

    def customize_once(model_request_parameters: ModelRequestParameters) -> ModelRequestParameters:
        rest = customize(replace(model_request_parameters, function_tools=[]))
        return replace(rest, function_tools=list(map(fitted, model_request_parameters.function_tools)))

    model.customize_request_parameters = customize_once  # type: ignore[method-assign]


def definition(spec: ToolSpec) -> ToolDefinition:
    # Strict mode would have the model spell out every optional argument.
    return ToolDefinition(
        name=spec.name, description=spec.description, parameters_json_schema=spec.parameters, strict=False
    )


def _model(endpoint: ModelEndpoint, client: httpx2.AsyncClient, settings: ModelSettings) -> Model:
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
