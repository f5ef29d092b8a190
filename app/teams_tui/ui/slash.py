"""The commands that are typed after a slash, and offered in the palette."""

import asyncio
from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from math import isfinite
from typing import TYPE_CHECKING, NamedTuple

from teams_tui.schema.commands import user
from teams_tui.schema.errors import UntrustedDefaults, UserError
from teams_tui.schema.listing import Listing
from teams_tui.ui.draw.figures import ago, compact, dollars
from teams_tui.ui.draw.text import Line, Span, fit, one_line
from teams_tui.ui.options import Switch

if TYPE_CHECKING:
    from teams_tui.ui.app import Console

Handler = Callable[["Console", str], Awaitable[None]]
_VIEWS = ("You argue for the simplest thing that works.", "You look for what could go wrong.", "You weigh both sides.")


class Slash(NamedTuple):
    usage: str
    """In capitals what must follow the name, in brackets what may."""
    help: str
    run: Handler

    @property
    def needs_argument(self) -> bool:
        return self.usage[:1].isupper()


COMMANDS: dict[str, Slash] = {}


def _command(name: str, usage: str, help: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        COMMANDS[name] = Slash(usage, help, handler)
        return handler

    return register


async def run(console: "Console", name: str, argument: str) -> None:
    if not (command := COMMANDS.get(name)):
        hint = "".join(f" Did you mean /{near}?" for near in get_close_matches(name, COMMANDS, 1))
        raise UserError(f"There is no command /{name}.{hint or ' /help lists them.'}")
    if command.needs_argument and not argument.strip():
        raise UserError(f"Write /{name} {command.usage}.")
    await command.run(console, argument.strip())


def _path(argument: str) -> str:
    """Terminals put quotes around a file that is dropped on them."""
    return argument[1:-1] if len(argument) > 1 and argument[0] == argument[-1] in "'\"" else argument


async def _start(console: "Console", command: user.StartFile | user.StartPlan) -> None:
    try:
        console.select_job(await console.send(command))
    except UntrustedDefaults as error:
        if await console.confirm("Use this project's defaults?", str(error), "trust them until they change"):
            await console.send(user.TrustProject(message=str(error)))
            console.select_job(await console.send(command))


@_command("run", "FILE", "Start a run or a team from a plan file")
async def _run(console: "Console", argument: str) -> None:
    await _start(console, user.StartFile(path=_path(argument)))


@_command("task", "PROMPT", "Give one task to one agent")
async def _task(console: "Console", argument: str) -> None:
    task = {"id": "task", "prompt": argument, "access": "write"}
    plan = {"name": one_line(argument)[:60], "worktree": console.state.branch is not None, "tasks": [task]}
    await _start(console, user.StartPlan(plan=plan))


@_command("team", "OBJECTIVE", "Put a question to three members that only read")
async def _team(console: "Console", argument: str) -> None:
    ids = ("builder", "skeptic", "judge")
    members = [{"id": id, "prompt": view, "access": "read"} for id, view in zip(ids, _VIEWS, strict=True)]
    plan = {"objective": argument, "members": members, "reporterId": "judge"}
    await _start(console, user.StartPlan(plan=plan))


@_command("save", "FILE", "Save the selected run or team as a YAML plan")
async def _save(console: "Console", argument: str) -> None:
    if not (job := console.selected_job):
        raise UserError("There is no run or team to save.")
    reply = await console.send(user.SavePlan(target=job.id, path=_path(argument)))
    console.toast(reply or f"Saved {job.id} to {argument}.")


@_command("export", "[FILE]", "Write the session to a Markdown file")
async def _export(console: "Console", argument: str) -> None:
    path = _path(argument) or f"session-{console.state.id}.md"
    console.toast(await console.send(user.Export(path=path)) or f"Wrote {path}.")


async def usable_models(console: "Console") -> list[str]:
    return (await console.send(user.ListModels())).splitlines()


async def ask_model(console: "Console", models: list[str]) -> None:
    choices = {model: [Span(one_line(model))] for model in models}
    if model := await console.choose("Choose a model", choices, console.state.choice.model):
        await console.send(user.ChooseModel(model=model))


@_command("model", "[PROVIDER/NAME]", "Choose the session's model")
async def _model(console: "Console", argument: str) -> None:
    if argument:
        await console.send(user.ChooseModel(model=argument))
    elif models := await usable_models(console):
        await ask_model(console, models)
    else:
        raise UserError("No model is set up. “teams-tui doctor” says how to get one.")


@_command("budget", "[USD]", "Set the session's budget, or raise one that is spent")
async def _budget(console: "Console", argument: str) -> None:
    budget = None
    if argument:
        try:
            amount = float(argument.removeprefix("$"))
        except ValueError:
            amount = 0
        if not (isfinite(amount) and amount > 0):
            raise UserError(
                f"{argument!r} is not an amount of dollars. Write, for example, /budget 25 or /budget 2.50."
            )
        budget = console.state.budget.model_copy(update={"max_cost": amount})
    await console.send(user.SetBudget(budget=budget))


@_command("theme", "[NAME]", "Switch the theme, and remember it")
async def _theme(console: "Console", argument: str) -> None:
    before, names = console.theme, console.options.themes
    choices = {name: [Span(one_line(name))] for name in names}
    name = argument or await console.choose("Choose a theme", choices, before, preview=console.set_theme)
    if name and name not in names:
        raise UserError(f"There is no theme {name!r}. There are: {', '.join(names)}.")
    console.set_theme(name or before)
    if name:
        await console.send(user.ChooseTheme(theme=name))


def describe(listing: Listing, now: float) -> Line:
    spent = f"{compact(listing.tokens)} tok" if listing.cost is None else dollars(listing.cost)
    style = {"completed": "success", "failed": "error", "interrupted": "warning"}.get(listing.status, "muted")
    facts = f"{ago(now - listing.started):<15}{spent if listing.tokens else '':>8}  "
    return [*fit([Span(listing.status, style)], 12), Span(facts, "muted"), Span(one_line(listing.title) or listing.id)]


async def other_sessions(console: "Console") -> list[Listing]:
    """The newest first."""
    listings = await asyncio.to_thread(console.options.past)
    return sorted((one for one in listings if one.id != console.state.id), key=lambda one: -one.started)


@_command("sessions", "", "Open an earlier session of this project")
async def _sessions(console: "Console", argument: str) -> None:
    if not (listings := await other_sessions(console)):
        raise UserError("This project has no other session.")
    if id := await console.choose("Sessions", {one.id: describe(one, console.now) for one in listings}):
        console.leave(Switch(session=id))


@_command("demo", "", "Leave for the scripted demo")
async def _demo(console: "Console", argument: str) -> None:
    console.leave(Switch(demo=True))


@_command("help", "", "Show the keys and commands")
async def _help(console: "Console", argument: str) -> None:
    console.main.action_help()


@_command("quit", "", "Quit; the session can be resumed")
async def _quit(console: "Console", argument: str) -> None:
    console.leave(None)
