"""The text that a link of format 1 covers: the stored fields in camelCase, without those that had their defaults.

The defaults here are the ones of that format, and stay so when a plan's or an event's change.
"""

import json
from typing import Any

from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from teams_tui.schema.events.base import Row

_EVENTS: dict[str, dict[str, Any]] = {
    "RoundStarted": {"reporter": None, "sealed": False, "continues": False},
    "Posted": {"to": [], "group": None, "passive": False, "handoff": False, "code": None},
    "Observed": {"counted": False},
    "MemberErrored": {"cancelled": False},
    "Claimed": {"private": False},
    "PollOpened": {"initiator_votes": True, "max_reminders": 0, "auto_abstain": False, "implicit": False},
    "Voted": {"automatic": False},
    "PollClosed": {"missing": []},
    "ReportEnded": {"report": None, "error": None},
}
_PLAN = {
    **dict.fromkeys(["initial_message", "start_member_id", "reporter_id", "report_prompt", "max_turns", "setup"]),
    "detached": False,
    "waves": "concurrent",
    "turn_timeout_ms": 1_800_000,
    "worktree": False,
}
_MEMBER = {**dict.fromkeys(["name", "agent", "prompt", "model", "engine"]), "access": "write", "network": False}
_ROLE = {"description": "", "model": None, "engine": None}


def linked_text(unlinked: Row) -> Row:
    fields = json.loads(unlinked.data)
    if unlinked.name == "TeamStarted":
        resolved = fields["resolved"]
        members = [_trimmed(member, _MEMBER) for member in resolved["plan"]["members"]]
        plan = _trimmed(resolved["plan"] | {"members": members}, _PLAN)
        roles = {name: _trimmed(role, _ROLE) for name, role in resolved["roles"].items()}
        fields["resolved"] = _trimmed(resolved | {"plan": plan, "roles": roles}, {"notices": []})
    return unlinked._replace(data=to_json(_trimmed(fields, {"link": "", **_EVENTS.get(unlinked.name, {})})).decode())


def _trimmed(fields: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {to_camel(name): value for name, value in fields.items() if name not in defaults or value != defaults[name]}
