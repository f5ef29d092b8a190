"""The commands that start or continue a session. All that can be refused is refused before anything starts."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from teams_tui.config.context import Context
from teams_tui.config.plan_file import read_plan
from teams_tui.config.problems import ModelNeeded
from teams_tui.journal.shelf import is_live
from teams_tui.rules.leader.state import GUEST, leader_of
from teams_tui.rules.state import LEADER
from teams_tui.rules.turns import check_message
from teams_tui.schema.base import UserError
from teams_tui.schema.commands.user import Retry, Say, StartMerge
from teams_tui.schema.events.session import SessionKind
from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.plan import BUILT_IN, ResolvedRun
from teams_tui.schema.roles import Role
from teams_tui.session import desk, planning, preflight
from teams_tui.session.preflight import Resolved, Trust
from teams_tui.session.session import Session

from .changes import target_of
from .hosting import Hosting
from .listing import shelf
from .output import ask as ask_user
from .output import confirm
from .showing import stored

T = TypeVar("T")

_NO_MODEL = """\
No model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY, start Ollama, or name \
one with --model PROVIDER/NAME. `teams-tui doctor` shows what was found, and `teams-tui demo` needs no model."""


class Cast:
    """The session's model and engine."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.context = context = Context.load(Path.cwd(), os.environ)
        usual = context.settings.engine or BUILT_IN
        engine = arguments.engine or usual
        self.engine = None if engine == BUILT_IN == usual else engine
        self.model = context.asked_model(arguments.model) or (context.settings.model if engine == usual else None)
        if self.model and engine == BUILT_IN:
            context.models.split(self.model)

    def settle(self, attempt: Callable[[], T]) -> T:
        """Do what may turn out to need a model."""
        try:
            return attempt()
        except ModelNeeded:
            self.model = self._choose()
            return attempt()

    def _choose(self) -> str:
        choices = self.context.models.choices()
        if len(choices) <= 1:
            if not choices:
                raise UserError(_NO_MODEL) from None
            return choices[0]
        menu = {str(number): model for number, model in enumerate(choices, 1)}
        lines = "".join(f"  {number}. {model}\n" for number, model in menu.items())
        if self.arguments.headless or not (model := menu.get(ask_user(f"{lines}Which model? "))):
            raise UserError(f"Several models are usable. Choose one with --model: {', '.join(choices)}.") from None
        self.context.remembered.remember(model=model)
        return model

    def clear(self, subject: Resolved | Role, used: preflight.Cast) -> None:
        """Make sure that what is about to start can, and may."""
        arguments, trust = self.arguments, Trust(self.context, subject)
        if not arguments.detach:
            preflight.warm_up(self.context, arguments.forks, used)
        if isinstance(subject, Role):
            preflight.confirm(self.context, used)
        else:
            preflight.check(self.context, subject)
        if trust.needs and not arguments.trust:
            if arguments.headless or not confirm(f"{trust.needs}\nAllow this, now and whenever it is unchanged?"):
                raise UserError(f"{trust.needs} Nothing was started. Pass --trust to approve it.")
            trust.remember()

    def announce(self, session: Session) -> None:
        session.core.record(planning.model_chosen(self.context, self.model, self.engine))


def run(arguments: Namespace) -> int:
    cast, document = Cast(arguments), read_plan(Path(arguments.file))
    resolved = cast.settle(lambda: cast.context.resolver(cast.model, cast.engine).resolve(document))
    cast.clear(resolved, preflight.cast_of(resolved))

    async def begin(session: Session) -> None:
        cast.announce(session)
        desk.start(resolved, session.parts)

    kind: SessionKind = "run" if isinstance(resolved, ResolvedRun) else "team"
    return host(Hosting(arguments, cast.context, shelf().create(), begin, kind))


def ask(arguments: Namespace) -> int:
    goal = sys.stdin.read(MESSAGE_BYTES + 1) if arguments.goal == ["-"] else " ".join(arguments.goal)
    goal = goal.encode(errors="replace").decode()
    if not goal.strip():
        raise UserError("The goal is empty.")
    check_message(goal)
    cast = Cast(arguments)
    role, engine, model = cast.settle(lambda: cast.context.resolver(cast.model, cast.engine).leader())
    cast.clear(role, {(engine, model)})

    async def begin(session: Session) -> None:
        cast.announce(session)
        await session.send(Say(to=LEADER, text=goal))

    return host(Hosting(arguments, cast.context, shelf().create(), begin))


def console(arguments: Namespace) -> int:
    if arguments.headless:
        raise UserError("The console needs a terminal. Without one, use `teams-tui ask GOAL` or `teams-tui run FILE`.")
    cast = Cast(arguments)
    if cast.model and not cast.engine:
        try:
            cast.context.models.endpoint(cast.model)
        except UserError:
            # A choice that was only remembered gives way when its key has gone.
            if cast.context.asked_model(arguments.model) or cast.model != cast.context.remembered.model:
                raise
            cast.model = None
    cast.clear(cast.context.resolver(cast.model, cast.engine, need_models=False).leader()[0], set())

    async def begin(session: Session) -> None:
        cast.announce(session)

    return host(Hosting(arguments, cast.context, shelf().create(), begin))


def merge(arguments: Namespace) -> int:
    return resume(arguments, merging=True)


def resume(arguments: Namespace, *, merging: bool = False) -> int:
    context = Context.load(Path.cwd(), os.environ)
    with stored(arguments.session) as (state, journal):
        folder = journal.folder
    leader, to_merge = leader_of(state), merging and target_of(arguments, state)
    agents = [
        agent for agent in state.agents.values() if agent.working or (agent.group and agent.group.id in state.active)
    ]
    cast = {(agent.profile.engine, agent.profile.model) for agent in agents if agent.profile.engine != GUEST}
    if arguments.model:
        cast = cast - {(state.engine or BUILT_IN, state.model)} | {(state.engine or BUILT_IN, arguments.model)}
    if arguments.engine not in (None, state.engine or BUILT_IN):
        raise UserError("A session keeps its engine. Start a new one to use another.")
    if arguments.headless and not arguments.detach:
        preflight.warm_up(context, arguments.forks, cast)
    preflight.confirm(context, cast)

    async def begin(session: Session) -> None:
        if arguments.model and arguments.model != state.model:
            session.core.record(planning.model_chosen(context, arguments.model, state.engine))
        if leader and not leader.working and leader.ending and leader.ending.error and not leader.ending.cancelled:
            await session.send(Retry(target=LEADER))
        if to_merge:
            await session.send(StartMerge(target=to_merge))

    return host(Hosting(arguments, context, folder, begin))


def host(hosting: Hosting) -> int:
    """Host a session, and then whatever its console was left for."""
    ended = hosting.run()
    if isinstance(ended, int):
        return ended
    arguments = hosting.arguments
    if ended.demo:
        from .demo import demo

        return demo(arguments)
    arguments.session = ended.session
    arguments.model = arguments.engine = arguments.max_cost = arguments.max_tokens = None
    if is_live(shelf().find(ended.session)):
        from .attaching import attach

        return attach(arguments)
    return resume(arguments)
