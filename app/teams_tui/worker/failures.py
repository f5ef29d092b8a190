"""What a failed request means, and how to say it."""

import json
import re
import ssl
import time

from pydantic_ai import exceptions

from teams_tui.schema.endpoint import ModelEndpoint
from teams_tui.schema.limits import KIB, LONGEST_RETRY_SECONDS
from teams_tui.schema.outages import tells_of_spent_quota
from teams_tui.schema.truncation import cut
from teams_tui.worker.replies import sound
from teams_tui.workspace.secrets import mask, secrets_in

_PASSING = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    exceptions.ModelRequestTimeout,
    exceptions.ModelEmptyResponseError,
    exceptions.ModelInvalidResponseError,
)
_TOO_LONG = re.compile(
    r"(exceed|maximum|greater than|longer than).{0,40}(context (size|length|window)|n_ctx)"
    r"|context (size|length|window).{0,20}exceeded|context the overflows|>= n_ctx|(prompt|input) (is )?too long"
    r"|no user query found in messages|maximum (model|sequence) length|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_UNREADABLE_CALL = re.compile(r"error parsing tool call|failed to parse (tool call|input at pos)", re.IGNORECASE)
_QUICK_TRIES = 5


def _words(body: object) -> str:
    """The provider's own, from however deep they lie."""
    match body:
        case {"metadata": {"raw": raw}, "message": message}:  # OpenRouter's, around those of the model's host.
            return f"{_words(message)}: {_words(raw)}"
        case {"message": inner} | {"error": inner} | {"detail": inner} if inner:
            return _words(inner)
        case [{"error": inner}, *_]:
            return _words(inner)
        case str() if body.startswith(("{", "[")):
            try:
                return _words(json.loads(body))
            except ValueError:
                return body
    return body if isinstance(body, str) else json.dumps(body, default=str) if body else ""


def _root(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        if isinstance(error, ssl.SSLError | TimeoutError):
            break
        error = inner
    return error


class Failure:
    def __init__(self, error: Exception, endpoint: ModelEndpoint) -> None:
        self._error = error
        self._endpoint = endpoint
        self._body: object = getattr(error, "body", None)
        self._status: int | None = getattr(error, "status_code", None)
        self._words = sound(_words(self._body))

    @property
    def refusal(self) -> str:
        """The status and the words."""
        return f"{self._status} {self._words}"

    @property
    def is_unreadable_call(self) -> bool:
        """The server could not read what its own model wrote, which it quotes."""
        return bool(_UNREADABLE_CALL.match(self._words))

    @property
    def is_overflow(self) -> bool:
        if isinstance(self._error, exceptions.ModelContextWindowExceededError):
            return not self.is_unreadable_call
        return self._status != 429 and not self.is_unreadable_call and bool(_TOO_LONG.search(self._words))

    @property
    def may_be_for_images(self) -> bool:
        """Servers refuse an image in many ways, and some do not say that it is the image."""
        if self._status == 500:  # llama.cpp's.
            return "image" in self._words.lower()
        return self._status in (400, 404, 413, 415, 422) and not self.is_overflow and not self.is_unreadable_call

    @property
    def window(self) -> int | None:
        """Where llama.cpp says what it holds."""
        match self._body:
            case {"n_ctx": int(tokens)}:
                return tokens
        return None

    @property
    def is_transient(self) -> bool:
        """Whether the same request could succeed later."""
        error = self._error
        if self._is_untrusted or self.is_overflow or "Jinja Exception" in self._words or self._is_for_the_day:
            return False
        if isinstance(error, _PASSING) or getattr(error, "retry_after", None):
            return True
        is_final = isinstance(error, exceptions.ModelRequestRejectedError | exceptions.ModelQuotaExceededError)
        return getattr(error, "in_stream", False) and not is_final

    @property
    def is_spent(self) -> bool:
        """Whether a quota is used up, and no short wait will bring it back."""
        if self.reset_time:
            return self._status != 503
        if self.is_transient or self.is_overflow or self.is_unreadable_call:
            return False
        is_named = isinstance(self._error, exceptions.ModelQuotaExceededError)
        return is_named or self._is_for_the_day or tells_of_spent_quota(self._words)

    @property
    def reset_time(self) -> float | None:
        """Where the provider names one that is too far off to wait for in a retry."""
        match self._body:
            case {"resets_at": int(moment)}:  # A ChatGPT subscription's.
                return moment
        seconds = getattr(self._error, "retry_after", None) or 0
        return time.time() + seconds if seconds > LONGEST_RETRY_SECONDS else None

    def pause(self, failures: int) -> float | None:
        """In seconds, where the usual back-off would give up before a minute's limit ends or a model has loaded."""
        if told := getattr(self._error, "retry_after", None):
            return float(told)
        if failures > _QUICK_TRIES and self._status == 503 and "loading" in self._words.lower():
            return 30
        return 10 if failures > _QUICK_TRIES and isinstance(self._error, exceptions.ModelRateLimitError) else None

    @property
    def _is_for_the_day(self) -> bool:
        """Google names a short wait even then. Where others do, their day is a sliding one."""
        is_told = getattr(self._error, "retry_after", None)
        return "PerDay" in str(self._body) or (not is_told and bool(re.search("per[- ]day", self._words)))

    @property
    def _is_untrusted(self) -> bool:
        return isinstance(_root(self._error), ssl.SSLCertVerificationError)

    def __str__(self) -> str:
        error, provider = self._error, self._endpoint.provider
        if self._status:
            said = f"{provider} answered HTTP {self._status}: {self._words or 'no reason given'}"
        else:
            root = _root(error)
            detail = "" if root is error or self._words else f" ({str(root) or type(root).__name__})"
            said = f"{provider}: {self._words or str(error) or type(error).__name__}{detail}"
        # AWS quotes a request whose signature it refuses, with the session's token.
        secrets = {secret for name, value in self._endpoint.variables for secret in secrets_in(name, value)}
        return " ".join(filter(None, [cut(mask(sound(said), secrets), 2 * KIB), self._advice()]))

    def _advice(self) -> str:
        if self._is_untrusted:
            return "If your network has a certificate of its own, set SSL_CERT_FILE to a file that holds it."
        if self.is_overflow:
            return more_context(self._endpoint)
        if self._is_for_the_day:
            return "That is the limit for a day."
        is_lost = self._status == 404 or "Unexpected endpoint" in self._words
        if is_lost and self._endpoint.api == "openai-chat" and not re.search(r"/v\d", self._endpoint.base_url):
            return "Its address may lack the /v1 at its end."
        return ""


def more_context(endpoint: ModelEndpoint) -> str:
    if endpoint.api == "ollama":
        return "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more."
    return "Start the server with a larger context." if endpoint.api == "openai-chat" else ""
