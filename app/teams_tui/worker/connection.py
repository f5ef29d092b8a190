"""One model on one server, and what this child has learned of it. Its agents share it."""

from contextlib import suppress

import httpx2
from anyio.to_thread import run_sync
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from teams_tui.schema.endpoint import LIBRARY, ModelEndpoint
from teams_tui.schema.model_choice import Level
from teams_tui.schema.tools.base import ToolSpec
from teams_tui.worker import library, providers
from teams_tui.worker.network import client_for
from teams_tui.worker.quirks import Quirk, shown_by

_CONNECTIONS: dict[tuple[ModelEndpoint, float, Level | None], "Connection"] = {}


async def connect(endpoint: ModelEndpoint, stall_seconds: float, effort: Level | None = None) -> "Connection":
    if (key := (endpoint, stall_seconds, effort)) not in _CONNECTIONS:
        if endpoint.api == LIBRARY:
            await run_sync(library.look_up, endpoint, abandon_on_cancel=True)
        elif endpoint.api not in providers.loaded:
            await run_sync(providers.load, endpoint.api)
    if key not in _CONNECTIONS:
        _CONNECTIONS[key] = Connection(*key)
    return _CONNECTIONS[key]


class Connection:
    def __init__(self, endpoint: ModelEndpoint, stall_seconds: float, effort: Level | None) -> None:
        self.endpoint = endpoint
        self.stall_seconds = stall_seconds
        self.is_chat = providers.speaks_chat(endpoint)
        self._effort = effort
        self.quirks: set[Quirk] = set()
        self._plain = providers.model_for(endpoint, stall_seconds)
        # OpenAI's newer models take tools only through Responses, which a gateway most likely passes on.
        self._prefers_responses = endpoint.api == "openai-chat" and bool(
            self._plain.profile.get("openai_chat_function_tools_require_reasoning_off")
        )
        self.model = self._model()
        self.window = endpoint.context_window or (None if endpoint.api == "ollama" else self.model.context_window)
        self._definitions: dict[tuple[str, str], ToolDefinition] = {}
        self._has_ollamas_window = False

    def _model(self) -> Model:
        endpoint = self.endpoint
        if self._prefers_responses and Quirk.CHAT_ONLY not in self.quirks:
            endpoint = endpoint.model_copy(update={"api": "openai-responses"})
        return providers.model_for(endpoint, self.stall_seconds, self.quirks, fits_tools=False, effort=self._effort)

    @property
    def has_effort(self) -> bool:
        """Whether one goes with its requests."""
        settings, profile = self.model.settings or {}, self.model.profile
        can_think = profile.get("supports_thinking") or profile.get("thinking_always_enabled")
        return "openai_reasoning_effort" in settings or bool("thinking" in settings and can_think)

    def definition(self, spec: ToolSpec) -> ToolDefinition:
        """Fitted to the provider once, where the library would do it for every request."""
        if (key := (spec.name, spec.description)) not in self._definitions:
            # Strict mode would have the model spell out every optional argument.
            tool = ToolDefinition(
                name=spec.name, description=spec.description, parameters_json_schema=spec.parameters, strict=False
            )
            fitted = self._plain.customize_request_parameters(ModelRequestParameters(function_tools=[tool]))
            self._definitions[key] = fitted.function_tools[0]
        return self._definitions[key]

    def learn_from(self, refusal: str, known: frozenset[Quirk]) -> bool:
        """Whether a request that was made with the `known` quirks is worth making again in another form."""
        impossible = {
            *known,
            *([] if self.is_chat else set(Quirk) - {Quirk.NO_EFFORT}),
            *([] if self._effort else [Quirk.NO_EFFORT]),
            *([] if self._prefers_responses else [Quirk.CHAT_ONLY]),
            *([] if self.endpoint.api == "openrouter" else [Quirk.NO_OUTPUT_CAP]),
        }
        quirk = shown_by(refusal, [each for each in Quirk if each not in impossible])
        if quirk:
            self.quirks.add(quirk)
            self.model = self._model()
        return quirk is not None

    async def has_cut(self, sent: int, counted: int) -> bool:
        """Whether Ollama has dropped part of a prompt of about `sent` tokens, which it does without a word."""
        if self.endpoint.api != "ollama" or not counted:
            return False
        # It knows the window only once the model is loaded.
        if not self._has_ollamas_window and (window := await self._ollamas_window()):
            self.window, self._has_ollamas_window = window, True
        if not self.window and sent > 1.25 * counted and counted >= 2048 and counted.bit_count() == 1:
            self.window = counted
        return self.window is not None and sent > self.window >= counted and sent > 1.1 * counted

    async def _ollamas_window(self) -> int | None:
        url, name = self.endpoint.base_url, self.endpoint.name.lower()
        with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            answer = await client_for(url, self.stall_seconds).get(f"{url.removesuffix('/v1')}/api/ps", timeout=2)
            for model in answer.json()["models"]:
                if str(model["name"]).lower() in (name, f"{name}:latest"):
                    return int(model["context_length"])
        return None
