"""Read a plan from a YAML or JSON file."""

from contextlib import suppress
from pathlib import Path

from teams_tui.config.parsing.document import Document, parse_json, parse_yaml, read_text
from teams_tui.schema.errors import PlanError
from teams_tui.schema.limits import PLAN_BYTES


def read_plan(path: Path) -> Document:
    """The file's data, not yet validated. Raises `PlanError` if it cannot be read or parsed."""
    text = read_text(path, PLAN_BYTES)
    if path.suffix.lower() == ".json":
        return parse_json(text, str(path))
    if text.lstrip().startswith("{"):
        # JSON under another name, as from a pipe, or else YAML in its flow style.
        with suppress(PlanError):
            return parse_json(text, str(path))
    return parse_yaml(text, str(path))
