"""From a model's name to the server that has it and the key that pays for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from teams_tui.config.models import library
from teams_tui.config.parsing.problems import did_you_mean, quoted, unknown
from teams_tui.schema.endpoint import Api, ModelEndpoint, remote_host
from teams_tui.schema.errors import UserError
from teams_tui.schema.settings import Settings, checked_address

ALIASES = {
    "sonnet": "anthropic/claude-sonnet-5-6",
    "opus": "anthropic/claude-opus-5-6",
    "haiku": "anthropic/claude-haiku-5-5",
    "fable": "anthropic/claude-fable-5-2",
}
# Given no key at all, an SDK would refuse to start, or send the server whichever key it finds in the environment.
NO_KEY = "no-key-needed"


@dataclass(frozen=True)
class Provider:
    api: Api
    address: str
    key_variables: tuple[str, ...]
    address_variable: str = ""
    default_model: str | None = None
    needs_key: bool = True
    context_window: int | None = None


PROVIDERS = {
    "anthropic": Provider(
        "anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", "claude-sonnet-5-6"
    ),
    "openai": Provider(
        "openai-responses", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "gpt-6.2-sol"
    ),
    "google": Provider(
        "google",
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "gemini-3.8-flash",
    ),
    "openrouter": Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        "anthropic/claude-sonnet-5.6",
    ),
    "ollama": Provider("ollama", "http://127.0.0.1:11434/v1", ("OLLAMA_API_KEY",), "OLLAMA_BASE_URL", needs_key=False),
}


class Models:
    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._providers = dict(PROVIDERS)
        if self._variable("OPENAI_BASE_URL"):
            self._providers["openai"] = replace(PROVIDERS["openai"], api="openai-chat", needs_key=False)
        for name, own in settings.providers.items():
            keys = (own.key_env,) if own.key_env else ()
            self._providers[name] = Provider(
                own.api, own.base_url, keys, needs_key=bool(keys), context_window=own.context_window
            )

    def split(self, model: str) -> tuple[str, str]:
        """The provider and the name that it knows the model by. Needs no key."""
        provider, _, name = model.partition("/")
        if not provider or not name:
            meant = model.replace(":", "/", 1)
            example = meant if re.fullmatch(r"\w+/\S+", meant) else ALIASES.get(model, ALIASES["sonnet"])
            raise UserError(f"Write the model {quoted(model)} as PROVIDER/NAME, such as {quoted(example)}.")
        if provider not in self._providers:
            provider = library.OTHER_NAMES.get(provider, provider)
        if provider not in self._providers and provider not in library.names():
            known = {*self._providers, *library.names()}
            raise UserError(f"{unknown('provider', provider, known)} Others can be added in settings.yaml.")
        return provider, name

    def endpoint(self, model: str) -> ModelEndpoint:
        provider, name = self.split(model)
        if provider in self._providers:
            return self._endpoint(provider, name)
        return library.endpoint(provider, name, self._environ)

    def alias(self, name: str) -> str | None:
        """The model that `sonnet`, `opus`, `haiku` or `fable` stands for, if Anthropic is set up."""
        return ALIASES.get(name.lower()) if self._usable(self._providers["anthropic"]) else None

    def choices(self) -> list[str]:
        """One model for each usable provider. Blocks briefly, since servers of the user's own are asked for theirs."""
        found = {name: self._choice(name) for name, provider in self._providers.items() if self._usable(provider)}
        return [f"{provider}/{name}" for provider, name in found.items() if name]

    def secrets(self) -> set[str]:
        """The value of every provider key that is set."""
        providers = (*PROVIDERS.values(), *self._providers.values())
        ours = {self._variable(name) for provider in providers for name in provider.key_variables}
        return (ours | library.keys(self._environ)) - {""}

    def payer(self, model: str) -> str:
        """Who pays for `model`, in a few words."""
        if not (provider := self._providers.get(name := self.split(model)[0])):
            return library.payer(name, self._environ)
        if variable := self._key_variable(provider):
            return variable
        if provider.needs_key:
            return f"{provider.key_variables[0]} (not set)"
        return remote_host(self._address(provider)) or "local"

    def confirm(self, endpoint: ModelEndpoint) -> None:
        """Raise if the provider says that it has no such model. Blocks; any other answer, or none, passes."""
        from teams_tui.config.models import lookup

        if endpoint.api == "ollama":
            names = lookup.listed_models(endpoint)
            wanted = endpoint.name.lower()
            if names is not None and not {wanted, f"{wanted}:latest"} & {name.lower() for name in names}:
                raise UserError(
                    f"Ollama has no model {quoted(endpoint.name)}.{did_you_mean(endpoint.name, names)} "
                    f"Get it with {quoted(f'ollama pull {endpoint.name}')}."
                )
            return
        usual = PROVIDERS.get(endpoint.provider)
        if usual and endpoint.base_url == usual.address and lookup.denies_model(endpoint):
            raise UserError(
                f"{endpoint.provider} has no model {quoted(endpoint.name)} for this key. "
                f"Check the name, or try `{endpoint.provider}/{usual.default_model}`."
            )

    def _endpoint(self, provider_name: str, name: str) -> ModelEndpoint:
        provider = self._providers[provider_name]
        if not self._usable(provider):
            model = quoted(f"{provider_name}/{name}")
            raise UserError(f"The model {model} needs a key. Set {provider.key_variables[0]}, or choose another model.")
        return ModelEndpoint(
            provider=provider_name,
            name=name,
            api=provider.api,
            base_url=self._address(provider),
            key=self._variable(self._key_variable(provider)) or NO_KEY,
            headers=self._headers(provider),
            context_window=provider.context_window,
        )

    def _headers(self, provider: Provider) -> tuple[tuple[str, str], ...]:
        """Those that its SDK would take from the environment, and send to any server that it is pointed at."""
        maker = provider.address_variable.removesuffix("_BASE_URL")
        if maker not in ("OPENAI", "ANTHROPIC"):
            return ()
        lines = (line.partition(":") for line in self._variable(f"{maker}_CUSTOM_HEADERS").splitlines())
        headers = {name.strip(): value.strip() for name, _, value in lines}
        if maker == "OPENAI":
            headers["OpenAI-Organization"] = self._variable("OPENAI_ORG_ID")
            headers["OpenAI-Project"] = self._variable("OPENAI_PROJECT_ID")
        return tuple((name, value) for name, value in headers.items() if value)

    def _choice(self, provider_name: str) -> str | None:
        provider = self._providers[provider_name]
        if provider.api not in ("ollama", "openai-chat"):
            return provider.default_model
        from teams_tui.config.models import lookup

        names = lookup.listed_models(self._endpoint(provider_name, ""))
        if names is None:
            return provider.default_model if self._key_variable(provider) else None
        if provider.default_model in names:
            return provider.default_model
        return next((name for name in names if "embed" not in name.lower()), None)

    def _variable(self, name: str) -> str:
        return self._environ.get(name, "").strip()

    def _key_variable(self, provider: Provider) -> str:
        return next((name for name in provider.key_variables if self._variable(name)), "")

    def _usable(self, provider: Provider) -> bool:
        return not provider.needs_key or bool(self._key_variable(provider))

    def _address(self, provider: Provider) -> str:
        variable = provider.address_variable
        address = self._variable(variable)
        if variable == "OLLAMA_BASE_URL" and not address:
            variable, address = "OLLAMA_HOST", _ollama_host(self._variable("OLLAMA_HOST"))
        try:
            address = checked_address(address or provider.address)
        except ValueError as error:
            raise UserError(f"{variable} {error}.") from None
        return address.removesuffix("/v1") + "/v1" if provider.api == "ollama" else address


def _ollama_host(host: str) -> str:
    """OLLAMA_HOST is also where the server listens, so it may lack a scheme, a host or a port."""
    if not host or "://" in host:
        return host
    host = host.rstrip("/")
    address = host if re.search(r":\d+$", host) else f"{host}:11434"
    return "http://" + re.sub(r"^(0\.0\.0\.0)?:", "127.0.0.1:", address)
