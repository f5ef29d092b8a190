"""Who wrote each line of a diff."""

from collections import defaultdict

from teams_tui.rules.changes import changes_of
from teams_tui.rules.graph.state import Run, Task
from teams_tui.rules.state import Job, State
from teams_tui.schema.review import Authors
from teams_tui.ui.view.names import address
from teams_tui.ui.view.patch import FilePatch, Hunk, PatchLine


class Authorship:
    """The state says who changed a file. Where that is several, the session is asked about its lines."""

    def __init__(self, target: Task | Job, state: State) -> None:
        self._target = target
        self._state = state
        self.by_line: dict[FilePatch, Authors] = {}
        self._by_file: defaultdict[str, list[str]] = defaultdict(list)
        job: Job | None = target if isinstance(target, Run) else None
        while job:
            for owner, changes in changes_of(job, state).items():
                for change in changes.files:
                    self._by_file[change.path].append(owner)
            job = state.jobs.get(job.resolved.plan.base or "") if isinstance(job, Run) else None

    def is_unknown(self, file: FilePatch) -> bool:
        return len(self._by_file[file.change.path]) > 1 and file not in self.by_line

    def of_hunk(self, file: FilePatch, hunk: Hunk) -> list[str]:
        """Nobody, where all of the diff is one task's or team's."""
        if file not in self.by_line:
            return [] if self.is_unknown(file) else self._by_file[file.change.path]
        return list(dict.fromkeys(filter(None, (self._of_line(file, line) for line in hunk.lines))))

    def reader_of(self, file: FilePatch, hunk: Hunk, line: PatchLine) -> str:
        """Who gets a comment on it: its author, or that of the nearest change. For a command's, the integration."""
        nearest = sorted(hunk.lines, key=lambda other: abs(other.place - line.place))
        authors = (*(self._of_line(file, other) for other in nearest), *self._by_file[file.change.path][-1:])
        author = self._state.find(next(filter(None, authors), address(self._target)))
        run = author.job if isinstance(author, Task) else author
        if isinstance(run, Run) and run.integration and not (isinstance(author, Task) and author.listens):
            return run.integration.address
        return address(author)

    def _of_line(self, file: FilePatch, line: PatchLine) -> str | None:
        if not (authors := self.by_line.get(file)):
            return None
        return {"+": authors.added, "-": authors.removed}.get(line.sign, {}).get(line.number)
