"""Ask a provider which models it has. Imported only when one is asked, as the HTTP client is slow to load."""

import json
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.parse import quote

from teams_tui.schema.endpoint import ModelEndpoint, remote_host
from teams_tui.schema.limits import MB

_TIMEOUT_S = 2.0


def listed_models(endpoint: ModelEndpoint) -> list[str] | None:
    """The models of an OpenAI-compatible server, or None if it does not say."""
    match _get(f"{endpoint.base_url}/models", {"Authorization": f"Bearer {endpoint.key}"}):
        case 200, {"data": list(models)}:
            return [model["id"] for model in models if isinstance(model, dict) and isinstance(model.get("id"), str)]
        case 200, {"object": "list", "data": None}:
            return []
    return None


def denies_model(endpoint: ModelEndpoint) -> bool:
    """Whether the provider itself, and not some proxy on the way, answers that there is no such model."""
    base, name = endpoint.base_url, quote(endpoint.name.removeprefix("models/"), safe=":")
    match endpoint.api:
        case "anthropic":
            answer = _get(f"{base}/v1/models/{name}", {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"})
        case "google":
            answer = _get(f"{base}/v1beta/models/{name}", {"x-goog-api-key": endpoint.key})
        case "openai-responses":
            answer = _get(f"{base}/models/{name}", {"Authorization": f"Bearer {endpoint.key}"})
        case _:
            # OpenRouter also takes routers, presets and variants that no listing holds, so absence proves nothing.
            return False
    match answer:
        case 404, {"error": {"type": "not_found_error"} | {"code": "model_not_found"} | {"status": "NOT_FOUND"}}:
            return True
    return False


def _get(url: str, headers: dict[str, str]) -> tuple[int, Any] | None:
    # Built by hand so that it follows no redirect, which would carry the key to another host.
    opener = urllib.request.OpenerDirector()
    for handler in (urllib.request.HTTPHandler, urllib.request.HTTPSHandler, urllib.request.UnknownHandler):
        opener.add_handler(handler())
    try:
        if remote_host(url):
            opener.add_handler(urllib.request.ProxyHandler())
        with opener.open(urllib.request.Request(url, headers=headers), timeout=_TIMEOUT_S) as response:
            return response.status, json.loads(response.read(8 * MB))
    except (OSError, HTTPException, ValueError):
        return None
