"""An agent file, once read."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from teams_tui.schema.model_choice import ModelChoice

CodingTool = Literal["read", "write", "edit", "bash", "grep", "find", "ls"]
Scope = Literal["ephemeral", "project", "user", "bundled"]
ALL_TOOLS: tuple[CodingTool, ...] = get_args(CodingTool)

_TOOL_NAMES: dict[str, CodingTool] = {
    **{tool: tool for tool in ALL_TOOLS},
    "glob": "find",
    "multiedit": "edit",
    "list": "ls",
}


def tool_named(name: str) -> CodingTool | None:
    """Our tool for a name, in any case, of ours or of another agent program's."""
    return _TOOL_NAMES.get(name.lower())


def _our_names(value: object) -> object:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return value
    return [tool_named(name) or name if isinstance(name, str) else name for name in names]


CodingTools = Annotated[tuple[CodingTool, ...], BeforeValidator(_our_names)]


class Role(ModelChoice):
    name: str
    description: str = ""
    prompt: str
    tools: tuple[CodingTool, ...]
    scope: Scope
    source: str
