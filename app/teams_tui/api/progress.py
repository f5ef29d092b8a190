"""A line for each thing that someone watching would want to know."""

from teams_tui.rules.state import State
from teams_tui.schema.events import agent, graph, session, team
from teams_tui.schema.events.base import Event
from teams_tui.schema.events.entries import ToolStarted


def line(event: Event, state: State) -> str | None:
    match event:
        case graph.RunStarted():
            return f"{event.run}: started"
        case graph.AttemptStarted():
            return f"{event.agent}: started"
        case ToolStarted(call=call) if not call.name.startswith("team"):
            return f"{event.agent}: {call.name} {call.arguments[:200]}"
        case graph.Reported(status="in_progress"):
            return f"{event.agent}: {event.subject}: {event.body[:200]}"
        case graph.CommandRan(purpose="verify"):
            return f"{event.agent}: verify {'passed' if event.exit_code == 0 else 'failed'}"
        case graph.TaskEnded():
            return f"{event.agent}: {event.outcome}" + (f": {event.error}" if event.error else "")
        case graph.RunEnded():
            return f"{event.run}: {event.outcome}"
        case agent.WaitBegan(until=float(until)):
            return f"{event.agent}: retry in {max(0, until - state.at):.0f} s: {event.detail}"
        case agent.WaitBegan(on="budget"):
            return f"{event.agent}: paused: {event.detail}"
        case session.ApprovalAsked():
            return f"{event.agent}: asks for approval: {event.subject}"
        case session.ApprovalAnswered():
            return f"{event.agent}: {'refused' if event.grant == 'deny' else 'allowed'}. {event.reason}"
        case session.Noticed():
            return event.text
        case session.ModelChosen() if event.model or event.engine:
            return f"session {state.id}: {' '.join(filter(None, [event.engine, event.model]))} (payer: {event.payer})"
        case team.TeamEvent():
            return (text := _team_line(event)) and f"{event.team}: {text}"
    return None


def _team_line(event: team.TeamEvent) -> str | None:
    match event:
        case team.RoundStarted():
            return f"round {event.index} started"
        case team.Posted(code=None, channel="public"):
            return f"{event.sender}: {event.body[:400]}"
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
