"""Read one agent file, in the forms that people and other agent programs write."""

import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from teams_tui.config.parsing.document import parse_yaml
from teams_tui.config.parsing.problems import quoted
from teams_tui.schema.errors import PlanError, UserError
from teams_tui.schema.fields import as_keyword, checked_name
from teams_tui.schema.model_choice import EFFORTS, Level
from teams_tui.schema.permissions import is_mcp_pattern
from teams_tui.schema.roles import ALL_TOOLS, Role, Scope, tool_named

_KEYS = {
    **{key: key for key in ("name", "description", "model", "engine", "effort", "tools")},
    "thinking": "effort",
    "reasoningeffort": "effort",
    "tool": "tools",
    "allowedtools": "tools",
    "disallowedtools": "disallowedTools",
}
# Descriptions often run on into a sample conversation, whose lines look like keys.
_SPEAKERS = {"user", "assistant", "human"}
_OPENING = re.compile(r"---+[^\S\n]*\n")
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[^\S\n]*$", re.MULTILINE)
# Taken for part of the role, a header that is just out of place would leave the agent with every tool.
_MISPLACED = re.compile(r"(?:(?:.*+\n){1,3}---+\s*\n)?(?:name|description|tools):")
_ENTRY = re.compile(r"""([ \t]*+)["']?([A-Za-z][\w-]*+)["']?[ \t]*+:(.*)""")
_TOOL = re.compile(r"""[^\s,;\[\]"'()]++(?:\([^()]*+\))?""")
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse_agent(text: str, path: Path, scope: Scope) -> tuple[Role, list[str]]:
    """The role and what had to be left out of it. Raises `UserError` if the file cannot be used at all."""
    header: dict[str, Any] = {}
    body = text.strip()
    if opening := _OPENING.match(body):
        closing = _CLOSING.search(body, opening.end())
        if not closing:
            raise UserError("The header is never closed. End it with a line of `---`.")
        header, body = _header(body[opening.end() : closing.start()]), body[closing.end() :].strip()
    elif _MISPLACED.match(body):
        raise UserError("The header must start the file, with a line of `---` above it and one below.")
    if not body:
        raise UserError("The file has no role. Write what the agent should do below the header.")
    notes: list[str] = []
    tools, denied_tools = _tools(header, notes)
    role = Role(
        name=_name("name", header.get("name") or path.stem) or path.stem,
        description=(header.get("description") or "").strip(),
        prompt=body,
        tools=tools,
        denied_tools=denied_tools,
        model=_name("model", header.get("model")),
        engine=_name("engine", header.get("engine")),
        effort=_effort(header.get("effort"), notes),
        scope=scope,
        source=str(path),
    )
    return role, notes


def _name(key: str, value: object) -> str | None:
    if not value:
        return None
    if not isinstance(value, str):
        raise UserError(f"`{key}` must be a single name.")
    try:
        return checked_name(value)
    except ValueError as error:
        raise UserError(f"`{key}` {error}.") from None


def _effort(value: object, notes: list[str]) -> Level | None:
    """Other programs have further levels, which are no reason to lose the agent."""
    level = next((level for level in EFFORTS if level == as_keyword(value)), None)
    if value and not level:
        notes.append(f"The effort {quoted(str(value))} is left out. Known: {', '.join(EFFORTS)}.")
    return level


def _our_key(key: str) -> str | None:
    return _KEYS.get(re.sub(r"[-_]", "", key).lower())


def _header(text: str) -> dict[str, Any]:
    header: dict[str, Any] = {}
    text = text.replace("\u00a0", " ")
    for written, value in _yaml_entries(text) or _loose_entries(textwrap.dedent(text)):
        if key := _our_key(written):
            if key in header:
                raise UserError(f"The header sets `{key}` twice. Keep one.")
            header[key] = value
    return header


def _yaml_entries(text: str) -> list[tuple[str, Any]]:
    """The entries of a header that means what YAML takes it to mean; else none."""
    try:
        data = parse_yaml(text, "").data
    except PlanError:
        return []
    if not isinstance(data, dict) or any(key.lower() in _SPEAKERS for key in data):
        return []
    is_text = all(isinstance(value, str | None) for key, value in data.items() if _our_key(key) == "description")
    return list(data.items()) if is_text else []


