"""What has happened behind the leader's back. It reads a line for each with its next request, and is not woken."""

from collections.abc import Callable
from typing import Any

from teams_tui.rules.state import News, State
from teams_tui.rules.tx import Tx
from teams_tui.schema.events import branches, changes, graph, leader, session, team
from teams_tui.schema.events.base import Event
from teams_tui.schema.limits import DIGEST_BYTES
from teams_tui.schema.truncation import cut, listed, newest


def _started(id: str, state: State) -> News:
    return News(f"The user started {id} ({cut(state.jobs[id].title, 200, '…')}).", id)


def _round_ended(event: team.RoundEnded, state: State) -> News | None:
    return None if state.jobs[event.team].host else News(f"{event.team} has ended its round.", event.team)


def _shell(event: session.ShellEnded, state: State) -> News:
    ended = "and stopped it" if event.exit_code is None else f"with exit status {event.exit_code}"
    return News(f"The user ran `{cut(event.command, 1000, '…')}`, {ended}:\n{event.output or '[No output.]'}")


def _checked(event: branches.BranchChecked, state: State) -> News | None:
    return News(f"The branch of {event.job} fails: {cut(event.failure, 2000)}") if event.failure else None


NEWS: dict[type[Event], Callable[[Any, State], News | None]] = {
    leader.UserActed: lambda event, _: News(f"The user {event.text}"),
    session.ShellEnded: _shell,
    graph.RunStarted: lambda event, state: _started(event.run, state),
    team.TeamStarted: lambda event, state: None if event.host else _started(event.team, state),
    graph.RunEnded: lambda event, _: News(f"{event.run} has ended, as {event.outcome}.", event.run),
    team.RoundEnded: _round_ended,
    graph.EditedByHand: lambda event, _: News(f"The user edited the files of {event.agent} by hand."),
    changes.ChangesApplied: lambda event, _: News(f"The user applied {event.owner}: {listed(event.files, 10)}."),
    changes.ChangesUndone: lambda event, _: News(f"The user undid {event.owner}."),
    changes.ChangesRedone: lambda event, _: News(f"The user took back the undo of {event.owner}."),
    changes.ChangesDiscarded: lambda event, _: News(f"The user discarded the changes of {event.owner}."),
    branches.Committed: lambda event, _: News(f"The user committed {event.job} to the branch {event.branch}."),
    branches.BranchChecked: _checked,
    branches.BranchProgressed: lambda event, _: None if event.passed is None else News(event.text),
    branches.Pushed: lambda event, _: News(f"The user pushed {event.job} to the pull request {event.url}"),
    branches.FixRequested: lambda event, _: News(f"{listed(event.checks, 5)} failed, and went back to {event.job}."),
}


def forget_news_of(job: str, state: State) -> None:
    """For folds: the leader has just been told of the job in full."""
    state.news = [news for news in state.news if news.unless_watched != job]


def on_news_delivered(event: leader.NewsDelivered, state: State) -> None:
    state.news.clear()


def deliver_news(tx: Tx) -> list[str]:
    if not (lines := [f"- {news.text}" for news in tx.state.news]):
        return []
    kept = newest(lines, 2 * DIGEST_BYTES)
    dropped = [f"[{len(lines) - len(kept)} earlier ones are left out]"] if kept != lines else []
    tx.emit(leader.NewsDelivered())
    return ["\n".join(["=== MEANWHILE ===", *dropped, *kept])]
