"""Field types that accept a value in the forms in which people and models write it."""

import json
import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from teams_tui.schema.printable import CONTROL

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
NAME_LENGTH = 200


class Switch(str):
    """`true`, `no` or the like, as a file has it without quotes."""


class Number(str):
    """One as a file has it without quotes."""


def as_json(value: object, *, as_spelt: bool = False) -> object:
    """What a file holds, with its numbers and booleans, which are otherwise read as text.

    With `as_spelt`, one that JSON would write in another way, such as 3.10, stays text.
    """
    if isinstance(value, dict):
        return {str(key): as_json(inner, as_spelt=as_spelt) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(inner, as_spelt=as_spelt) for inner in value]
    if isinstance(value, Number) or (isinstance(value, Switch) and value.lower() in ("true", "false")):
        meant = json.loads(value.lower())
        return str(value) if as_spelt and json.dumps(meant) != value else meant
    return str(value) if isinstance(value, str) else value


def refuse_switch(value: object) -> object:
    if isinstance(value, bool | Switch):
        quoting = f"for the program `{as_text(value)}`, add quotes"
        raise ValueError(f"is a shell command, not a switch. Write the command, or leave it out; {quoting}")
    return value


def as_text(value: object) -> object:
    """A number or boolean as it is spelt in JSON: `id: 1` is the text "1"."""
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise ValueError("holds a NUL or half of a surrogate pair")
    return value


def as_keyword(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def as_list(value: object) -> object:
    """One value stands for a list of one."""
    return [value] if isinstance(value, str | int | float) else value


def _blank_as_none(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else as_text(value)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


def checked_name(text: str) -> str:
    """`text` without the space around it, if it is fit to name something."""
    name = _not_blank(text).strip()
    if len(name) > NAME_LENGTH:
        raise ValueError(f"is longer than {NAME_LENGTH} characters")
    if CONTROL.search(name):
        raise ValueError("holds a control character")
    return name


def _optional_name(text: str | None) -> str | None:
    return text and checked_name(text)


AnyText = Annotated[str, BeforeValidator(as_text)]
Text = Annotated[AnyText, AfterValidator(_not_blank)]
Name = Annotated[AnyText, AfterValidator(checked_name)]
OptionalText = Annotated[str | None, BeforeValidator(_blank_as_none)]
OptionalName = Annotated[OptionalText, AfterValidator(_optional_name)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
Positive = Annotated[int, Field(ge=1, le=10**12)]
ShellCommand = Annotated[OptionalText, BeforeValidator(refuse_switch)]
