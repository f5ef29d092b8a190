"""Finding the task whose changes make a check of the merged work fail, by trying it on fewer of them."""

from teams_tui.rules.graph.state import Check, Run, Task, built_on
from teams_tui.schema.truncation import listed


class Bisection:
    """Trials add ever more suspects to the work on which the check is known to pass, such as that of its own task."""

    def __init__(
        self, run: Run, check: Check, authors: list[Task], results: list[int | None], *, is_reworked: bool
    ) -> None:
        """`results` are the exit codes of the trials so far. `is_reworked`: more than merging was done."""
        self.check, self.command = check, check.command
        proven = [task for task in authors if task.changes and (check, task.changes.tree) in run.proven]
        best = max(proven, key=lambda task: task.rank[0], default=None)
        good = {best, *built_on(best)} if best else set()
        self._good = [task for task in authors if task in good]
        self._suspects = [task for task in authors if task not in good]
        # With this many suspects it passes, and with that many it does not.
        self._passes, self._fails = 0 if best else -1, len(self._suspects) + is_reworked
        self._is_conflict = False
        for code in results:
            if code == 0:
                self._passes = self._middle
            else:
                self._fails, self._is_conflict = self._middle, code is None

    @property
    def _middle(self) -> int:
        return (self._passes + self._fails) // 2

    @property
    def next_trial(self) -> tuple[Task, ...] | None:
        return (*self._good, *self._suspects[: self._middle]) if self._fails - self._passes > 1 else None

    @property
    def finding(self) -> str:
        """Once there is no next trial."""
        if self._passes == self._fails:
            return ""
        if self._passes < 0:
            return f"`{self.command}` also fails without any task's changes."
        fine = listed([task.id for task in (*self._good, *self._suspects[: self._passes])], 10)
        passes = f"`{self.command}` passes with {fine}" if fine else f"`{self.command}` passes before any task"
        if self._fails > len(self._suspects):
            return f"{passes}, so what the integration changed makes it fail."
        guilty = self._suspects[self._passes].id
        if self._is_conflict:
            return f"{passes}. The next, {guilty}, conflicts with that work, so the cause is there or later."
        return f"{passes}, and fails once {guilty} is added."
