"""From stored rows to today's events."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from teams_tui.schema.events.base import Event, Record
from teams_tui.schema.events.stored import EVENT_TYPES

Fields = dict[str, Any]

# For each name that is no longer written: the next one, and how the fields change. Released entries never change.
UPGRADES: dict[str, tuple[str, Callable[[Fields], Fields]]] = {}


def decode(rows: Iterable[tuple[int, float, str, str]]) -> list[Record]:
    return [Record(seq, at, _event(name, data)) for seq, at, name, data in rows]


def _event(name: str, data: str) -> Event:
    while name in UPGRADES:
        name, upgrade = UPGRADES[name]
        data = json.dumps(upgrade(json.loads(data)))
    return EVENT_TYPES[name].model_validate_json(data)
