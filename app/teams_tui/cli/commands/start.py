"""The commands that start or continue a session. All that can be refused is refused before anything starts."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from teams_tui.cli.cast import Cast
from teams_tui.cli.commands.changes import target_of
from teams_tui.cli.commands.sessions import session_store
from teams_tui.cli.commands.show import stored
from teams_tui.cli.hosting import Hosting
from teams_tui.config.context import Context
from teams_tui.config.plans.file import read_plan
from teams_tui.engines.external.programs import model_chosen
from teams_tui.journal.session_store import is_live
from teams_tui.rules.leader.state import MCP_ENGINE, leader_of
from teams_tui.rules.state import LEADER
from teams_tui.rules.turns import check_message
from teams_tui.schema.commands.user import Retry, Say, StartMerge
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.session import SessionKind
from teams_tui.schema.limits import MESSAGE_BYTES
from teams_tui.schema.plan import BUILT_IN, Resolved, ResolvedRun
from teams_tui.schema.roles import Role
from teams_tui.session import user_commands
from teams_tui.session.planning import preflight
from teams_tui.session.session import Session

if TYPE_CHECKING:
    from teams_tui.ui.options import Switch


def _clear(cast: Cast, subject: Resolved | Role, lineup: preflight.Lineup) -> None:
    """Make sure that what is about to start can, and may."""
    if not cast.arguments.detach:
        preflight.warm_up(cast.context, cast.arguments.forks, lineup)
    if isinstance(subject, Role):
        preflight.confirm(cast.context, lineup)
    else:
        preflight.check(cast.context, subject)
    cast.approve(subject)


def run(arguments: Namespace) -> int:
    cast, document = Cast(arguments), read_plan(Path(arguments.file))
    resolved = cast.settle(lambda: cast.context.resolver(cast.model, cast.engine).resolve(document))
    _clear(cast, resolved, preflight.lineup_of(resolved))

    async def begin(session: Session) -> None:
        await cast.announce(session)
        user_commands.start(resolved, session.services)

    kind: SessionKind = "run" if isinstance(resolved, ResolvedRun) else "team"
    return go_on(arguments, Hosting(arguments, cast.context, session_store().create(), begin, kind).run())


def ask(arguments: Namespace) -> int:
    goal = sys.stdin.read(MESSAGE_BYTES + 1) if arguments.goal == ["-"] else " ".join(arguments.goal)
    goal = goal.encode(errors="replace").decode()
    if not goal.strip():
        raise UserError("The goal is empty.")
    check_message(goal)
    cast = Cast(arguments)
    role, engine, model = cast.settle(lambda: cast.context.resolver(cast.model, cast.engine).leader())
    _clear(cast, role, {(engine, model)})

    async def begin(session: Session) -> None:
        await cast.announce(session)
        await session.send(Say(to=LEADER, text=goal))

    return go_on(arguments, Hosting(arguments, cast.context, session_store().create(), begin).run())


def merge(arguments: Namespace) -> int:
    return resume(arguments, merging=True)


def resume(arguments: Namespace, *, merging: bool = False) -> int:
    context = Context.load(Path.cwd(), os.environ)
    with stored(arguments.session) as (state, journal):
        folder = journal.folder
    leader, to_merge = leader_of(state), merging and target_of(arguments, state)
    agents = [agent for agent in state.agents.values() if agent.working or (agent.job and agent.job.id in state.active)]
    lineup = {(agent.profile.engine, agent.profile.model) for agent in agents if agent.profile.engine != MCP_ENGINE}
    if arguments.model:
        lineup = lineup - {(state.engine or BUILT_IN, state.model)} | {(state.engine or BUILT_IN, arguments.model)}
    if arguments.engine not in (None, state.engine or BUILT_IN):
        raise UserError("A session keeps its engine. Start a new one to use another.")
    if arguments.headless and not arguments.detach:
        preflight.warm_up(context, arguments.forks, lineup)
    preflight.confirm(context, lineup)

    async def begin(session: Session) -> None:
        if arguments.model and arguments.model != state.model:
            session.core.record(model_chosen(context, arguments.model, state.engine))
        if leader and not leader.working and leader.ending and leader.ending.error and not leader.ending.cancelled:
            await session.send(Retry(target=LEADER))
        if to_merge:
            await session.send(StartMerge(target=to_merge))

    return go_on(arguments, Hosting(arguments, context, folder, begin).run())


def go_on(arguments: Namespace, ended: "int | Switch") -> int:
    """After a session: host whatever its console was left for."""
    if isinstance(ended, int):
        return ended
    if ended.demo:
        from teams_tui.cli.commands.demo import demo

        return demo(arguments)
    arguments.session = ended.session
    arguments.model = arguments.engine = arguments.max_cost = arguments.max_tokens = None
    # What was approved in advance was approved for the session that has just been left.
    arguments.allow, arguments.trust = [], False
    if is_live(session_store().find(ended.session)):
        from teams_tui.cli.commands.attach import attach

        return attach(arguments)
    return resume(arguments)
