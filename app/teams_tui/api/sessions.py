"""Reading a project's sessions, whether or not they are live."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager

from teams_tui.api.events import Event
from teams_tui.api.location import Location
from teams_tui.journal.codec import decode
from teams_tui.journal.database import explained
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import is_live
from teams_tui.rules import session_result
from teams_tui.rules.changes import awaits_review
from teams_tui.rules.state import Agent, State
from teams_tui.rules.team.audit import Chain, verify_audit
from teams_tui.schema.errors import UserError
from teams_tui.schema.events.base import Record
from teams_tui.schema.stats import ModelStats
from teams_tui.schema.truncation import listed
from teams_tui.session import markdown, replay
from teams_tui.session.stats import stats as gather_stats

AWAITS_AN_ANSWER = "it waits for your answer"


@contextmanager
def stored(location: Location, session: str | None) -> Iterator[tuple[State, Journal]]:
    """By default the newest."""
    with closing(Journal(location.sessions.find(session))) as journal:
        live = is_live(journal.folder)
        state = replay.load(journal)
        if not live:
            replay.mark_stopped(state)
            replay.mark_moved(state, location.project)
        yield state, journal


def state_of(location: Location, session: str | None) -> State:
    with stored(location, session) as (state, _):
        return state


def status(state: State) -> str:
    return session_result.status(state)


def account(state: State) -> str:
    """What came of it, as Markdown."""
    return markdown.account(state)


def next_steps(state: State) -> list[str]:
    """What is left for the user to do."""
    steps = []
    if waiting := [job.id for job in state.jobs.values() if awaits_review(job, state)]:
        steps.append(
            f"The changes of {listed(waiting)} are not in your files yet. "
            f"Read them with `teams-tui diff {state.id}`, "
            f"and take them with `teams-tui commit {state.id}` or `teams-tui apply {state.id}`."
        )
    for asked in [asked for asked in state.approvals.values() if asked.is_decision][:10]:
        answer = shlex.quote(
            f"{asked.agent if len(state.own_jobs) > 1 else state.agents[asked.agent].id}={asked.options[0]}"
        )
        steps.append(
            f"{state.agents[asked.agent].label} waits for you: {asked.subject} ({', '.join(asked.options)}) "
            f"Answer as in `teams-tui resume {state.id} --answer {answer}`."
        )
    if status(state) == "interrupted" and state.stop_reason != AWAITS_AN_ANSWER:
        higher = " with a higher --max-cost or --max-tokens" if session_result.is_paused(state) else ""
        steps.append(f"Interrupted: {state.stop_reason}. Continue with `teams-tui resume {state.id}`{higher}.")
    return steps


def history(location: Location, session: str | None, agent: str) -> list[Event]:
    """All that one agent read, said and did."""
    with stored(location, session) as (state, journal):
        return [Event.of(record, state) for record in _history(state, journal, agent)]


def as_markdown(location: Location, session: str | None, agent: str | None = None) -> str:
    """One agent's history, or else everything."""
    with stored(location, session) as (state, journal):
        if agent:
            return markdown.history(_history(state, journal, agent)) or f"{state.find(agent).id} has not started."
        return markdown.markdown(state, journal).rstrip()


def _history(state: State, journal: Journal, name: str) -> list[Record]:
    if not isinstance(agent := state.find(name), Agent):
        raise UserError(f"{agent.id} is not an agent. Name one of its tasks or members.")
    return journal.history(agent.address)


def audit(location: Location, session: str | None) -> list[Chain]:
    """The hash chain of each round of each team."""
    folder = location.sessions.find(session)
    with closing(Journal(folder)) as journal, explained(folder):
        rows = journal.rows()
        records = decode(rows)
    return verify_audit(records, rows)


def stats(location: Location) -> list[ModelStats]:
    return gather_stats(location.context)
