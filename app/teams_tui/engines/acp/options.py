"""A session's options, as an ACP program lists them."""

from teams_tui.engines.external.process import Json
from teams_tui.schema.model_choice import EFFORTS, Level


def option_for(answer: Json, category: str) -> Json | None:
    options = answer.get("configOptions") or ()
    return next((each for each in options if category in (each["id"], each.get("category"))), None)


def nearest_effort(option: Json, wanted: Level) -> Level | None:
    """Of two that are as near, the lower."""
    values = {one.get("value") for entry in option.get("options") or () for one in entry.get("options") or [entry]}
    offered = [level for level in EFFORTS if level in values]
    return min(offered, key=lambda level: abs(EFFORTS.index(level) - EFFORTS.index(wanted)), default=None)
