"""`show` and `audit`."""

from teams_tui.api import sessions
from teams_tui.api.location import Location
from teams_tui.api.results import result_of
from teams_tui.cli.errors import Unfinished
from teams_tui.cli.exit_status import ENDED_OTHERWISE, OK
from teams_tui.cli.output import note, say, say_json
from teams_tui.rules.state import State
from teams_tui.schema.errors import JournalError


def print_result(state: State, *, as_json: bool) -> None:
    if as_json:
        say_json(result_of(state).to_json())
    elif account := sessions.account(state):
        say(account)
    for step in sessions.next_steps(state):
        note(step)


def show(location: Location, session: str | None, agent: str | None, markdown: bool, as_json: bool) -> int:
    if agent and as_json:
        say_json([event.to_json() for event in sessions.history(location, session, agent)])
    elif agent or (markdown and not as_json):
        say(sessions.as_markdown(location, session, agent))
    else:
        print_result(sessions.state_of(location, session), as_json=as_json)
    return OK


def audit(location: Location, session: str | None) -> int:
    id = location.sessions.find(session).name
    try:
        chains = sessions.audit(location, id)
    except JournalError as error:
        raise Unfinished(str(error)) from None
    for chain in chains:
        verdict = f"BROKEN: {chain.problem}" if chain.problem else f"intact, {chain.count} events, head {chain.head}"
        say(f"{chain.team} round {chain.round}{'' if chain.ended else ' (unfinished)'}: {verdict}")
    if not chains:
        say(f"Session {id} has no team, so it has no chain to verify.")
    return ENDED_OTHERWISE if any(chain.problem for chain in chains) else OK
