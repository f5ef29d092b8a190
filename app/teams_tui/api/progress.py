"""A line for each thing that someone watching would want to know."""

from teams_tui.rules.pauses import moved_words, until_words
from teams_tui.rules.state import LEADER, State
from teams_tui.schema.events import agent, board, branches, graph, session, team
from teams_tui.schema.events.base import AgentEvent, Event
from teams_tui.schema.events.entries import ToolStarted
from teams_tui.schema.plan import INTEGRATION
from teams_tui.schema.truncation import listed


def line(event: Event, state: State) -> str | None:
    who = _name(event.agent, state) if isinstance(event, AgentEvent) else ""
    match event:
        case graph.RunStarted():
            return f"{event.run}: started"
        case graph.AttemptStarted():
            return f"{who}: started"
        case ToolStarted(call=call) if not call.name.startswith("team"):
            return f"{who}: {call.name} {call.arguments[:200]}"
        case graph.Reported(status="in_progress"):
            return f"{who}: {event.subject}: {event.body[:200]}"
        case graph.CommandRan(purpose="verify"):
            return f"{who}: verify {'passed' if event.exit_code == 0 else 'failed'}"
        case graph.FaultTraced():
            return f"{who}: {event.text}"
        case graph.TaskEnded(outcome="skipped") if event.agent.endswith(f"/{INTEGRATION}"):
            return None
        case graph.PartsAdded(part="item" | "rival"):
            return f"{who}: {len(event.names):,} {event.part}{'' if len(event.names) == 1 else 's'}"
        case graph.Returned():
            return f"{who}: sent back by its review"
        case graph.WinnerChosen():
            return f"{who}: {event.winner} wins"
        case graph.OutputRefused():
            return f"{who}: its data does not match: {event.problem}"
        case branches.FixRequested():
            return f"{event.job}: {listed(event.checks, 5)} failed, and went back to its agents"
        case branches.BranchProgressed(passed=None):
            return event.text
        case branches.Pushed():
            return f"{event.job}: pushed {event.tip[:10]}"
        case graph.TaskEnded():
            return f"{who}: {event.outcome}" + (f": {event.error}" if event.error else "")
        case graph.RunEnded():
            return f"{event.run}: {event.outcome}"
        case agent.WaitBegan(on="quota"):
            return f"{who}: paused{until_words(event.until, state.at)}: {event.detail}"
        case session.Moved():
            return moved_words(event)
        case agent.WaitBegan(until=float(until)):
            return f"{who}: retry in {max(0, until - state.at):.0f} s: {event.detail}"
        case agent.WaitBegan(on="budget"):
            return f"{who}: paused: {event.detail}"
        case session.ApprovalAsked(kind="question"):
            return f"{who}: asks: {event.subject}"
        case session.ApprovalAsked():
            return f"{who}: asks for approval: {event.subject}"
        case session.ApprovalAnswered(is_question=True):
            return f"{who}: {'got no answer' if event.grant == 'deny' else 'answered'}"
        case session.ApprovalAnswered():
            return f"{who}: {'refused' if event.grant == 'deny' else 'allowed'}. {event.reason}"
        case board.ItemsChanged():
            items = listed([f"{item.id} ({item.status})" for item in event.items], 5)
            return f"{event.team}: {event.author} changed the board: {items}"
        case session.Noticed():
            return event.text
        case session.ModelChosen() if event.model or event.engine:
            choice = " ".join(filter(None, [event.engine, event.model, event.effort]))
            return f"session {state.id}: {choice} (payer: {event.payer})"
        case team.TeamEvent():
            return (text := _team_line(event)) and f"{event.team}: {text}"
    return None


def _name(address: str, state: State) -> str:
    found = state.agents[address]
    return f"{found.job.id}/{found.label}" if found.job else address


def _team_line(event: team.TeamEvent) -> str | None:
    match event:
        case team.RoundStarted():
            return f"round {event.index} started"
        case team.Posted(code=None, channel="public"):
            return f"{LEADER if event.by_leader else event.sender}: {event.body[:400]}"
        case team.Posted(code=None):
            # Progress ends up in logs, where private words do not belong.
            return f"{event.sender} → {event.group or ', '.join(event.to)} (private)"
        case team.MemberBlocked():
            return f"{event.member} is blocked: {event.reason}"
        case team.MemberFinished():
            return f"{event.member} finished"
        case team.MemberErrored():
            return f"{event.member} failed: {event.error}"
        case team.PollClosed():
            return f"poll {event.poll}: {event.outcome} {', '.join(event.leaders)}"
        case team.RoundSettled():
            return f"{event.settlement} ({event.reason})"
    return None
