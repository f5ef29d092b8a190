"""`demo`: a real session in a scratch repository, with a scripted model."""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teams_tui.cli.demo import shop
from teams_tui.cli.demo.leader import GOAL
from teams_tui.cli.demo.server import scripted_model
from teams_tui.cli.hosting import Hosting
from teams_tui.cli.output import note, say, say_json
from teams_tui.config.context import Context
from teams_tui.config.home import Home
from teams_tui.config.settings import load_settings
from teams_tui.engines.builtin.forks import Forks
from teams_tui.journal.session_store import SessionStore
from teams_tui.rules import session_result
from teams_tui.rules.state import LEADER, State
from teams_tui.schema.commands.user import Say
from teams_tui.schema.events.session import ModelChosen
from teams_tui.schema.settings import ProviderSettings, Settings
from teams_tui.session import markdown
from teams_tui.session.session import Session
from teams_tui.workspace.commands.environment import allowed_environment

_BANNER = "DEMO: scripted model, scratch repository"
_MODEL = "demo/scripted"
_FAREWELL = "The demo's repository is deleted. `teams-tui doctor` shows how to put a real model to work on yours."


def demo(arguments: Namespace) -> int:
    # The shop's tests are approved in advance, for machines on which there is no sandbox to run them in.
    own = {"allow": [shop.TESTS], "trust": False, "max_agents": None, "max_cost": None, "max_tokens": None}
    arguments = Namespace(**vars(arguments) | own)
    arguments.headless |= arguments.json or not sys.stdout.isatty()
    with stage(paced=not arguments.headless) as context, Forks(context.environ) as arguments.forks:
        folder = SessionStore(context.home.sessions(context.project)).create()
        ended = Hosting(arguments, context, folder, begin, banner=_BANNER, show=_show).run()
    if not isinstance(ended, int):
        return demo(arguments)
    note(_FAREWELL)
    return ended


@contextmanager
def stage(*, paced: bool) -> Iterator[Context]:
    with tempfile.TemporaryDirectory(prefix="teams-tui-demo-") as scratch, scripted_model(paced=paced) as address:
        context = _context(Path(scratch).resolve(), address)
        shop.build(context.project, context.environ)
        yield context


def _context(scratch: Path, address: str) -> Context:
    """With none of the user's secrets, proxies or agent files. Their choice of theme, keys and sandbox carries over."""
    usual = Home.locate(os.environ)
    liked = load_settings(usual)
    environ = allowed_environment(os.environ, liked.pass_env)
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
    providers = {"demo": ProviderSettings(base_url=address)}
    settings = Settings(providers=providers, theme=liked.theme, keys=liked.keys, sandbox=liked.sandbox)
    return Context(scratch / "shop", scratch / "shop", home, environ, settings)


async def begin(session: Session) -> None:
    session.core.record(ModelChosen(model=_MODEL, payer="nobody"))
    await session.send(Say(to=LEADER, text=GOAL))


def _show(state: State, *, as_json: bool) -> None:
    """Unlike any other session, this one cannot be resumed."""
    if as_json:
        say_json(session_result.result(state))
    elif session_result.status(state) != "interrupted":
        say(markdown.account(state))
