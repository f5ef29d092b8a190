"""The commands that are typed after a slash, and offered in the palette."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from math import isfinite
from typing import NamedTuple

from teams_tui.schema.commands import user
from teams_tui.schema.errors import UntrustedDefaults, UserError
from teams_tui.schema.listing import Listing
from teams_tui.schema.model_choice import EFFORTS
from teams_tui.ui.console import Console
from teams_tui.ui.draw.figures import ago, compact, dollars
from teams_tui.ui.draw.text import Line, Span, fit, one_line
from teams_tui.ui.options import Switch
from teams_tui.ui.planning import choose_plan, with_its_inputs

Handler = Callable[[Console, str], Awaitable[None]]
_USUAL = "default"
_VIEWS = ("You argue for the simplest thing that works.", "You look for what could go wrong.", "You weigh both sides.")


class Slash(NamedTuple):
    usage: str
    """In capitals what must follow the name, in brackets what may."""
    help: str
    run: Handler

    @property
    def needs_argument(self) -> bool:
        return self.usage[:1].isupper()


async def run(console: Console, name: str, argument: str) -> None:
    command = COMMANDS[name]
    if command.needs_argument and not argument.strip():
        raise UserError(f"Write /{name} {command.usage}.")
    await command.run(console, argument.strip())


def _path(argument: str) -> str:
    """Terminals put quotes around a file that is dropped on them."""
    is_quoted = len(argument) > 1 and argument[0] in "'\"" and argument.endswith(argument[0])
    return argument[1:-1] if is_quoted else argument


async def _start(console: Console, command: user.StartFile | user.StartPlan) -> None:
    try:
        console.select_job(await console.send(command))
    except UntrustedDefaults as error:
        if await console.confirm("Use this project's defaults?", str(error), "trust them until they change"):
            await console.send(user.TrustProject(message=str(error)))
            console.select_job(await console.send(command))


async def _run(console: Console, argument: str) -> None:
    if command := await with_its_inputs(console, _path(argument)):
        await _start(console, command)


async def _plans(console: Console, argument: str) -> None:
    if name := await choose_plan(console):
        await _run(console, name)


async def _stats(console: Console, argument: str) -> None:
    from teams_tui.ui.screens.page import Page
    from teams_tui.ui.view.stats import stats_blocks

    blocks = stats_blocks(json.loads(await console.send(user.ReadStats())))
    console.push_screen(Page("How each model has done in this project", lambda: blocks))


async def _task(console: Console, argument: str) -> None:
    task = {"id": "task", "prompt": argument, "access": "write"}
    plan = {"name": one_line(argument)[:60], "worktree": console.branch is not None, "tasks": [task]}
    await _start(console, user.StartPlan(plan=plan))


async def _team(console: Console, argument: str) -> None:
    ids = ("builder", "skeptic", "judge")
    members = [{"id": id, "prompt": view, "access": "read"} for id, view in zip(ids, _VIEWS, strict=True)]
    plan = {"objective": argument, "members": members, "reporterId": "judge"}
    await _start(console, user.StartPlan(plan=plan))


async def _save(console: Console, argument: str) -> None:
    if not (job := console.selected_job):
        raise UserError("There is no run or team to save.")
    reply = await console.send(user.SavePlan(target=job.id, path=_path(argument)))
    console.toast(reply or f"Saved {job.id} to {argument}.")


async def _export(console: Console, argument: str) -> None:
    path = _path(argument) or f"session-{console.state.id}.md"
    console.toast(await console.send(user.Export(path=path)) or f"Wrote {path}.")


async def usable_models(console: Console) -> list[str]:
    return (await console.send(user.ListModels())).splitlines()


async def ask_model(console: Console, models: list[str]) -> None:
    choices = {model: [Span(one_line(model))] for model in models}
    if model := await console.choose("Choose a model", choices, console.state.choice.model):
        await console.send(user.ChooseModel(model=model))


async def _model(console: Console, argument: str) -> None:
    if argument:
        await console.send(user.ChooseModel(model=argument))
    elif models := await usable_models(console):
        await ask_model(console, models)
    else:
        raise UserError("No model is set up. “teams-tui doctor” says how to get one.")


async def _effort(console: Console, argument: str) -> None:
    levels = {level: [Span(level)] for level in (_USUAL, *EFFORTS)}
    if level := argument.lower() or await console.choose("Effort", levels, console.state.choice.effort):
        if level not in levels:
            raise UserError(f"Choose one of: {', '.join(levels)}.")
        await console.send(user.ChooseEffort.model_validate({"effort": None if level == _USUAL else level}))


async def _budget(console: Console, argument: str) -> None:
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


async def _theme(console: Console, argument: str) -> None:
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


async def other_sessions(console: Console) -> list[Listing]:
    """The newest first."""
    listings = await asyncio.to_thread(console.options.past)
    return sorted((one for one in listings if one.id != console.state.id), key=lambda one: -one.started)


async def _sessions(console: Console, argument: str) -> None:
    if not (listings := await other_sessions(console)):
        raise UserError("This project has no other session.")
    if id := await console.choose("Sessions", {one.id: describe(one, console.now) for one in listings}):
        console.leave(Switch(session=id))


async def _commit(console: Console, argument: str) -> None:
    from teams_tui.ui.committing import commit, job_to_commit

    await commit(console, job_to_commit(console), argument or None)


async def _pr(console: Console, argument: str) -> None:
    from teams_tui.ui.committing import job_to_commit, pull_request

    if argument not in ("", "--watch", "watch"):
        raise UserError("Write /pr, or /pr --watch.")
    await pull_request(console, job_to_commit(console), watch=bool(argument))


async def _board(console: Console, argument: str) -> None:
    await console.run_action("screen.board")


async def _servers(console: Console, argument: str) -> None:
    from teams_tui.ui.servers import servers

    await servers(console, argument)


async def _clear(console: Console, argument: str) -> None:
    await console.send(user.ClearLeader())


async def _compact(console: Console, argument: str) -> None:
    await console.send(user.CompactLeader(focus=argument))


async def _demo(console: Console, argument: str) -> None:
    console.leave(Switch(demo=True))


async def _help(console: Console, argument: str) -> None:
    await console.run_action("screen.help")


async def _quit(console: Console, argument: str) -> None:
    console.leave(None)


COMMANDS = {
    "run": Slash("FILE", "Start a run or a team from a plan's file or name", _run),
    "plans": Slash("", "Choose a plan to start", _plans),
    "stats": Slash("", "Show how each model has done in this project", _stats),
    "task": Slash("PROMPT", "Give one task to one agent", _task),
    "team": Slash("OBJECTIVE", "Put a question to three members that only read", _team),
    "board": Slash("", "Show and edit the team's board and notes", _board),
    "commit": Slash("[BRANCH]", "Make a branch with a commit for each task", _commit),
    "pr": Slash("[--watch]", "Push that branch and open a draft pull request", _pr),
    "clear": Slash("", "Start the leader's conversation afresh", _clear),
    "compact": Slash("[FOCUS]", "Replace the leader's conversation by its notes", _compact),
    "save": Slash("FILE", "Save the selected run or team as a YAML plan", _save),
    "export": Slash("[FILE]", "Write the session to a Markdown file", _export),
    "model": Slash("[PROVIDER/NAME]", "Choose the session's model", _model),
    "servers": Slash("[NAME]", "Check the MCP servers, or approve and start one", _servers),
    "effort": Slash("[LEVEL]", "Choose how hard the session's models think", _effort),
    "budget": Slash("[USD]", "Set the session's budget, or raise one that is spent", _budget),
    "theme": Slash("[NAME]", "Switch the theme, and remember it", _theme),
    "sessions": Slash("", "Open an earlier session of this project", _sessions),
    "demo": Slash("", "Leave for the scripted demo", _demo),
    "help": Slash("", "Show the keys and commands", _help),
    "quit": Slash("", "Quit; the session can be resumed", _quit),
}