def _loose_entries(text: str) -> list[tuple[str, Any]]:
    """Cut the header at its keys, so that a description which is not YAML spoils no other entry."""
    entries: list[tuple[str, list[str]]] = []
    for line in text.split("\n"):
        found = _ENTRY.match(line)
        if found and (not entries or _starts_entry(found[1], found[2], *entries[-1])):
            entries.append((found[2], [found[3].strip()]))
        elif line.startswith("#"):
            continue
        elif entries:
            entries[-1][1].append(line)
        elif line.strip():
            raise UserError(f"The header line {quoted(line)} is not `key: value`.")
    return [(key, _loose_value(_our_key(key), "\n".join(lines))) for key, lines in entries if _our_key(key)]


def _starts_entry(indent: str, key: str, open_key: str, open_lines: list[str]) -> bool:
    if _our_key(open_key) != "description":
        return not indent or bool(_our_key(key) and _our_key(open_key))
    if _our_key(key):
        return not (indent and open_lines[0].startswith(("|", ">")))
    return not indent and key[0].islower() and key not in _SPEAKERS


def _loose_value(key: str | None, written: str) -> Any:
    with suppress(PlanError):
        data = parse_yaml("value: " + written.replace("\n\t", "\n "), "").data
        if len(data) == 1 and (key != "description" or isinstance(data["value"], str | None)):
            return data["value"]
    if key == "description":
        return written.strip()
    if key in ("tools", "disallowedTools") and ":" in re.sub(r"\([^()]*+\)", "", written):
        raise UserError(f"Cannot read `{key}`. Write a list, such as `{key}: read, grep`.")
    return re.sub(r"(?m)(^|\s)#.*", "", written).strip()


def _tools(header: dict[str, Any], notes: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that it has, and the patterns of MCP tools that it has not."""
    written = header.get("tools", "*")
    denied = _words("disallowedTools", header.get("disallowedTools"))
    if written is None:
        notes.append("`tools` is empty, so the agent has none. Remove the key to give it all, or write `tools: []`.")
    if isinstance(written, dict):
        switches = {name: _SWITCHES.get(str(value).lower()) for name, value in written.items()}
        if None in switches.values():
            raise UserError("In a `tools` mapping, each value must be true or false.")
        everything = ["*"] if switches.pop("*", True) else []
        granted = everything + [name for name, on in switches.items() if on]
        denied += [name for name, on in switches.items() if not on]
    else:
        granted = _words("tools", written)
    tools = dict.fromkeys(tool for name in granted for tool in _meant(name))
    if foreign := [name for name in dict.fromkeys(granted) if not _meant(name) and name.lower() != "none"]:
        notes.append(f"No such tool here, so left out: {', '.join(map(quoted, foreign[:20]))}.")
    if unheard := [name for name in dict.fromkeys(denied) if not _meant(name.partition("(")[0])]:
        notes.append(f"No such tool here, so not taken away: {', '.join(map(quoted, unheard[:20]))}.")
    # A tool cannot be denied for some arguments only, so `Bash(rm:*)` takes all of it away.
    removed = {tool for name in denied for tool in _meant(name.partition("(")[0])}
    return tuple(tool for tool in tools if tool not in removed), tuple(sorted(filter(is_mcp_pattern, removed)))


def _meant(name: str) -> tuple[str, ...]:
    if name.lower() in ("*", "all"):
        return ALL_TOOLS
    return (tool,) if (tool := tool_named(name)) else ()


def _words(key: str, value: object) -> list[str]:
    items: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | None) for item in items):
        raise UserError(f"`{key}` must be a list of tool names.")
    words = [word for item in items for word in _TOOL.findall(item or "") if word != "-"]
    # In a phrase such as "all except Bash", `all` must not grant what the rest of it withholds.
    if key == "tools" and len(words) > 1 and {"*", "all"} & {word.lower() for word in words}:
        raise UserError("`tools` mixes `all` with other words. List the tools, or use `disallowedTools`.")
    return words
