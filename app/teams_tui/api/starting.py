"""The ways to start or continue a session. All that can be refused is refused here, before anything starts.

Everything here blocks. With `children`, the built-in agents' processes warm up meanwhile.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from teams_tui.api.changes import choose_target
from teams_tui.api.location import Location
from teams_tui.api.sessions import stored
from teams_tui.api.terms import Terms
from teams_tui.config.parsing.problems import unknown
from teams_tui.config.plans.lookup import Plan, load_plan, read_inputs, required_inputs
from teams_tui.engines.builtin.children import Children
from teams_tui.engines.external.programs import model_chosen
from teams_tui.rules.dispatch import begin
from teams_tui.rules.graph.amending import pick
from teams_tui.rules.graph.control import check_listening
from teams_tui.rules.graph.decisions import check_given_answer, read_answer
from teams_tui.rules.graph.state import Task
from teams_tui.rules.leader.state import leader_of
from teams_tui.rules.state import LEADER, Agent
from teams_tui.rules.turns import check_message
from teams_tui.schema.commands.base import Command
from teams_tui.schema.commands.core import start_command
from teams_tui.schema.commands.user import Pick, Retry, Say, StartMerge
from teams_tui.schema.errors import UserError, as_bad_input
from teams_tui.schema.events.session import ModelChosen, SessionKind
from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.plan import ResolvedRun
from teams_tui.session.planning import preflight


@dataclass(frozen=True)
class Start:
    """A session that is ready to go live."""

    terms: Terms
    folder: Path | None = None
    """Of the session to continue."""
    kind: SessionKind = "leader"
    chosen: ModelChosen | None = None
    commands: tuple[Command, ...] = ()
    """Its first work."""
    notes: tuple[str, ...] = ()


@as_bad_input()
def for_plan(terms: Terms, plan: Plan, inputs: Mapping[str, object], children: Children | None = None) -> Start:
    terms.check_model()
    context, document = terms.context, load_plan(plan, terms.context)
    given = terms.with_missing(read_inputs(inputs), required_inputs(document))
    resolved = terms.with_a_model(lambda: context.resolver(terms.choice).resolve(document, given))
    tasks = {task.id: task for task in resolved.plan.tasks} if isinstance(resolved, ResolvedRun) else {}
    for id, answer in terms.options.answers.items():
        if id not in tasks:
            raise UserError(unknown("task", id, tasks))
        check_given_answer(answer, tasks[id])
        terms.answers[f"run_1/{id}"] = answer
    preflight.warm_up(context, children, preflight.choices_in(resolved))
    preflight.check(context, resolved)
    terms.require_trust(resolved)
    kind: SessionKind = "run" if isinstance(resolved, ResolvedRun) else "team"
    return Start(terms, kind=kind, chosen=terms.model_chosen(), commands=(start_command(resolved),))


@as_bad_input()
def for_goal(terms: Terms, goal: str, children: Children | None = None) -> Start:
    goal = goal.encode(errors="replace").decode()
    if not goal.strip():
        raise UserError("The goal is empty.")
    check_message(goal)
    terms.check_model()
    role, choice = terms.with_a_model(lambda: terms.context.resolver(terms.choice).leader())
    preflight.warm_up(terms.context, children, [choice])
    preflight.confirm(terms.context, [choice])
    terms.require_trust(role)
    return Start(terms, chosen=terms.model_chosen(), commands=(Say(to=LEADER, text=goal),))


@as_bad_input()
def for_later_work(terms: Terms) -> Start:
    """It starts even without a usable model. The first thing that needs one says what is wrong."""
    terms.check_model()
    with suppress(UserError):
        terms.with_a_model(lambda: terms.context.resolver(terms.choice).leader())
    return Start(terms, chosen=terms.model_chosen())


@as_bad_input()
def for_resuming(terms: Terms, location: Location, session: str | None, children: Children | None = None) -> Start:
    with stored(location, session) as (state, journal):
        start = Start(terms, journal.folder)
    options = terms.options
    for name, answer in options.answers.items():
        if not isinstance(task := state.find(name), Task):
            raise UserError(f"{name} is not a task.")
        if task.question:
            read_answer(answer, task.plan, state.approvals[task.question].options)
        else:
            check_given_answer(answer, task.plan)
        terms.answers[task.address] = answer
    moved = _asked_for(options, state.choice)
    going_on = (
        agent for agent in state.agents.values() if agent.working or (agent.job and agent.job.id in state.active)
    )
    choices = {agent.profile.choice for agent in going_on if not isinstance(agent, Task) or agent.has_agent}
    if options.model or options.engine:
        choices = {moved, *(choice for choice in choices if not choice.runs_like(state.choice))}
    preflight.warm_up(terms.context, children, choices)
    preflight.confirm(terms.context, choices)
    if moved != state.choice:
        start = replace(start, chosen=model_chosen(terms.context, moved))
    leader = leader_of(state)
    if leader and not leader.working and leader.ending and leader.ending.error and not leader.ending.cancelled:
        start = replace(start, commands=(Retry(target=LEADER),))
    return start


def _asked_for(options: ModelChoice, stored: ModelChoice) -> ModelChoice:
    """A model's name is one for its engine, so it does not go with another."""
    if options.engine not in (None, stored.engine_name):
        if options.is_empty:
            raise UserError("Name the model to go on with, with --model PROVIDER/NAME.")
        return stored.moved_to(options)
    return stored.model_copy(update={"model": options.model or stored.model, "effort": options.effort or stored.effort})


@as_bad_input()
def for_merging(
    terms: Terms, location: Location, session: str | None, run: str | None, children: Children | None = None
) -> Start:
    with stored(location, session) as (state, _):
        target, notes = choose_target(state, run=run)
    start = for_resuming(terms, location, state.id, children)
    return replace(start, commands=(*start.commands, StartMerge(target=target)), notes=tuple(notes))


@as_bad_input()
def for_telling(
    terms: Terms, location: Location, session: str | None, to: str, text: str, children: Children | None = None
) -> Start:
    if not (text := text.encode(errors="replace").decode()).strip():
        raise UserError("The message is empty.")
    check_message(text)
    with stored(location, session) as (state, _):
        reader = state.find(to)
    if isinstance(reader, Task):
        check_listening(reader)
    start = for_resuming(terms, location, state.id, children)
    if isinstance(reader, Agent) and not terms.options.model:
        preflight.warm_up(terms.context, children, [reader.profile.choice])
        preflight.confirm(terms.context, [reader.profile.choice])
    return replace(start, commands=(*start.commands, Say(to=to, text=text)))


@as_bad_input()
def for_picking(
    terms: Terms, location: Location, session: str | None, rival: str, children: Children | None = None
) -> Start:
    with stored(location, session) as (state, _):
        # On a state that is thrown away, so that a refusal starts nothing.
        pick(Pick(target=rival), begin(state, state.at))
    start = for_resuming(terms, location, state.id, children)
    return replace(start, commands=(*start.commands, Pick(target=rival)))


@as_bad_input()
def for_mcp(terms: Terms, location: Location, resume: str | None) -> Start:
    """`resume` is a session's id, or empty for the newest."""
    if resume is None:
        return for_later_work(terms)
    with stored(location, resume or None) as (state, journal):
        folder = journal.folder
    if (leader := leader_of(state)) and not leader.is_mcp:
        raise UserError(f"Session {state.id} has a leader of its own. Continue it with `teams-tui resume`.")
    keeps_model = not state.choice.is_empty and not terms.options.model
    return Start(terms, folder) if keeps_model else replace(for_later_work(terms), folder=folder)
