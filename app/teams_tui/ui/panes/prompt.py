"""Where the user types."""

import os
import re
from difflib import get_close_matches
from os.path import commonprefix

from textual import events
from textual.widgets import TextArea

from teams_tui.rules.state import LEADER, Job, job_of
from teams_tui.schema.commands.user import Cancel, RunShell, Say, StopShell
from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.truncation import size
from teams_tui.ui import keys, slash
from teams_tui.ui.draw.text import Line, Span, cells, clean, clip, styled
from teams_tui.ui.panes.completion import Completion, Suggestions, completions, last_word
from teams_tui.ui.panes.dropped import as_attachments
from teams_tui.ui.view.names import named
from teams_tui.ui.view.needs import needs
from teams_tui.ui.widgets.lines import ConsoleWidget, Lines

_ADDRESSED = re.compile(r"@(\S+?)[:,]?(?:\s+|$)(.*)", re.DOTALL)
_COMMAND = re.compile(r"/([\w-]+)(?:\s+|$)(.*)", re.DOTALL)
_PATH = re.compile(r'^"|[/.\\]')
_NEAR = 0.75
_LONG_PASTE = 4_000


class Prompt(TextArea, ConsoleWidget):
    BINDINGS = keys.bindings(keys.PROMPT, priority=False)

    def __init__(self, suggestions: Suggestions) -> None:
        super().__init__(id="prompt", compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self.to = LEADER
        self._suggestions = suggestions
        self._sent: list[str] = []
        self._recalled = 0
        """How far back in what was sent; 0 is the draft."""
        self._draft = ""
        self._pastes: dict[str, str] = {}
        self._offered_for = ""
        self._doubted = ""
        """What was last taken for a misspelt command or name. Sent again, it is a message."""

    def on_mount(self) -> None:
        self.address(LEADER)

    def address(self, to: str) -> None:
        self.to = to
        if question := next((need for need in needs(self.console.state) if need.agent == to and need.takes_text), None):
            self.placeholder = question.hint
        else:
            self.placeholder = "Say what you want, @ someone, or / for commands" if to == LEADER else "Write a message"

    def put(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end)

    @property
    def is_used(self) -> bool:
        return bool(self.text or self._sent)

    @property
    def _before(self) -> str:
        return self.get_text_range((0, 0), self.cursor_location)

    @property
    def _offered(self) -> list[Completion]:
        """Keys may come faster than suggestions are made."""
        return self._suggestions.offered if self._offered_for == self._before else []

    def _offer(self, found: list[Completion]) -> None:
        self._offered_for = self._before
        self._suggestions.offer(found)

    def on_text_area_changed(self) -> None:
        if self._offered_for != self._before:
            self._offer([] if self._recalled else completions(self._before, self.console.state, paths=False))

    def on_blur(self) -> None:
        self._offer([])

    async def on_key(self, event: events.Key) -> None:
        """Textual would run a binding later, by when the characters that follow its key may have been inserted."""
        if not event.is_printable and (bound := self.screen.active_bindings.get(event.key)) and bound.node is self:
            event.prevent_default()
            event.stop()
            await self.run_action(bound.binding.action)

    def on_paste(self, event: events.Paste) -> None:
        """A long paste is kept aside, since wrapping it here would hold up the whole session."""
        event.prevent_default()
        event.stop()
        text = re.sub(r"\r\n?", "\n", event.text)
        if size(text) > MESSAGE_BYTES:
            self.console.toast("That is more than the 1 MB a message may hold. Name the file instead.", error=True)
            return
        if len(text) > _LONG_PASTE:
            token = f"[paste {len(self._pastes) + 1}: {len(text):,} characters]"
            self._pastes[token], text = text, token
        elif not (self.text.startswith("!") or _COMMAND.fullmatch(self.text)) and (dropped := as_attachments(text)):
            text = f" {dropped}" if self._before[-1:].strip() else dropped
        self._type(clean(text, tabs=True))

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def action_newline(self) -> None:
        self._type("\n")

    async def action_leave(self) -> None:
        if self._offered:
            self._offer([])
        else:
            await self.run_action("screen.leave_prompt")

    def action_stop_leader(self) -> None:
        self.console.command(StopShell() if self.console.state.shell_command else Cancel(target=LEADER))

    def action_step(self, by: int) -> None:
        if self._offered:
            self._suggestions.step(by)
        elif by < 0 and not self.navigator.is_first_wrapped_line(self.cursor_location):
            self.action_cursor_up()
        elif by > 0 and not self.navigator.is_last_wrapped_line(self.cursor_location):
            self.action_cursor_down()
        elif 0 <= self._recalled - by <= len(self._sent):
            self._draft = self._draft if self._recalled else self.text
            self._recalled -= by
            self.put(self._sent[-self._recalled] if self._recalled else self._draft)

    def action_complete(self) -> None:
        if self._offered:
            self.accept(self._suggestions.chosen)
        elif not self.text:
            self.call_next(self.run_action, "screen.pane(1)")
        elif found := completions(self._before, self.console.state, paths=True):
            self._replace_word(commonprefix([completion.text for completion in found]))  # noqa: RUF071
            self._offer(found if len(found) > 1 else [])

    def accept(self, index: int) -> None:
        self._replace_word(self._suggestions.offered[index].text)
        self._offer([])

    def _replace_word(self, text: str) -> None:
        row, column = self.cursor_location
        start = (row, column - len(last_word(self._before)))
        self.replace(clean(text), start, (row, column), maintain_selection_offset=False)

    def action_send(self, interrupt: bool) -> None:
        offered = self._offered
        if offered and last_word(self._before) not in [completion.text.strip() for completion in offered]:
            self.accept(self._suggestions.chosen)
        elif (typed := self.text).strip():
            self._recalled = 0
            if self._sent[-1:] != [typed]:
                self._sent.append(typed)
            self.clear()
            self.app.run_worker(self._send(typed, self.to, interrupt))

    async def _send(self, typed: str, to: str, interrupt: bool) -> None:
        text = typed.strip()
        for token, pasted in self._pastes.items():
            text = text.replace(token, pasted)
        try:
            if (match := _COMMAND.fullmatch(text)) and self._is_command(text, match[1], match[2]):
                await slash.run(self.console, match[1], match[2])
                return
            if text.startswith("!"):
                await self.console.send(RunShell(command=text[1:]))
                return
            if (match := _ADDRESSED.fullmatch(text)) and self._is_addressee(text, match[1]):
                to, text = self._everyone() if match[1] == "all" else match[1], match[2]
            await self.console.send(Say(to=to, text=text, interrupt=interrupt))
        except UserError as error:
            self.console.toast(str(error), error=True)
            self.put(typed + self.text)

    def _is_command(self, text: str, name: str, argument: str) -> bool:
        """A route or a folder starts with a slash too."""
        if command := slash.COMMANDS.get(name):
            if command.usage or not argument:
                return True
            self._doubt(text, f"/{name} takes nothing after it.")
        elif near := get_close_matches(name.lower(), slash.COMMANDS, 1, _NEAR):
            self._doubt(text, f"There is no command /{name}. Did you mean /{near[0]}?")
        elif not argument:
            self._doubt(text, f"There is no command /{name}. /help lists them.")
        return False

    def _is_addressee(self, text: str, word: str) -> bool:
        """An agent of that name goes before a file. What looks like neither may be a package or a decorator."""
        state = self.console.state
        try:
            return bool(word in (LEADER, "all") or state.find(word))
        except UserError as error:
            path = os.path.join(state.cwd, os.path.expanduser(word))  # noqa: PTH111, PTH118 (these cannot raise)
            is_path = _PATH.search(word) and word.partition("/")[0] not in state.jobs
            if not is_path and not os.path.exists(path):  # noqa: PTH110
                self._doubt(text, str(error))
        return False

    def _doubt(self, text: str, why: str) -> None:
        if self._doubted != text:
            self._doubted = text
            raise UserError(f"{why} To send this as it is, press {self.console.key('send')} again.")

    def _everyone(self) -> str:
        state, selected = self.console.state, self.console.selected
        job = job_of(selected) if selected else None
        jobs: list[Job] = [job] if job else list((state.active or state.jobs).values())
        if len(jobs) != 1:
            raise UserError("Select the run or team that @all should reach, or name it, as in @team_1.")
        return jobs[0].id


class Addressee(Lines):
    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self._prompt = prompt

    def draw(self, width: int, height: int) -> list[Line]:
        name = clip([named(self._prompt.to, self.console.state)], 20)
        line = [Span("to ", "muted"), *name, Span(" › ", "accent" if self._prompt.has_focus else "muted")]
        if cells(line) != width:
            self.styles.width = cells(line)
        return [line if self.screen.has_class("tall") else styled(line, "surface")]

    def clicked(self, x: int, y: int, times: int) -> None:
        self._prompt.focus()
