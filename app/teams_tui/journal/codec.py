"""From stored rows to today's events."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from teams_tui.schema.events.base import Event, Record
from teams_tui.schema.events.stored import EVENT_TYPES

Fields = dict[str, Any]


def _write_began(old: Fields) -> Fields:
    snapshots = {"before": old["commit"], "only": old["only"]}
    return {
        "owner": old["owner"],
        "agent": old["agent"],
        "write": f"{old['agent']}@{old['commit']}",
        "snapshots": snapshots,
    }


def _write_ended(old: Fields) -> Fields:
    snapshots = {name: old.pop(name) for name in ("before", "after", "uncertain")}
    return old | {
        "write": f"{old['agent']}@{snapshots['before']}",
        "is_empty": not old["changes"],
        "snapshots": snapshots,
    }


def _work_applied(old: Fields) -> Fields:
    snapshots = {name: old.pop(name) for name in ("before", "after")}
    return old | {"write": snapshots["after"], "snapshots": snapshots}


def _work_undone(old: Fields) -> Fields:
    """It has no write, so it cannot be redone."""
    applies = [] if old["skipped"] else [old["after"]]
    return {
        "owner": old["owner"],
        "write": "",
        "restored": old["restored"],
        "skipped": old["skipped"],
        "applies": applies,
    }


def _leader_appointed(old: Fields) -> Fields:
    return old | {"access": "write" if {"write", "edit"} & {*old["role"]["tools"]} else "read"}


def _group_is_job(old: Fields) -> Fields:
    return {"job" if name == "group" else name: value for name, value in old.items()}


# For each name that is no longer written: the next one, and how the fields change. Released entries never change.
UPGRADES: dict[str, tuple[str, Callable[[Fields], Fields]]] = {
    "SessionOpened": ("SessionOpened/2", lambda old: old | {"format": 1}),
    "LeaderAppointed": ("LeaderAppointed/2", _leader_appointed),
    "Watched": ("Watched/2", _group_is_job),
    "Unwatched": ("Unwatched/2", _group_is_job),
    "AwaitBegan": ("AwaitBegan/2", _group_is_job),
    "WriteBegan": ("WriteBegan/2", _write_began),
    "WriteEnded": ("WriteEnded/2", _write_ended),
    "WorkApplied": ("WorkApplied/2", _work_applied),
    "WorkUndone": ("WorkUndone/2", _work_undone),
}


def decode(rows: Iterable[tuple[int, float, str, str]]) -> list[Record]:
    return [Record(seq, at, _event(name, data)) for seq, at, name, data in rows]


def _event(name: str, data: str) -> Event:
    while name in UPGRADES:
        name, upgrade = UPGRADES[name]
        data = json.dumps(upgrade(json.loads(data)))
    return EVENT_TYPES[name].model_validate_json(data)
