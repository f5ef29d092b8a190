"""Review what agents changed: apply it, undo it or send it back."""

from typing import TYPE_CHECKING

import anyio.to_thread
from textual.app import ComposeResult
from textual.containers import Container

from teams_tui.rules.graph.state import Task, ancestors
from teams_tui.rules.state import Group, State
from teams_tui.rules.work import is_applied
from teams_tui.schema.base import UserError
from teams_tui.schema.commands.user import Apply, ReadDiff, Redo, Retry, StartMerge, Undo
from teams_tui.schema.errors import Conflicting, InTheWay, Skipped
from teams_tui.schema.limits import listed
from teams_tui.ui import keys
from teams_tui.ui.draw.blocks import document
from teams_tui.ui.draw.figures import changed, count
from teams_tui.ui.draw.text import Line, Span, brief, cells, hang, spread, wrap
from teams_tui.ui.panes.bars import Footer, Header
from teams_tui.ui.view.names import address, named
from teams_tui.ui.view.patch import FilePatch, parse
from teams_tui.ui.widgets.rows import Rows

from .dialogs import Label, Question
from .page import Over, Sheet

if TYPE_CHECKING:
    from teams_tui.ui.app import Console

_WIDE = 110


async def send_back(console: "Console", task: Task) -> bool:
    """Ask for a comment. If it is refused, ask again with the text kept."""
    comment: str | None = ""
    while comment := await console.ask(Question(f"Send {task.id} back", "What should change?", comment or "")):
        with console.reporting():
            await console.send(Retry(target=task.address, comment=comment))
            return True
    return False


def _built_on(task: Task, state: State) -> list[str]:
    """The ids of the tasks upstream of it, however far, that changed something."""
    found = ancestors(task)
    upstream = (one for one in task.group.tasks.values() if one in found)
    return [one.id for one in upstream if (work := state.work.get(one.address)) and work.changes]


class Files(Rows[FilePatch]):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__()
        self._sheet, sheet.turn_page = sheet, self.turn_to
        self.about: Line = []

    def caption(self) -> Line:
        return [self.titled("Changes"), Span(" · ", "muted"), *self.about]

    def note(self) -> Line:
        total = changed([file.change for file in self.items])
        return [Span(f"{count(len(self.items), 'file')} ", "muted"), *total] if total else []

    def pick(self, item: FilePatch) -> None:
        super().pick(item)
        self._sheet.about = [Span(brief(item.change.path), "bold")]
        self._sheet.show(item.blocks)
        self._sheet.paint()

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
        folder, slash, name = brief(item.change.path).rpartition("/")
        # The name says more than the folder, so the folder gives way.
        if (room := width - cells(figures) - len(name) - 2) < len(folder):
            folder = "…" + folder[len(folder) - max(room - 1, 0) :]
        return spread([Span(folder * bool(slash) + slash, "muted"), Span(name)], figures, width)


class Diff(Over):
    AUTO_FOCUS = "Sheet"
    BINDINGS = keys.bindings(keys.DIFF)

    def __init__(self, target: Task | Group) -> None:
        super().__init__()
        self._opened_for = self._target = target
        self._sheet = Sheet("Diff")
        self._files = Files(self._sheet)
        self._busy = ""
        self._caveat = Label(self._caveat_lines)
        self._upstream: list[str] = []

    def compose(self) -> ComposeResult:
        yield Header()
        yield Container(self._files, self._sheet)
        yield self._caveat
        yield Footer(self._hints)

    def _caveat_lines(self, width: int) -> list[Line]:
        names = brief(listed(self._upstream, 4))
        text = f"These are its own changes. Applying also brings in what it built on: {names}."
        return hang([Span(" ! ", "warning")], wrap([Span(text, "warning")], width - 3))

    def _hints(self) -> list[str]:
        of_task = ["send-back"] * isinstance(self._target, Task) + ["scope"] * isinstance(self._opened_for, Task)
        can_apply = self._isolated and bool(self._files.items or self._upstream)
        undoing = ["undo", "redo"] if self.host.state.undos else ["undo"]
        of_files = [*undoing, *of_task, "next-file", "search"] if self._files.items else of_task
        return [*["apply"] * can_apply, *of_files, "close"]

    @property
    def _isolated(self) -> bool:
        return (self._target.group if isinstance(self._target, Task) else self._target).worktree

    def on_mount(self) -> None:
        self._read()

    def gather(self) -> None:
        wide = self.app.size.width >= _WIDE
        self.set_class(wide, "wide")
        self._files.styles.height = "1fr" if wide else max(min(len(self._files.items), 4), 1) + 2
        state, owner = self.host.state, address(self._target)
        applied = is_applied(self._target, state)
        standing = "applied" if applied else "not applied" if self._isolated else "made in place"
        ink = "success" if applied else "muted"
        self._files.about = [named(owner, state), Span(f" · {self._busy or standing}", ink)]
        self._files.display, self._caveat.display = bool(self._files.items), bool(self._upstream)

    def _read(self) -> None:
        async def read() -> None:
            try:
                patch = await self.host.send(ReadDiff(target=address(self._target)))
            except UserError as error:
                self._sheet.show(document(str(error), ink="error"))
            else:
                self._files.items = files = await anyio.to_thread.run_sync(parse, patch)
                if files:
                    self._files.pick(files[0])
                else:
                    self._sheet.show(document("Nothing has changed.", ink="muted"))
            self.paint()

        state, target = self.host.state, self._target
        self._upstream = _built_on(target, state) if isinstance(target, Task) and self._isolated else []
        self._files.items, self._sheet.about = (), [named(address(target), state)]
        self._sheet.show(document("Reading the changes…", ink="muted"))
        self.paint()
        self.run_worker(read(), exclusive=True)

    def action_file(self, by: int) -> None:
        self._files.action_move(by)

    def action_scope(self) -> None:
        if isinstance(self._opened_for, Task):
            self._target = self._opened_for.group if self._target is self._opened_for else self._opened_for
            self._read()

    def action_apply(self) -> None:
        self.host.start(self._change(Apply(target=address(self._target)), "applying…", "Applied."))

    def action_undo(self) -> None:
        self.host.start(self._change(Undo(target=address(self._target)), "undoing…", "Undone."))

    def action_redo(self) -> None:
        self.host.start(self._change(Redo(), "redoing…", "Redone."))

    async def _change(self, command: Apply | Undo | Redo, doing: str, done: str) -> None:
        if self._busy:
            return
        host, self._busy = self.host, doing
        host.paint()
        try:
            host.toast(await host.send(command) or done)
        except Conflicting as error:
            if await host.confirm("Have an agent merge the changes?", str(error), "start a merge task"):
                host.select_group(await host.send(StartMerge(target=address(self._target))))
                self.leave()
        except InTheWay as error:
            if await host.confirm("Apply the rest, and keep your files?", str(error), "apply the rest"):
                host.toast(await host.send(command.model_copy(update={"keep_mine": True})))
        except Skipped as error:
            if await host.confirm("Restore the skipped files too?", str(error), "restore them"):
                host.toast(await host.send(command.model_copy(update={"force": True})))
        finally:
            self._busy = ""
            host.paint()

    def action_send_back(self) -> None:
        async def ask(task: Task) -> None:
            if await send_back(self.host, task):
                self.leave()

        if isinstance(self._target, Task):
            self.host.start(ask(self._target))
        else:
            self.host.toast("Only one task can be sent back. Select it and open its diff.")
