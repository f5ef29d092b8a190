"""`demo`: a real session in a scratch repository, with a scripted model."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from teams_tui.api import sessions, starting
from teams_tui.api.location import Location
from teams_tui.api.options import SessionOptions
from teams_tui.api.results import result_of
from teams_tui.api.terms import Terms
from teams_tui.cli.demo import shop
from teams_tui.cli.demo.leader import GOAL
from teams_tui.cli.demo.server import scripted_model
from teams_tui.cli.foreground import frontend_for, host
from teams_tui.cli.invocation import Invocation
from teams_tui.cli.output import note, say, say_json
from teams_tui.config.home import Home
from teams_tui.engines.builtin.children import Children
from teams_tui.schema.events.session import ModelChosen
from teams_tui.workspace.commands.environment import allowed_environment

if TYPE_CHECKING:
    from teams_tui.ui.options import Switch

_BANNER = "DEMO: scripted model, scratch repository"
_MODEL = "demo/scripted"
# The shop's tests are approved in advance, for machines on which there is no sandbox to run them in.
_OPTIONS = SessionOptions(model=_MODEL, allow=(shop.TESTS,))
_FAREWELL = "The demo's repository is deleted. `teams-tui doctor` shows how to put a real model to work on yours."


def demo(location: Location, headless: bool, as_json: bool) -> "int | Switch":
    headless |= as_json or not sys.stdout.isatty()
    with stage(location, paced=not headless) as scratch, Children(scratch.environ) as children:
        invocation = Invocation(scratch, _OPTIONS, children, headless, as_json)
        ended = anyio.run(host, invocation, start_in(scratch), frontend_for(invocation, banner=_BANNER))
    if ended.switch:
        return ended.switch
    # Unlike any other session, this one cannot be resumed.
    if as_json:
        say_json(result_of(ended.state).to_json())
    elif sessions.status(ended.state) != "interrupted":
        say(sessions.account(ended.state))
    note(_FAREWELL)
    return ended.exit_status


def start_in(scratch: Location) -> starting.Start:
    start = starting.for_goal(Terms(scratch.context, _OPTIONS), GOAL)
    return replace(start, chosen=ModelChosen(model=_MODEL, payer="nobody"))


@contextmanager
def stage(users: Location, *, paced: bool) -> Iterator[Location]:
    with tempfile.TemporaryDirectory(prefix="teams-tui-demo-") as folder, scripted_model(paced=paced) as address:
        scratch = Path(folder).resolve()
        environ = _make_home(users, scratch, address)
        shop.build(scratch / "shop", environ)
        yield Location(scratch / "shop", environ)


def _make_home(users: Location, scratch: Path, address: str) -> dict[str, str]:
    """With none of the user's secrets, proxies or agent files. Their choice of theme, keys and sandbox carries over."""
    usual, liked = users.home, users.context.settings
    environ = allowed_environment(users.environ, liked.pass_env)
    environ = {name: value for name, value in environ.items() if not name.lower().endswith("_proxy")}
    environ |= {
        "HOME": str(scratch),
        "TEAMS_TUI_HOME": str(scratch / "teams-tui"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), environ.get("PATH", os.defpath)]),
    }
    environ.pop("XDG_CONFIG_HOME", None)
    home = Home.locate(environ)
    home.settings.mkdir()
    if usual.themes.is_dir():
        home.themes.symlink_to(usual.themes)
    settings = liked.model_dump(include={"theme", "keys", "sandbox"}) | {"providers": {"demo": {"baseUrl": address}}}
    home.settings_file.write_text(json.dumps(settings, ensure_ascii=False), "utf-8")
    return environ
