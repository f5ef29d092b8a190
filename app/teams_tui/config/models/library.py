"""The model library's other providers, as far as that can be told without the second that it takes to import."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pkgutil import iter_modules

from teams_tui.schema.endpoint import LIBRARY, ModelEndpoint
from teams_tui.schema.errors import UserError

OTHER_NAMES = {"gemini": "google", "vertex": "google-cloud", "google-vertex": "google-cloud"}
# A provider's variables start with its name, except for these.
_PREFIXES = {
    "alibaba": ("ALIBABA_", "DASHSCOPE_"),
    "azure-responses": ("AZURE_",),
    "bedrock": ("AWS_",),
    "bedrock-mantle": ("AWS_",),
    "cohere": ("CO_",),
    "gateway": ("PYDANTIC_AI_GATEWAY_", "PAIG_"),
    "github": ("GITHUB_API_KEY",),
    "github-copilot": ("GITHUB_COPILOT_", "COPILOT_"),
    "google-cloud": ("GOOGLE_", "ANTHROPIC_VERTEX_"),
    "huggingface": ("HF_",),
}
_WITHOUT_A_KEY = {
    **dict.fromkeys(("bedrock", "bedrock-mantle"), "your AWS account"),
    "google-cloud": "your Google Cloud account",
    **dict.fromkeys(("openai-codex", "openai-chatgpt"), "your ChatGPT login"),
    **dict.fromkeys(("vllm", "litellm"), "your own server"),
}
# The module that each needs, which comes with our extra of the provider's name.
_SDKS = {
    "bedrock": "boto3",
    "bedrock-mantle": "boto3",
    "cohere": "cohere",
    "groq": "groq",
    "huggingface": "huggingface_hub",
    "mistral": "mistralai",
    "xai": "xai_sdk",
}
# They serve speech, vectors or decisions, or are another agent program.
_NOT_FOR_AGENTS = {
    *("claude-agent", "deepgram", "elevenlabs", "fishaudio", "openai-compatible", "openai-decisions"),
    *("sentence-transformers", "system-one", "typesafe", "voyageai"),
}
_KEY = re.compile(r"_(KEY|TOKEN)(_BEDROCK)?$")


@cache
def names() -> frozenset[str]:
    """Each has a module of its name."""
    package = find_spec("pydantic_ai")
    # If the library is damaged, the child that imports it says how.
    folders = package.submodule_search_locations if package else None
    modules = iter_modules([f"{folder}/providers" for folder in folders or ()])
    found = {module.name.replace("_", "-") for module in modules if not module.name.startswith("_")}
    return frozenset({*found, *_PREFIXES} - _NOT_FOR_AGENTS)


def prefixes(provider: str) -> tuple[str, ...]:
    return _PREFIXES.get(provider, (f"{provider.upper().replace('-', '_')}_",))


def variables(provider: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Its own alone, so that no library can fall back on another provider's key."""
    own = {
        name: value.strip() for name, value in environ.items() if name.startswith(prefixes(provider)) and value.strip()
    }
    if "GOOGLE_CLOUD_PROJECT" in own:
        own.pop("GOOGLE_API_KEY", None)
    return own


def key_variable(provider: str, environ: Mapping[str, str]) -> str | None:
    return min(
        (name for name in variables(provider, environ) if _KEY.search(name)),
        key=lambda name: "API" not in name,
        default=None,
    )


def payer(provider: str, environ: Mapping[str, str]) -> str:
    return _WITHOUT_A_KEY.get(provider) or key_variable(provider, environ) or f"{_usual_key(provider)} (not set)"


def keys(environ: Mapping[str, str]) -> set[str]:
    """Those that are for models alone. A cloud's or a forge's credentials are for the user's other programs too."""
    found = {name: value.strip() for name, value in environ.items() if name.endswith(("_API_KEY", "_TOKEN_BEDROCK"))}
    return {value for name, value in found.items() if any(name.startswith(prefixes(each)) for each in names())}


def lack(provider: str, environ: Mapping[str, str]) -> str | None:
    if (module := _SDKS.get(provider)) and not find_spec(module):
        extra = provider.partition("-")[0]
        return f'needs an SDK. Install teams-tui with its extra `{extra}`, as in `uv tool install ".[{extra}]"`'
    if provider not in _WITHOUT_A_KEY and not key_variable(provider, environ):
        return f"needs a key. Set {_usual_key(provider)}"
    return None


def endpoint(provider: str, name: str, environ: Mapping[str, str]) -> ModelEndpoint:
    if missing := lack(provider, environ):
        raise UserError(f"The model `{provider}/{name}` {missing}, or choose another model.")
    own = variables(provider, environ)
    address = own.get(f"{prefixes(provider)[0]}BASE_URL", "")
    if provider.startswith("bedrock"):
        # Of AWS's SDKs, Python's alone does not read AWS_REGION. The core retries, so that it can show that.
        region = {"AWS_DEFAULT_REGION": own["AWS_REGION"]} if "AWS_REGION" in own else {}
        own = region | {"AWS_MAX_ATTEMPTS": "1"} | own
    if provider == "gateway":
        route, _, name = name.partition("/")
        provider = f"gateway/{route}"
    return ModelEndpoint(provider=provider, name=name, api=LIBRARY, base_url=address, key="", variables=(*own.items(),))


def _usual_key(provider: str) -> str:
    unusual = {
        "azure": "AZURE_OPENAI_API_KEY",
        "github": "GITHUB_API_KEY",
        "huggingface": "HF_TOKEN",
        "heroku": "HEROKU_INFERENCE_KEY",
        "snowflake": "SNOWFLAKE_TOKEN",
        "cloudflare": "CLOUDFLARE_API_TOKEN",
        "vercel": "VERCEL_AI_GATEWAY_API_KEY",
    }
    return unusual.get(provider.removesuffix("-responses"), f"{prefixes(provider)[0]}API_KEY")
