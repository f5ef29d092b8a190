"""The user's comments on the lines of one diff. They are kept, with those on the same job's other diffs, until sent."""

from teams_tui.rules.graph.state import Task
from teams_tui.rules.state import Job
from teams_tui.schema.commands.user import LineComment, ReadAuthors, SendComments
from teams_tui.schema.review import Authors
from teams_tui.schema.truncation import cut
from teams_tui.ui.console import Console, LineKey
from teams_tui.ui.draw.text import Span
from teams_tui.ui.view.authorship import Authorship
from teams_tui.ui.view.names import address, named
from teams_tui.ui.view.patch import FilePatch, Hunk, PatchLine
from teams_tui.ui.view.patch_rows import Remarks, Row


class LineReview:
    def __init__(self, console: Console, target: Task | Job) -> None:
        self._console = console
        self._target = address(target)
        self._comments = console.comments[target.job.id if isinstance(target, Task) else target.id]
        self.authorship = Authorship(target, console.state)

    @property
    def count(self) -> int:
        return len(self._comments)

    def count_on(self, file: FilePatch) -> int:
        return sum(comment.path == file.change.path for comment in self._comments.values())

    def remarks(self, file: FilePatch) -> Remarks:
        def authors(hunk: Hunk) -> list[Span]:
            return [named(owner, self._console.state) for owner in self.authorship.of_hunk(file, hunk)]

        def comment(line: PatchLine) -> str | None:
            found = self._comments.get(self._key(file, line))
            return f"to {named(found.to, self._console.state).text}: {found.text}" if found else None

        return Remarks(authors, comment)

    async def read_authors(self, file: FilePatch) -> None:
        asked = ReadAuthors(target=self._target, path=file.change.path, old_path=file.old_path)
        self.authorship.by_line[file] = Authors.model_validate_json(await self._console.send(asked))

    async def comment(self, file: FilePatch, row: Row) -> None:
        """Add one, change it or, by emptying it, take it away."""
        if not (line := row.line):
            return
        key, path = self._key(file, line), file.change.path
        earlier = self._comments[key].text if key in self._comments else ""
        reader = named(self.authorship.reader_of(file, row.hunk, line), self._console.state).text
        hint = f"What should {reader} change?"
        text = await self._console.ask_text(f"Comment on {path}:{line.number}", hint, earlier)
        if text and text.strip():
            to, code = self.authorship.reader_of(file, row.hunk, line), cut(line.sign + line.text, 400, "…")
            self._comments[key] = LineComment(to=to, path=path, line=line.number, code=code, text=text.strip())
        elif text is not None:
            self._comments.pop(key, None)

    async def send(self) -> None:
        in_order = sorted(self._comments.values(), key=lambda comment: (comment.path, comment.line))
        self._console.toast(await self._console.send(SendComments(comments=tuple(in_order))))
        self._comments.clear()

    def _key(self, file: FilePatch, line: PatchLine) -> LineKey:
        return self._target, file.change.path, line.place
