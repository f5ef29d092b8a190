"""What requests cost, and how much a session may spend."""

from teams_tui.schema.base import FrozenModel

UNPRICED_TOKEN_BUDGET = 20_000_000


class Usage(FrozenModel):
    """`input_tokens` includes the cached ones. `dollars` covers only the requests whose price is known."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    requests: int = 0
    dollars: float = 0.0
    unpriced_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """The whole cost in dollars, or None if any of it is unknown."""
        return self.dollars if self.dollars and not self.unpriced_tokens else None

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + other.__dict__[name] for name, value in self.__dict__.items()})

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value - other.__dict__[name] for name, value in self.__dict__.items()})


class Budget(FrozenModel):
    """With no `max_tokens`, only tokens of unknown price are bounded, since `max_cost` bounds the rest."""

    max_cost: float = 10.0
    max_tokens: int | None = None

    @property
    def token_limit(self) -> int:
        return self.max_tokens or UNPRICED_TOKEN_BUDGET

    def counted_tokens(self, usage: Usage) -> int:
        return usage.tokens if self.max_tokens else usage.unpriced_tokens

    def reached(self, usage: Usage) -> str | None:
        """Which limit `usage` has reached, in words."""
        if usage.dollars >= self.max_cost:
            return f"the budget of ${self.max_cost:.2f} is spent"
        if self.counted_tokens(usage) >= self.token_limit:
            return f"the budget of {self.token_limit:,} tokens is spent"
        return None

    def raised(self, usage: Usage) -> "Budget":
        """This budget with each limit that was reached set to twice what has been used."""
        tokens = self.counted_tokens(usage)
        return Budget(
            max_cost=round(2 * usage.dollars + 0.005, 2) if usage.dollars >= self.max_cost else self.max_cost,
            max_tokens=usage.tokens + tokens if tokens >= self.token_limit else self.max_tokens,
        )
