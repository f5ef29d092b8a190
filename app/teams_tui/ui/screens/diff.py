"""Review what agents changed: comment on it, edit it, commit it, apply it or undo it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import anyio.to_thread
from textual.app import ComposeResult
from textual.containers import Container

from teams_tui.rules.changes import is_applied, is_committed, is_discarded
from teams_tui.rules.graph.state import Task, built_on
from teams_tui.rules.state import Job, State
from teams_tui.schema.commands.user import Apply, CloseWork, Discard, OpenWork, ReadDiff, Redo, Retry, StartMerge, Undo
from teams_tui.schema.errors import Conflicting, InTheWay, Skipped, UserError
from teams_tui.schema.review import OpenedWork
from teams_tui.schema.truncation import listed
from teams_tui.ui import keys
from teams_tui.ui.committing import commit, pull_request
from teams_tui.ui.console import Console
from teams_tui.ui.draw.blocks import document
from teams_tui.ui.draw.text import Line, Span, one_line
from teams_tui.ui.line_review import LineReview
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.panes.patch import FileList, PatchPage
from teams_tui.ui.screens.dialogs import Label
from teams_tui.ui.screens.page import Overlay
from teams_tui.ui.view.names import address, named
from teams_tui.ui.view.patch import FilePatch, parse
from teams_tui.ui.view.patch_rows import PatchRows, Row

_WIDE, _TWO_COLUMNS = 110, 160
_WAYS_TO_PROPOSE = {
    "open": [Span("Only that")],
    "watch": [Span("Also send failing checks back to the agents, and push their fixes")],
}


async def send_back(console: Console, task: Task) -> bool:
    """Ask for a comment. If it is refused, ask again with the text kept."""
    comment: str | None = ""
    while comment := await console.ask_text(f"Send {task.id} back", "What should change?", comment or ""):
        with console.reporting():
            await console.send(Retry(target=task.address, comment=comment))
            return True
    return False


def _built_on(task: Task, state: State) -> list[str]:
    """The ids of the tasks upstream of it, however far, that changed something."""
    found = built_on(task)
    upstream = (one for one in task.job.workers if one in found)
    return [one.id for one in upstream if (changes := state.changes.get(one.address)) and changes.files]


class Diff(Overlay):
    AUTO_FOCUS = "TextPage"
    BINDINGS = keys.bindings(keys.DIFF)

    def __init__(self, target: Task | Job) -> None:
        super().__init__()
        self._opened_for = self._target = target
        self._job = target.job if isinstance(target, Task) else target
        self._page = PatchPage()
        self._files = FileList(self._show)
        self._page.turn_page = self._files.turn_to
        self._busy = ""
        self._has_conflict = False
        self._caveat = Label(classes="caveat")
        self._upstream: list[str] = []
        self._wants_two_columns: bool | None = None
        self._read_at = 0

    def compose(self) -> ComposeResult:
        yield Header()
        yield Container(self._files, self._page)
        yield self._caveat
        yield Footer(self._hints)

    def _hints(self) -> list[str]:
        has_files, isolated, state = bool(self._files.items), self._job.worktree, self.console.state
        has_ended, is_in = self._job.id not in state.active, not isolated or is_applied(self._target, state)
        useful = {
            "merge": self._has_conflict,
            "comment": has_files,
            "send-back": self._review.count or isinstance(self._target, Task),
            "apply": isolated and (has_files or bool(self._upstream)),
            "undo": has_files and (is_in or any(changes.applied for changes in state.changes.values())),
            "redo": has_files and bool(state.undos),
            "commit": has_files and has_ended and not is_committed(self._job, state),
            "pull-request": has_files and has_ended,
            "scope": isinstance(self._opened_for, Task),
            "next-file": len(self._files.items) > 1,
            "mark": isolated and len(self._files.items) > 1,
            "editor": has_files and has_ended,
            "shell": has_files and has_ended,
            "discard": has_files and has_ended and isolated,
            "layout": has_files,
            "search": has_files,
            "close": True,
        }
        return [id for id, shown in useful.items() if shown]

    def on_mount(self) -> None:
        self._read()

    def gather(self) -> None:
        wide = self.app.size.width >= _WIDE
        self.set_class(wide, "wide")
        self._files.styles.height = "1fr" if wide else max(min(len(self._files.items), 4), 1) + 2
        self._files.about = [named(address(self._target), self.console.state), *self._status()]
        self._files.display, self._caveat.display = bool(self._files.items), bool(self._upstream)
        if (rows := self._page.rows) and rows.side_by_side != self._is_side_by_side(rows.file):
            self._show(rows.file)
        if self._job.ended_seq > self._read_at and not self._review.count:
            self._read()

    def _status(self) -> Line:
        state, job = self.console.state, self._job
        if self._busy or job.id in state.active:
            return [Span(f" · {self._busy or 'under way'}", "muted")]
        if is_discarded(job, state):
            return [Span(" · discarded", "warning")]
        done = {"applied": job.worktree and is_applied(self._target, state), "committed": is_committed(job, state)}
        if words := ", ".join(word for word, holds in done.items() if holds):
            return [Span(f" · {words}", "success")]
        return [Span(" · not applied" if job.worktree else " · made in place", "muted")]

    def _is_side_by_side(self, file: FilePatch) -> bool:
        """By itself only where there is room, and the file has two sides."""
        if self._wants_two_columns is not None:
            return self._wants_two_columns
        return self.app.size.width >= _TWO_COLUMNS and bool(file.change.added and file.change.removed)

    def _show(self, file: FilePatch) -> None:
        self._page.about = [Span(one_line(file.change.path), "bold")]
        self._page.show_rows(PatchRows(file, self._review.remarks(file), side_by_side=self._is_side_by_side(file)))
        self._page.paint()
        if self._review.authorship.is_unknown(file):
            self.run_worker(self._read_authors(file), group="authors", exclusive=True)

    async def _read_authors(self, file: FilePatch) -> None:
        with suppress(UserError):  # Comments then go to the file's last author.
            await self._review.read_authors(file)
            self._redraw()

    def _redraw(self) -> None:
        if rows := self._page.rows:
            rows.redraw()
        self.paint()

    def _read(self) -> None:
        async def read() -> None:
            try:
                patch = await self.console.send(ReadDiff(target=address(self._target), abridged=True))
            except UserError as error:
                self._has_conflict = isinstance(error, Conflicting)
                self._page.show(document(str(error), style="error"))
            else:
                self._files.items = files = await anyio.to_thread.run_sync(parse, patch)
                if files:
                    self._files.pick(next((file for file in files if file.change.path == shown), files[0]))
                else:
                    self._page.show(document("Nothing has changed.", style="muted"))
            self.paint()

        state, target = self.console.state, self._target
        shown = self._files.current.change.path if self._files.current else None
        self._review, self._read_at = LineReview(self.console, target), state.seq
        self._files.comments_on, self._files.marked = self._review.count_on, set()
        self._upstream = _built_on(target, state) if isinstance(target, Task) and self._job.worktree else []
        names = one_line(listed(self._upstream, 4))
        self._caveat.update(f"! These are its own changes. Applying also brings in what it built on: {names}.")
        self._files.items, self._page.about = (), [named(address(target), state)]
        self._page.show(document("Reading the changes…", style="muted"))
        self.paint()
        self.run_worker(read(), exclusive=True)

    def action_file(self, by: int) -> None:
        self._files.action_move(by)

    def action_scope(self) -> None:
        if isinstance(self._opened_for, Task):
            self._target = self._opened_for.job if self._target is self._opened_for else self._opened_for
            self._read()

    def action_layout(self) -> None:
        if rows := self._page.rows:
            self._wants_two_columns = not rows.side_by_side
            self.paint()

    def action_mark(self) -> None:
        if file := self._files.current:
            self._files.marked ^= {file}
            self.paint()

    def action_apply(self) -> None:
        paths = tuple(sorted(file.change.path for file in self._files.marked))
        self._files.marked = set()
        self.console.start(self._change(Apply(target=address(self._target), paths=paths), "applying…", "Applied."))

    def action_merge(self) -> None:
        if self._has_conflict:
            self.console.start(self._merge())
        else:
            self.console.toast(f"No conflict is known. {self.console.key('apply')} applies the changes.")

    async def _merge(self) -> None:
        self.console.select_job(await self.console.send(StartMerge(target=address(self._target))))
        self.leave()

    def action_discard(self) -> None:
        async def discard() -> None:
            explanation = "You are no longer asked to review them. Their refs are kept."
            if await self.console.confirm(f"Discard the changes of {self._job.id}?", explanation, "discard"):
                self.console.toast(await self.console.send(Discard(target=self._job.id)))
                self.leave()

        self.console.start(discard())

    def action_commit(self) -> None:
        self.console.start(commit(self.console, self._job))

    def action_pull_request(self) -> None:
        async def propose() -> None:
            if way := await self.console.choose("Push the branch and open a draft pull request", _WAYS_TO_PROPOSE):
                self.leave()
                await pull_request(self.console, self._job, watch=way == "watch")

        self.console.start(propose())

    def action_edit(self) -> None:
        file, editor = self._files.current, self.console.options.open_editor
        if file and editor:
            self.console.start(self._by_hand(lambda folder: editor(folder, folder / file.change.path)))

    def action_shell(self) -> None:
        if shell := self.console.options.open_shell:
            self.console.start(self._by_hand(shell))

    async def _by_hand(self, program: Callable[[Path], None]) -> None:
        if self._busy:
            return
        console, self._busy = self.console, "opening…"
        console.paint()
        try:
            work = OpenedWork.model_validate_json(await console.send(OpenWork(target=address(self._target))))
            try:
                await console.hand_over_terminal(lambda: program(Path(work.folder)))
            finally:
                if work.task:
                    await console.send(CloseWork(target=work.task))
        finally:
            self._busy = ""
            console.paint()

    def action_comment(self) -> None:
        async def comment(file: FilePatch, row: Row) -> None:
            await self._review.comment(file, row)
            self._redraw()

        if (rows := self._page.rows) and (row := self._page.at_cursor):
            self.console.start(comment(rows.file, row))

    def action_undo(self) -> None:
        self.console.start(self._change(Undo(target=address(self._target)), "undoing…", "Undone."))

    def action_redo(self) -> None:
        self.console.start(self._change(Redo(), "redoing…", "Redone."))

    async def _change(self, command: Apply | Undo | Redo, label: str, done: str) -> None:
        if self._busy:
            return
        console, self._busy = self.console, label
        console.paint()
        try:
            console.toast(await console.send(command) or done)
        except Conflicting as error:
            self._has_conflict = True
            if await console.confirm("Have an agent merge the changes?", str(error), "start a merge task"):
                await self._merge()
        except InTheWay as error:
            if await console.confirm("Apply the rest, and keep your files?", str(error), "apply the rest"):
                console.toast(await console.send(command.model_copy(update={"keep_mine": True})))
        except Skipped as error:
            if await console.confirm("Restore the skipped files too?", str(error), "restore them"):
                console.toast(await console.send(command.model_copy(update={"force": True})))
        finally:
            self._busy = ""
            console.paint()

    def action_send_back(self) -> None:
        async def send() -> None:
            if self._review.count:
                await self._review.send()
            elif not isinstance(self._target, Task):
                raise UserError(f"Comment on some lines first, with {self.console.key('comment')}.")
            elif not await send_back(self.console, self._target):
                return
            self.leave()

        self.console.start(send())
