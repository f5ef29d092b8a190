"""A tool call in a few words."""

import json
from functools import lru_cache

from teams_tui.rules.state import Agent
from teams_tui.rules.team.state import Team
from teams_tui.schema.events.entries import Call
from teams_tui.ui.draw.text import Line, Span, one_line

_TELLING = (
    *("command", "pattern", "path", "file_path", "subject", "resource", "choice", "question", "reason", "summary"),
    *("body", "message", "append"),
)
_ON_THE_BOARD = ("done", "release", "remove", "take")
_LONGEST_PARSED = 200_000
_DEEDS = {
    "team_say": "say",
    "team_broadcast": "call out",
    "team_dm": "write to",
    "team_handoff": "hand off to",
    "team_group_create": "make a group",
    "team_group_send": "write to a group",
    "team_claim": "claim",
    "team_release": "release",
    "team_vote_open": "open a poll",
    "team_vote_cast": "vote",
    "team_vote_abstain": "abstain",
    "team_vote_close": "close the poll",
    "team_wait": "wait",
    "team_block": "ask you",
    "team_finish": "finish",
    "team_board": "board",
    "team_notes": "notes",
    "team_start": "start a team",
    "team_get": "look at",
    "team_prompt": "write to a member",
    "team_cancel": "cancel",
    "teammate_run": "start a run",
    "teammate_fanout": "fan out",
    "teammate_cancel": "cancel",
    "teammate_retry": "retry",
    "teammate_message": "report",
    "teammate_result": "read the result",
    "teammate_list": "list the work",
    "teammate_help": "look up",
    "ask_user": "ask you",
}


def deed(name: str, agent: Agent) -> str:
    if name == "teammate_message" and not agent.job:
        return "write to a task"
    return _DEEDS.get(name) or one_line(name)


def call_line(call: Call, agent: Agent) -> Line:
    words, team = gist(call), agent.job
    if isinstance(team, Team) and call.name in _DEEDS:
        words = one_line(team.name_of(words))
        if isinstance(to := arguments(call).get("to"), str):
            words = f"{one_line(team.party(to))}: {words}"
    return [Span(deed(call.name, agent), "code"), Span(f" {words}")]


def arguments(call: Call) -> dict[str, object]:
    try:
        found = json.loads(call.arguments) if len(call.arguments) < _LONGEST_PARSED else None
    except (ValueError, RecursionError):
        found = None
    return found if isinstance(found, dict) else {}


@lru_cache(64)
def gist(call: Call) -> str:
    """The argument that says most about a call."""
    given = arguments(call)
    if isinstance(parts := given.get("tasks") or given.get("members"), list):
        return one_line(", ".join(str(part.get("id", "?")) for part in parts if isinstance(part, dict)))
    if call.name == "team_board":
        added = ["add items"] if given.get("add") else []
        return one_line(", ".join([*added, *(f"{step} {given[step]}" for step in _ON_THE_BOARD if given.get(step))]))
    values = [given.get(name) for name in _TELLING] + list(given.values())
    return one_line(next((value for value in values if isinstance(value, str) and value), ""))
