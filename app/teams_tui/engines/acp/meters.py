"""Counts what an ACP program spends while it answers a prompt, so that a limit can stop it there.

The protocol gives usage only at the end of a prompt. Each program shows its requests in a way of its own.
"""

from contextlib import suppress

import genai_prices

from teams_tui.engines.base import EngineHost
from teams_tui.engines.external.child import spent
from teams_tui.engines.external.process import Json
from teams_tui.schema.usage import Usage

# The first may be the last reply of the prompt, which is paid for and should not be lost.
_LATE_REPLIES = 2
_ROUNDING = 1e-9
_REPLY_UPDATES = ("agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update")


class Meter:
    """One prompt's. This one is for a program of which we know only that it may report a running cost."""

    def __init__(self, host: EngineHost, dollars: float) -> None:
        self.counted = Usage()
        """What the core has been told."""
        self.pending = Usage()
        """What is known, and has yet to be counted."""
        self._host = host
        self._dollars_before = dollars
        self._dollars: float | None = None
        """The program's running total, once it has given one."""
        self._late_replies = 0
        """Those that were asked for after a limit had been reached."""

    @property
    def dollars(self) -> float:
        """What the program's running total stands at, or will when it next reports."""
        return self._dollars_before + self.counted.dollars if self._dollars is None else self._dollars

    @property
    def must_stop(self) -> bool:
        return self._late_replies >= _LATE_REPLIES and self._host.is_at_limit

    @property
    def call_is_late(self) -> bool:
        """Whether the reply that is calling a tool should never have been asked for."""
        return self._late_replies > 0 and self._host.is_at_limit

    @property
    def is_blind(self) -> bool:
        """Asked when a tool is called: whether the request behind the call should have been seen, and was not."""
        return False

    def on_update(self, update: Json) -> None:
        if self._read_total(update) and (dollars := self._cost() - self.counted.dollars) > 0:
            self._count_reply(Usage(dollars=dollars))

    def on_raw_message(self, message: Json) -> None:
        """One of Claude's own, which its adapter passes on."""

    def on_hook(self, body: Json) -> None:
        """The program is about to make a request."""

    def rest(self, result: Json, *, stopped_at_hook: bool) -> Usage:
        """What is left to count, now that the prompt has this result. It may move tokens from input to output."""
        known, tokens = self.counted + self.pending, self._tokens(result)
        # A prompt that was cancelled or failed may come with no figures.
        tokens = tokens if tokens.tokens >= known.tokens else known
        # A total that has fallen may have gone back to any point, so what we have counted says more.
        dollars = known.dollars if self._has_fallen and known.dollars else max(self._cost(), known.dollars)
        requests = self.counted.requests + (0 if stopped_at_hook else self._uncounted_requests())
        whole = {"requests": requests, "dollars": dollars, "unpriced_tokens": 0 if dollars else tokens.tokens}
        rest = tokens.model_copy(update=whole) - self.counted
        self.counted, self.pending = self.counted + rest, Usage()
        return rest

    def _tokens(self, result: Json) -> Usage:
        names = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
        input, output, cache_read, cache_write = ((result.get("usage") or {}).get(name) or 0 for name in names)
        return spent(input, output, cache_read, cache_write, dollars=0)

    def _uncounted_requests(self) -> int:
        return 1

    def _read_total(self, update: Json) -> bool:
        match update:
            case {"sessionUpdate": "usage_update", "cost": {"amount": int() | float() as amount, "currency": "USD"}}:
                self._dollars = amount
                return True
        return False

    def _cost(self) -> float:
        """By the program's own figures."""
        if self._dollars is None:
            return 0
        return self._dollars if self._has_fallen else self._dollars - self._dollars_before

    @property
    def _has_fallen(self) -> bool:
        """Claude's total does when it was killed before it could save it."""
        return self._dollars is not None and self._dollars < self._dollars_before - _ROUNDING

    def _count(self, usage: Usage) -> None:
        self.counted += usage
        self._host.spend(usage)

    def _count_reply(self, usage: Usage) -> None:
        if self.counted != Usage() and self._host.is_at_limit:
            self._late_replies += 1
        self._count(usage)


class ContextMeter(Meter):
    """Gemini gives the size of its context after each reply, which is the tokens of that request."""

    def __init__(self, host: EngineHost, dollars: float) -> None:
        super().__init__(host, dollars)
        self._used = 0
        self._has_replied = False

    def on_update(self, update: Json) -> None:
        self._read_total(update)
        match update:
            case {"sessionUpdate": kind} if kind in _REPLY_UPDATES:
                self._has_replied = True
            # The same figure with nothing said in between is a repeat.
            case {"sessionUpdate": "usage_update", "used": int(used)} if self._has_replied or used != self._used:
                self._used, self._has_replied = used, False
                self._count_reply(spent(used, 0, 0, 0, dollars=0))

    def _uncounted_requests(self) -> int:
        return 0 if self.counted.requests else 1


class CodexMeter(ContextMeter):
    """Codex does the same, but only once the reply's calls have been answered."""

    @property
    def call_is_late(self) -> bool:
        return self.counted.requests > 0 and self._host.is_at_limit


class OpenCodeMeter(Meter):
    """Our plugin posts the usage of each request before the next."""

    def __init__(self, host: EngineHost, dollars: float) -> None:
        super().__init__(host, dollars)
        self._has_begun = False

    @property
    def is_blind(self) -> bool:
        return not self._has_begun

    def on_update(self, update: Json) -> None:
        self._read_total(update)

    def on_hook(self, body: Json) -> None:
        # The first post has the last request of the prompt before, which that prompt's result gave.
        for step in body.get("steps", ()) if self._has_begun else ():
            tokens, cache = step["tokens"], step["tokens"]["cache"]
            output = tokens["output"] + tokens["reasoning"]
            self._count(spent(tokens["input"], output, cache["read"], cache["write"], step["cost"]))
        self._has_begun = True

    def _tokens(self, result: Json) -> Usage:
        """The result has those of the last request only."""
        return self.counted + super()._tokens(result)


class ClaudeMeter(Meter):
    """Claude passes on each request's tokens, which we price until it gives its own figure for the prompt."""

    def __init__(self, host: EngineHost, dollars: float) -> None:
        super().__init__(host, dollars)
        self._model = ""
        self._request: Json = {}
        self._earlier = Usage()

    def on_update(self, update: Json) -> None:
        self._read_total(update)

    def on_raw_message(self, message: Json) -> None:
        match message.get("event"):
            case {"type": "message_start", "message": {"model": model, "usage": dict(usage)}}:
                # The user's settings can turn off all hooks, ours included.
                if self.pending.tokens:
                    self._count_reply(self.pending + Usage(requests=1))
                self._model, self._request = model, usage
                self._earlier = self.counted
            case {"type": "message_delta", "usage": dict(usage)}:
                self._request |= {name: count for name, count in usage.items() if count}
            case _:
                return
        self.pending = self._earlier + self._priced() - self.counted

    def on_hook(self, body: Json) -> None:
        usage, self.pending = self.pending + Usage(requests=1), Usage()
        self._count(usage)
        self._earlier += Usage(requests=1)

    def _priced(self) -> Usage:
        names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        input, output, cache_read, cache_write = (self._request.get(name) or 0 for name in names)
        tokens = genai_prices.Usage(
            input_tokens=input + cache_read + cache_write,
            output_tokens=output,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
        )
        dollars = 0.0
        with suppress(LookupError, ValueError):
            dollars = float(genai_prices.calc_price(tokens, self._model).total_price)
        return spent(input, output, cache_read, cache_write, dollars, requests=0)
