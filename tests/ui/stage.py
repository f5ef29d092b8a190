"""A console over the pure rules, with the test playing the agents."""

import inspect
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from textual.events import Paste

from teams_tui.config.themes import load_themes
from teams_tui.rules.session_result import is_busy
from teams_tui.schema.commands import user
from teams_tui.schema.events.base import Delta
from teams_tui.schema.events.entries import Entry
from teams_tui.schema.events.session import ModelChosen
from teams_tui.session.core import StatePublisher
from teams_tui.ui.app import ConsoleApp
from teams_tui.ui.options import ConsoleOptions

THEMES, _ = load_themes(Path(__file__).parent / "no-such-folder")
SMALL, LARGE = (80, 24), (160, 48)
_OF_THE_RULES = (
    user.Say,
    user.Cancel,
    user.Retry,
    user.Answer,
    user.SetBudget,
    user.SendComments,
    user.Discard,
    user.AddItem,
    user.EditItem,
    user.EditNotes,
    user.DropTask,
    user.Pick,
)


class _Records(list):
    def __init__(self, records, on_added):
        super().__init__(records)
        self._on_added = on_added

    def __iadd__(self, records):
        self._on_added(records)
        return super().__iadd__(records)


class RulesClient(StatePublisher):
    """Commands that need more than the rules get their reply from `replies`: a text, an error or a function."""

    def __init__(self, driver, replies=None, model="anthropic/claude-sonnet-4-5"):
        super().__init__(driver.state)
        if model:
            driver.emit(ModelChosen(model=model, payer="ANTHROPIC_API_KEY"))
        self.driver, self.replies, self.sent = driver, replies or {}, []
        driver.records = _Records(driver.records, self._announce)

    def _announce(self, records):
        if records:
            self.publish(list(records))
            self.wake()

    @property
    def is_done(self):
        return not is_busy(self.state)

    def stream(self, name, text, kind="text"):
        self.publish([Delta(self.driver[name].address, kind, text)])

    async def send(self, command):
        self.sent.append(command)
        if isinstance(command, _OF_THE_RULES) and type(command) not in self.replies:
            return self.driver.send(command) or ""
        reply = self.replies.get(type(command), "")
        if isinstance(reply, Exception):
            raise reply
        reply = reply(command) if callable(reply) else reply
        return await reply if inspect.isawaitable(reply) else reply

    async def past(self, after=0):
        return [record for record in self.driver.records if record.seq > after and not isinstance(record.event, Entry)]

    async def history(self, agent):
        return [r for r in self.driver.records if isinstance(r.event, Entry) and r.event.agent == agent]


def console(client, **options):
    return ConsoleApp(client, ConsoleOptions(**{"themes": THEMES, "clock": lambda: client.driver.now, **options}))


class User:
    """Presses keys and reads the screen."""

    def __init__(self, pilot, client):
        self.pilot, self.app, self.client = pilot, pilot.app, client

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    def line(self, text):
        return next(line for line in self.lines if text in line)

    async def until(self, condition):
        with anyio.move_on_after(30):
            while not condition():
                await anyio.sleep(0.01)
            return
        raise AssertionError(f"It did not happen. The screen:\n{self.screen}")

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def loses(self, text):
        await self.until(lambda: text not in self.screen)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def types(self, text):
        """All but the last character arrive as a paste, since each key press takes a frame."""
        self.app.post_message(Paste(text[:-1]))
        await self.pilot.pause()
        await self.press(text[-1])

    async def says(self, text):
        await self.types(text)
        await self.press("enter")

    def find(self, text):
        line = self.line(text)
        return line.index(text), self.lines.index(line)

    async def clicks(self, text, times=1):
        await self.sees(text)
        await self.pilot.click(offset=self.find(text), times=times)


@asynccontextmanager
async def opened(driver, size=LARGE, replies=None, model="anthropic/claude-sonnet-4-5", **options):
    app = console(client := RulesClient(driver, replies, model), **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        await pilot.pause()
        yield User(pilot, client)
