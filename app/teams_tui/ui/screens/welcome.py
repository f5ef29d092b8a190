"""What a session that starts empty asks first: whether to resume, and which model to use."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from teams_tui.schema.commands.user import ChooseModel
from teams_tui.ui import slash
from teams_tui.ui.console import Console
from teams_tui.ui.draw.blocks import Block, document, heading, remark
from teams_tui.ui.draw.figures import ago
from teams_tui.ui.draw.text import Span, one_line
from teams_tui.ui.options import Switch
from teams_tui.ui.panes.bars import Header
from teams_tui.ui.screens.dialogs import Label, buttons
from teams_tui.ui.screens.page import Overlay, TextPage

_WAYS = (
    ("An API key", "Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY."),
    ("A local model", "Start Ollama, or point OPENAI_BASE_URL at your own server."),
    ("Your own agent", "Install Claude Code, Codex, Gemini CLI or Pi, and sign in."),
)


_DEMO = "A scripted tour in a scratch repository, with no key."


async def greet(console: Console) -> None:
    state = console.state
    if not state.agents and (others := await slash.other_sessions(console)) and others[0].status == "interrupted":
        last = others[0]
        about = f"{one_line(last.title) or last.id}\nStarted {ago(console.now - last.started)}, and interrupted."
        # A question that opens late must not take the keys of someone who has begun.
        if state.agents or not console.is_untouched:
            console.toast("The last session was interrupted. /sessions resumes it.")
        elif await console.confirm("Resume the last session?", about, "resume"):
            console.exit(Switch(session=last.id))
            return
    if state.choice.is_empty:
        models = await slash.usable_models(console)
        if len(models) > 1:
            await slash.ask_model(console, models)
        elif models:
            await console.send(ChooseModel(model=models[0]))
        else:
            await console.ask(Welcome())


class Welcome(Overlay):
    BINDINGS: ClassVar[list[BindingType]] = [("d,enter", "demo"), ("q", "quit")]

    def compose(self) -> ComposeResult:
        page = TextPage("Welcome")
        blocks: list[Block] = [
            Block(lambda width, _: [[]]),
            heading("teams-tui puts teams of AI agents to work on your code"),
            *document("They need a model. Set up one of these, then start again.", style=""),
            Block(lambda width, _: [[]]),
            *(remark([Span(f"{name:<16}", "bold")], [Span(how)]) for name, how in _WAYS),
            heading("Or look around first"),
            remark([Span(f"{'Press d':<16}", "bold", "screen.demo")], [Span(_DEMO, "", "screen.demo")]),
        ]
        if found := self.console.options.welcome():
            blocks += [heading("On this machine"), *document(found, style="muted")]
        page.show(blocks)
        yield Header()
        yield page
        choices = buttons(
            ("d", "run the demo", "demo"), ("esc", "go on without a model", "close"), ("q", "quit", "quit")
        )
        yield Label(self.console.palette.text([Span(" "), *choices]))

    def action_demo(self) -> None:
        self.app.exit(Switch(demo=True))

    def action_quit(self) -> None:
        self.app.exit()
