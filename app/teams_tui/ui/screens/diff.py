"""Review what agents changed: apply it, undo it or send it back."""

import anyio.to_thread
from textual.app import ComposeResult
from textual.containers import Container

from teams_tui.rules.changes import is_applied
from teams_tui.rules.graph.state import Task, built_on
from teams_tui.rules.state import Job, State
from teams_tui.schema.commands.user import Apply, ReadDiff, Redo, Retry, StartMerge, Undo
from teams_tui.schema.errors import Conflicting, InTheWay, Skipped, UserError
from teams_tui.schema.truncation import listed
from teams_tui.ui import keys
from teams_tui.ui.console import Console
from teams_tui.ui.draw.blocks import document
from teams_tui.ui.draw.figures import changed, count
from teams_tui.ui.draw.text import Line, Span, cells, one_line, spread
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.screens.dialogs import Label
from teams_tui.ui.screens.page import Overlay, TextPage
from teams_tui.ui.view.names import address, named
from teams_tui.ui.view.patch import FilePatch, parse
from teams_tui.ui.widgets.rows import Rows

_WIDE = 110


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
    upstream = (one for one in task.job.tasks.values() if one in found)
    return [one.id for one in upstream if (changes := state.changes.get(one.address)) and changes.files]


class FileList(Rows[FilePatch]):
    def __init__(self, page: TextPage) -> None:
        super().__init__()
        self._page, page.turn_page = page, self.turn_to
        self.about: Line = []

    def caption(self) -> Line:
        return [self.titled("Changes"), Span(" · ", "muted"), *self.about]

    def note(self) -> Line:
        total = changed([file.change for file in self.items])
        return [Span(f"{count(len(self.items), 'file')} ", "muted"), *total] if total else []

    def pick(self, item: FilePatch) -> None:
        super().pick(item)
        self._page.about = [Span(one_line(item.change.path), "bold")]
        self._page.show(item.blocks)
        self._page.paint()

    def turn_to(self, sought: str, way: int) -> bool:
        """Show the next other file that holds `sought`."""
        at, items = self.index or 0, self.items
        for file in (items[(at + way * distance) % len(items)] for distance in range(1, len(items))):
            if sought in file.hunks.lower() and any(sought in block.text.lower() for block in file.blocks):
                self.pick(file)
                return True
        return False

    def row(self, item: FilePatch, width: int) -> Line:
        figures = changed([item.change])
        folder, slash, name = one_line(item.change.path).rpartition("/")
        # The name says more than the folder, so the folder gives way.
        if (room := width - cells(figures) - len(name) - 2) < len(folder):
            folder = "…" + folder[len(folder) - max(room - 1, 0) :]
        return spread([Span(folder + slash if slash else "", "muted"), Span(name)], figures, width)


class Diff(Overlay):
    AUTO_FOCUS = "TextPage"
    BINDINGS = keys.bindings(keys.DIFF)

    def __init__(self, target: Task | Job) -> None:
        super().__init__()
        self._opened_for = self._target = target
        self._page = TextPage("Diff")
        self._files = FileList(self._page)
        self._busy = ""
        self._caveat = Label(classes="caveat")
        self._upstream: list[str] = []

    def compose(self) -> ComposeResult:
        yield Header()
        yield Container(self._files, self._page)
        yield self._caveat
        yield Footer(self._hints)

    def _hints(self) -> list[str]:
        has_files = bool(self._files.items)
        useful = {
            "apply": self._isolated and (has_files or bool(self._upstream)),
            "undo": has_files,
            "redo": has_files and bool(self.console.state.undos),
            "send-back": isinstance(self._target, Task),
            "scope": isinstance(self._opened_for, Task),
            "next-file": has_files,
            "search": has_files,
            "close": True,
        }
        return [id for id, shown in useful.items() if shown]

    @property
    def _isolated(self) -> bool:
        return (self._target.job if isinstance(self._target, Task) else self._target).worktree

    def on_mount(self) -> None:
        self._read()

    def gather(self) -> None:
        wide = self.app.size.width >= _WIDE
        self.set_class(wide, "wide")
        self._files.styles.height = "1fr" if wide else max(min(len(self._files.items), 4), 1) + 2
        state, owner = self.console.state, address(self._target)
        applied = is_applied(self._target, state)
        otherwise = "not applied" if self._isolated else "made in place"
        status = "applied" if applied else otherwise
        style = "success" if applied else "muted"
        self._files.about = [named(owner, state), Span(f" · {self._busy or status}", style)]
        self._files.display, self._caveat.display = bool(self._files.items), bool(self._upstream)

    def _read(self) -> None:
        async def read() -> None:
            try:
                patch = await self.console.send(ReadDiff(target=address(self._target)))
            except UserError as error:
                self._page.show(document(str(error), style="error"))
            else:
                self._files.items = files = await anyio.to_thread.run_sync(parse, patch)
                if files:
                    self._files.pick(files[0])
                else:
                    self._page.show(document("Nothing has changed.", style="muted"))
            self.paint()

        state, target = self.console.state, self._target
        self._upstream = _built_on(target, state) if isinstance(target, Task) and self._isolated else []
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

    def action_apply(self) -> None:
        self.console.start(self._change(Apply(target=address(self._target)), "applying…", "Applied."))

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
            if await console.confirm("Have an agent merge the changes?", str(error), "start a merge task"):
                console.select_job(await console.send(StartMerge(target=address(self._target))))
                self.leave()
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
        async def ask(task: Task) -> None:
            if await send_back(self.console, task):
                self.leave()

        if isinstance(self._target, Task):
            self.console.start(ask(self._target))
        else:
            self.console.toast("Only one task can be sent back. Select it and open its diff.")
