"""Arguments as models write them out of habit from other tools, where their meaning is plain."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from pydantic_core import ErrorDetails

# In lower case, with no underscores.
_OTHER_NAMES = {
    "path": ("filepath", "file", "filename", "targetfile", "absolutepath", "dir", "directory", "dirpath"),
    "oldText": ("oldstring", "oldstr", "old"),
    "newText": ("newstring", "newstr", "new"),
    "content": ("contents", "text", "filetext"),
    "command": ("cmd",),
    "pattern": ("query", "regex"),
    "glob": ("include",),
    "body": ("message", "text", "content"),
}
_REMARKS = ("description", "explanation", "justification", "thought", "reasoning", "intent")
_OFF_ANYWAY = ("replaceall", "runinbackground", "isbackground", "background", "multiline", "append", "dryrun")
_STRUCTURES = ("list_type", "tuple_type", "dict_type", "model_type")


def mend(arguments: Any, errors: list[ErrorDetails], names: Collection[str]) -> Any:
    """`arguments` with those of the errors put right that can be. `names` are the tool's own."""
    top = {"": arguments}
    for error in errors:
        holder, key = _place(top, error)
        if holder is None:
            continue
        value = holder[key]
        if error["type"] == "extra_forbidden":
            _rename_or_drop(holder, str(key), names if holder is arguments else ())
        elif value is None and holder is not top and isinstance(holder, dict):
            del holder[key]
        elif error["type"] in _STRUCTURES and isinstance(value, str):
            with suppress(ValueError):
                holder[key] = json.loads(value)
    return top[""]


def with_lists_read(arguments: Any, properties: dict[str, Any]) -> Any:
    """For a plan, which is checked elsewhere. `properties` are those of the tool's schema."""
    for name, value in arguments.items() if isinstance(arguments, dict) else ():
        if isinstance(value, str) and properties.get(name, {}).get("type") in ("array", "object"):
            with suppress(ValueError):
                arguments[name] = json.loads(value) if value.lstrip().startswith(("[", "{")) else value
    return arguments


def given_as(name: str, arguments: dict[str, Any]) -> Any:
    """The argument of that name, or of one that means it."""
    return next((value for key, value in arguments.items() if _means(key, name)), None)


def _plain(key: str) -> str:
    return key.replace("_", "").replace("-", "").lower()


def _means(key: str, name: str) -> bool:
    return _plain(key) in (name.lower(), *_OTHER_NAMES.get(name, ()))


def _place(top: dict[str, Any], error: ErrorDetails) -> tuple[Any, str | int]:
    """What holds the faulty value, and under which key. None if nothing does."""
    holder: Any = top
    key: str | int = ""
    try:
        for inner in error["loc"]:
            holder, key = holder[key], inner
        holder[key]
    except (LookupError, TypeError):
        return None, key
    return holder, key


def _rename_or_drop(holder: dict[str, Any], key: str, names: Collection[str]) -> None:
    """An option that would change what the call does stays, and is refused."""
    plain, meant = _plain(key), (name for name in names if _means(key, name))
    if name := next((name for name in meant if name not in holder), None):
        holder[name] = holder.pop(key)
    elif names and (plain in _REMARKS or holder[key] is None or (plain in _OFF_ANYWAY and holder[key] is False)):
        del holder[key]
