"""Time spent, which does not grow while an agent waits for the user or the session is stopped."""

from dataclasses import dataclass


@dataclass(slots=True)
class Stopwatch:
    banked: float = 0.0
    since: float | None = None

    def read(self, now: float) -> float:
        return self.banked if self.since is None else self.banked + max(0.0, now - self.since)

    def start(self, now: float) -> None:
        if self.since is None:
            self.since = now

    def stop(self, now: float) -> None:
        self.banked, self.since = self.read(now), None

    def skip(self, seconds: float, now: float) -> None:
        if self.since is not None:
            self.since = min(self.since + seconds, now)
