"""`show` and `audit`, which read a session whether or not it is live."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from teams_tui.cli.commands.sessions import session_store
from teams_tui.cli.exit_status import ENDED_OTHERWISE, OK
from teams_tui.cli.output import Unfinished, note, say, say_json
from teams_tui.config.home import project_root
from teams_tui.journal.codec import decode
from teams_tui.journal.database import explained
from teams_tui.journal.journal import Journal
from teams_tui.journal.session_store import is_live
from teams_tui.rules import session_result
from teams_tui.rules.changes import awaits_review
from teams_tui.rules.state import Agent, State
from teams_tui.rules.team.audit import verify_audit
from teams_tui.schema.errors import UserError
from teams_tui.schema.truncation import listed
from teams_tui.session import markdown, replay


@contextmanager
def stored(session: str | None) -> Iterator[tuple[State, Journal]]:
    with closing(Journal(session_store().find(session))) as journal:
        live = is_live(journal.folder)
        state = replay.load(journal)
        if not live:
            replay.mark_stopped(state)
            replay.mark_moved(state, project_root(Path.cwd()))
        yield state, journal


def print_result(state: State, *, as_json: bool) -> None:
    if as_json:
        say_json(session_result.result(state))
    elif account := markdown.account(state):
        say(account)
    if waiting := [job.id for job in state.jobs.values() if awaits_review(job, state)]:
        note(
            f"The changes of {listed(waiting)} are not in your files yet. "
            f"Read them with `teams-tui diff {state.id}`, and take them with `teams-tui apply {state.id}`."
        )
    if session_result.status(state) == "interrupted":
        higher = " with a higher --max-cost or --max-tokens" if session_result.is_paused(state) else ""
        note(f"Interrupted: {state.stop_reason}. Continue with `teams-tui resume {state.id}`{higher}.")


def show(arguments: Namespace) -> int:
    with stored(arguments.session) as (state, journal):
        if arguments.agent:
            if not isinstance(agent := state.find(arguments.agent), Agent):
                raise UserError(f"{agent.id} is not an agent. Name one of its tasks or members.")
            records = journal.history(agent.address)
            if arguments.json:
                say_json([{"at": at, "type": type(event).__name__, **event.model_dump()} for _, at, event in records])
            else:
                say(markdown.history(records) or f"{agent.id} has not started.")
        elif arguments.markdown and not arguments.json:
            say(markdown.markdown(state, journal).rstrip())
        else:
            print_result(state, as_json=arguments.json)
    return OK


def audit(arguments: Namespace) -> int:
    folder = session_store().find(arguments.session)
    try:
        with closing(Journal(folder)) as journal, explained(folder):
            rows = journal.rows()
            records = decode(rows)
        chains = verify_audit(records, rows)
    except UserError as error:
        raise Unfinished(str(error)) from None
    for chain in chains:
        verdict = f"BROKEN: {chain.problem}" if chain.problem else f"intact, {chain.count} events, head {chain.head}"
        say(f"{chain.team} round {chain.round}{'' if chain.ended else ' (unfinished)'}: {verdict}")
    if not chains:
        say(f"Session {folder.name} has no team, so it has no chain to verify.")
    return ENDED_OTHERWISE if any(chain.problem for chain in chains) else OK
