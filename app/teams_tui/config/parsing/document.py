"""YAML or JSON as plain data with line numbers, read in bounded time and memory.

The data is built from the parser's events, since a YAML loader recurses, expands aliases without limit, lets a
repeated key win, and turns `no` and `1.10` into values that cannot be turned back. Here every scalar but null stays
the text that was typed, and the schema decides what is a number or a boolean.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic.alias_generators import to_snake

from teams_tui.config.parsing.problems import quoted
from teams_tui.schema.errors import PlanError, Problem, UserError
from teams_tui.schema.fields import Number, Switch
from teams_tui.schema.limits import MAX_MEMBERS, MAX_TASKS, MB, PLAN_BYTES

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
Location = tuple[str | int, ...]
MAX_DEPTH = 32
MAX_ENTRIES = 10_000
MAX_VALUES = 500_000
_TOO_DEEP = f"Lists and mappings are nested more than {MAX_DEPTH} deep."
_TOO_BIG = f"With any aliases expanded, this is over the limit of {MAX_VALUES:,} values or {PLAN_BYTES // MB} MB."
_TOO_LONG = f"Too many entries. A run holds at most {MAX_TASKS:,} tasks, and a team {MAX_MEMBERS} members."
# Hardly ever meant as a comment: "Fix issue #12" anywhere, and "Make it #ff0000" or "Answer in #general" in prose.
_NUMBER_SIGN, _GLUED_SIGN = re.compile(r" #\d"), re.compile(r" +#\S")
_PROSE = {"prompt", "objective", "initial_message", "report_prompt", "description"}
_COMMANDS = {"run", "verify", "setup", "notify", "command"}
_SWITCHES = {"true", "false", "yes", "no", "on", "off"}
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]]|[^\s,:{}\[\]"]+', re.DOTALL)

# What it is, its line, a scalar's text, and the anchor that it sets or refers to.
_Event = tuple[Literal["{", "[", "end", "scalar", "alias", "merge"], int, str | None, str | None]


@dataclass(frozen=True)
class Document:
    data: Any
    source: str = ""
    # The line of each entry of each list and mapping, by the identity of that collection.
    lines: dict[int, dict[str | int, int]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, data: object) -> Self:
        """Data that is parsed already, such as a tool call's arguments."""
        return cls(data)

    def line(self, location: Location) -> int | None:
        """The line of `location`, or of as much of it as exists."""
        value, line = self.data, None
        for step in location:
            lines = self.lines.get(id(value), {})
            key = to_snake(step) if isinstance(step, str) and step not in lines else step
            if key not in lines:
                break
            value, line = value[key], lines[key]
        return line


