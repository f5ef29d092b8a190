"""Validate a document piece by piece, so that one mistake does not hide the next."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from teams_tui.config.parsing.document import Document, Location
from teams_tui.config.parsing.problems import nearest, quoted
from teams_tui.schema.base import FrozenModel
from teams_tui.schema.errors import LISTED, PlanError, Problem

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

M = TypeVar("M", bound=FrozenModel)

_WORDING = {
    "missing": "is missing",
    "string_type": "must be text; put quotes around text that holds `: ` or starts with `[` or `{{`",
    "int_parsing": "must be a whole number, in digits alone",
    "int_type": "must be a whole number",
    "float_parsing": "must be a number, such as 2.5",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "tuple_type": "must be a list",
    "dict_type": "must be a mapping of names to values",
    "too_short": "is empty",
    "too_long": "may hold at most {max_length:,} entries",
    "model_type": "must be a mapping",
    "extra_forbidden": "is not a known key",
    "literal_error": "must be {expected}",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than_equal": "must be at most {le:,}",
    "value_error": "{error}",
}


class Findings:
    """The problems found so far in one document."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._problems: list[Problem] = []
        self._spoiled: set[Location] = set()

    def add(self, location: Location, message: str) -> None:
        self._problems.append(Problem(self._document.source, message, self._document.line(location)))

    def add_within(self, location: Location, message: str) -> None:
        """Add a problem, saying which task, member or other entry it is about."""
        self.add(location, self._subject(location) + message)

    @property
    def has_many(self) -> bool:
        """Whether so much is wrong that looking for near matches, which is slow, would help nobody."""
        return len(self._problems) >= LISTED

    def spoiled(self, *location: str | int) -> bool:
        """Whether a field was given wrongly, so that what follows from its value should not be reported too."""
        return location in self._spoiled

    def raise_any(self) -> None:
        if self._problems:
            raise PlanError.of(self._problems)

    def read(self, model: type[M], data: object, at: Location, stand_ins: Mapping[str, object]) -> M:
        """`data` as a `model`. A bad field is reported and takes its default or, if required, its stand-in."""
        if not isinstance(data, dict):
            keys = ", ".join(list(dict.fromkeys(_aliases(model).values()))[:3])
            self.add_within(at, f"Expected a mapping with keys such as {keys}.")
            self._spoiled.update((*at, alias) for alias in _aliases(model).values())
            return model.model_validate(stand_ins)
        given = self._known(model, data, at)
        try:
            return model.model_validate(given)
        except ValidationError as failure:
            errors = failure.errors(include_url=False, include_input=False)
        for error in errors:
            key = str(error["loc"][0])
            if not (error["type"] in ("missing", "too_short") and self.spoiled(*at, key)):
                self.add_within((*at, *error["loc"]), _worded(error))
            self._spoiled.add((*at, key))
            given.pop(key, None)
        return model.model_validate({**stand_ins, **given})

    def _known(self, model: type[FrozenModel], data: dict[str, Any], at: Location) -> dict[str, Any]:
        aliases, given = _aliases(model), {}
        for key, value in data.items():
            alias = aliases.get(key)
            if alias is None:
                meant = None if self.has_many else nearest(key, aliases.values())
                hint = f"Did you mean `{meant}`?" if meant else f"Known: {', '.join(dict.fromkeys(aliases.values()))}."
                if value is None and not meant:
                    hint += " Inside `{ }`, put quotes around text that holds a comma."
                self.add_within((*at, key), f"Unknown key {quoted(key)}. {hint}")
                if meant and meant not in data:
                    self._spoiled.add((*at, meant))
            elif alias in given:
                self.add_within((*at, key), f"`{alias}` is given twice, in two spellings. Keep one.")
            elif value is not None:
                given[alias] = value
        return given

    def _subject(self, location: Location) -> str:
        kinds = {"tasks": "Task", "members": "Member", "providers": "Provider", "engines": "Engine"}
        match location:
            case ("providers" | "engines" as section, str(name), *_):
                return f"{kinds[section]} {quoted(name)}: "
            case ("mcpServers" | "mcp_servers", str(name), *_):
                return f"MCP server {quoted(name)}: "
            case (str(section), int(index), *_) if section in kinds:
                entry = self._document.data[section][index]
                label = entry.get("id") if isinstance(entry, dict) else None
                return f"{kinds[section]} {quoted(str(label)) if isinstance(label, str | int) else index + 1}: "
            case ("ephemeralAgents", int(index), *_):
                return f"Ephemeral agent {index + 1}: "
        return ""


def read_fields(model: type[M], given: Mapping[str, object]) -> M:
    """For values that come from no file. Raises PlanError."""
    findings = Findings(Document.of(given))
    try:
        found = findings.read(model, dict(given), (), {})
    finally:  # A required field that is bad has no stand-in here.
        findings.raise_any()
    return found


@cache
def _aliases(model: type[FrozenModel]) -> dict[str, str]:
    """Each accepted spelling of a key, and the one that messages use."""
    fields = {name: field.alias or name for name, field in model.model_fields.items()}
    return fields | {alias: alias for alias in fields.values()}


def _worded(error: "ErrorDetails") -> str:
    key, *inner = (step for step in error["loc"] if step != "[key]")
    entry = "".join(f" entry {step + 1 if isinstance(step, int) else quoted(step)}" for step in inner)
    wording = _WORDING.get(error["type"])
    return (
        f"`{key}`{entry} " + (wording.format(**error.get("ctx", {})) if wording else f"is wrong: {error['msg']}") + "."
    )