def read_text(path: Path, limit: int) -> str:
    """A file's text with plain line ends."""
    try:
        # Opened without blocking, so that a pipe which nobody writes to reads as empty.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            content = file.read(limit + 1)
        if len(content) > limit:
            raise _refusal(str(path), f"The file is larger than the limit of {limit // MB} MB.")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise _refusal(str(path), f"Cannot read the file: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _refusal(str(path), "The file is not UTF-8 text. Save it as UTF-8.", line) from None
    if "\0" in text:
        raise _refusal(str(path), "The file holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _refuse_fence(text: str, source: str) -> None:
    if re.match(r"\s*```", text):
        raise _refusal(source, "This is inside a Markdown code block. Remove the ``` lines.", 1)


def parse_yaml(text: str, source: str) -> Document:
    _refuse_fence(text, source)
    try:
        return _Builder(source).build(_yaml_events(text, source))
    except yaml.MarkedYAMLError as error:
        raise _yaml_refusal(error, text, source) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise _refusal(source, f"Remove the control character U+{error.character:04X}.", line) from None


def parse_json(text: str, source: str) -> Document:
    """Not left to the YAML parser, which refuses some valid JSON, such as escaped emoji."""
    _refuse_fence(text, source)
    if next(islice(_JSON_TOKEN.finditer(text), MAX_VALUES, None), None):
        raise _refusal(source, _TOO_BIG)
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise _refusal(source, f"Not valid JSON at column {error.colno}: {_json_fault(error)}.", error.lineno) from None
    except RecursionError:
        raise _refusal(source, _TOO_DEEP) from None
    return _Builder(source).build(_json_events(text))


def _json_fault(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not before and not after:
        return "it is empty"
    if before.endswith(",") and after.startswith(("}", "]")):
        return "remove the comma after the last entry"
    return "JSON has no comments" if after.startswith(("//", "/*", "#")) else error.msg


def _refusal(source: str, message: str, line: int | None = None) -> PlanError:
    return PlanError.of([Problem(source, message, line)])


def _yaml_refusal(error: yaml.MarkedYAMLError, text: str, source: str) -> PlanError:
    index = error.problem_mark.line if error.problem_mark else 0
    near = text.split("\n", index + 1)[max(0, index - 1) : index + 1] or [""]
    message = f"Not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != index:
        message += f" {error.context} that starts on line {error.context_mark.line + 1}"
    # The parser may notice an odd space only on the line after it.
    if any(re.search(r"^ *[\t\u00a0]|[:-]\u00a0", line) for line in near):
        message += ". Use plain spaces, not tabs or no-break spaces"
    elif re.search(r":\s+(\S.*:(\s|$)|[`@%*]|[\"'].*[\"'] *\w)", near[-1][:1000]):
        message += ". Put quotes around the whole of any text that holds `: ` or starts with punctuation"
    return _refusal(source, message + ".", index + 1)


def _yaml_events(text: str, source: str) -> Iterator[_Event]:
    lines, key = text.split("\n") if _GLUED_SIGN.search(text) else [], ""
    for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        line = event.start_mark.line + 1 if event.start_mark else 0
        if (tag := getattr(event, "tag", None)) and not re.fullmatch(r"tag:yaml.org,2002:(str|int|bool|seq|map)", tag):
            raise _refusal(source, "YAML tags are not supported. Put quotes around text that starts with `!`.", line)
        if isinstance(event, yaml.ScalarEvent):
            plain, end = event.implicit[0], event.end_mark
            if plain and end and end.line < len(lines) and _loses_text(key, lines[end.line], end.column):
                message = "YAML would drop the text from ` #` on. Put the whole text in quotes, or a space after `#`."
                raise _refusal(source, message, end.line + 1)
            if plain and key in _COMMANDS and "\u00a0" in event.value:
                raise _refusal(source, "The command holds a no-break space. Use plain spaces, or add quotes.", line)
            value = None if plain and event.value in ("", "~", "null", "Null", "NULL") else event.value
            if plain and event.value[:6].lower() in _SWITCHES:
                value = Switch(value)
            elif plain and _NUMBER.fullmatch(event.value):
                value = Number(value)
            key = event.value
            yield "merge" if plain and value == "<<" else "scalar", line, value, event.anchor
        elif isinstance(event, yaml.CollectionStartEvent):
            yield "{" if isinstance(event, yaml.MappingStartEvent) else "[", line, None, event.anchor
        elif isinstance(event, yaml.CollectionEndEvent):
            yield "end", line, None, None
        elif isinstance(event, yaml.AliasEvent):
            yield "alias", line, None, event.anchor


def _loses_text(key: str, line: str, end: int) -> bool:
    """Whether what follows an unquoted value, which ends at that column, looks like more of it."""
    return bool(_GLUED_SIGN.match(line, end) and (_NUMBER_SIGN.match(line, end) or to_snake(key[:40]) in _PROSE))


def _json_events(text: str) -> Iterator[_Event]:
    line, counted = 1, 0
    for found in _JSON_TOKEN.finditer(text):
        line += text.count("\n", counted, found.start())
        counted, token = found.start(), found[0]
        if token in ("{", "["):
            yield "{" if token == "{" else "[", line, None, None
        elif token in ("}", "]"):
            yield "end", line, None, None
        elif token in _SWITCHES:
            yield "scalar", line, Switch(token), None
        else:
            yield "scalar", line, json.loads(token) if token[0] == '"' or token == "null" else Number(token), None


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    value: Any
    line: int
    anchor: str | None
    values_before: int
    characters_before: int
    lines: dict[str | int, int] = field(default_factory=dict)
    key: str | None = None
    merging: bool = False
    merged: list[Any] = field(default_factory=list)


class _Builder:
    def __init__(self, source: str) -> None:
        self._source = source
        self._root: Any = None
        self._open: list[_Open] = []
        self._lines: dict[int, dict[str | int, int]] = {}
        # Holding every collection keeps its identity from passing to another.
        self._closed: list[object] = []
        self._anchors: dict[str | None, tuple[object, int, int]] = {}
        self._values = self._characters = 0

    def build(self, events: Iterable[_Event]) -> Document:
        for kind, line, text, anchor in events:
            if kind in ("{", "["):
                if len(self._open) == MAX_DEPTH:
                    raise _refusal(self._source, _TOO_DEEP, line)
                self._open.append(_Open({} if kind == "{" else [], line, anchor, self._values, self._characters))
                self._count(1, 0, line)
            elif kind == "end":
                self._close(self._open.pop())
            elif kind == "alias":
                if anchor not in self._anchors:
                    message = f"{quoted(f'*{anchor}')} refers to no earlier anchor. If it is text, put it in quotes."
                    raise _refusal(self._source, message, line)
                value, values, characters = self._anchors[anchor]
                self._count(values, characters, line)
                self._place(value, line)
            else:
                self._count(1, len(text or ""), line)
                if anchor:
                    self._anchors[anchor] = (text, 1, len(text or ""))
                self._place(text, line, merge=kind == "merge")
        return Document(self._root, self._source, self._lines)

    def _count(self, values: int, characters: int, line: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > PLAN_BYTES:
            raise _refusal(self._source, _TOO_BIG, line)

    def _close(self, done: _Open) -> None:
        for other in done.merged:
            if not isinstance(other, dict):
                raise _refusal(self._source, "`<<` needs a mapping, or a list of mappings.", done.line)
            for key in other:
                done.value.setdefault(key, other[key])
                done.lines.setdefault(key, self._lines[id(other)][key])
        self._lines[id(done.value)] = done.lines
        self._closed.append(done.value)
        if done.anchor:
            size = (self._values - done.values_before, self._characters - done.characters_before)
            self._anchors[done.anchor] = (done.value, *size)
        self._place(done.value, done.line)

    def _place(self, value: object, line: int, *, merge: bool = False) -> None:
        if not self._open:
            if self._root is not None and value is not None:
                raise _refusal(self._source, "A second YAML document starts here. Keep one in a file.", line)
            self._root = self._root if value is None else value
            return
        parent = self._open[-1]
        if isinstance(parent.value, list):
            parent.lines[len(parent.value)] = line
            parent.value.append(value)
        elif parent.merging:
            parent.merged += value if isinstance(value, list) else [value]
            parent.merging = False
        elif parent.key is not None:
            parent.value[parent.key], parent.key = value, None
        elif merge:
            parent.merging = True
        elif not isinstance(value, str):
            raise _refusal(self._source, "A key must be text. Put quotes around text that starts with `{`.", line)
        elif value in parent.lines:
            raise _refusal(self._source, f"{quoted(value)} is already set on line {parent.lines[value]}.", line)
        else:
            parent.key, parent.lines[value] = value, line
        if len(parent.lines) > MAX_ENTRIES:
            raise _refusal(self._source, _TOO_LONG, line)


def optional_yaml(path: Path, what: str) -> Document | None:
    """A file that need not be there. `what` names its kind, for when it has been saved as .yml."""
    if not os.path.lexists(path):
        if os.path.lexists(misnamed := path.with_suffix(".yml")):
            raise UserError(f"Rename {misnamed} to {path.name}, the only {what} that is read.")
        return None
    return parse_yaml(read_text(path, MB), str(path))
