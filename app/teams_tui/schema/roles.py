"""An agent file, once read."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from teams_tui.schema.model_choice import ModelChoice
from teams_tui.schema.permissions import ALL_MCP_TOOLS, SEARCH, is_mcp_pattern, mcp_pattern_covers

CodingTool = Literal["read", "write", "edit", "bash", "grep", "find", "ls"]
Scope = Literal["ephemeral", "project", "user", "bundled"]
CODING_TOOLS: tuple[str, ...] = get_args(CodingTool)
NAMED_TOOLS = (*CODING_TOOLS, "web_fetch", SEARCH)
ALL_TOOLS = (*NAMED_TOOLS, ALL_MCP_TOOLS)

_TOOL_NAMES = {
    **{tool: tool for tool in NAMED_TOOLS},
    "glob": "find",
    "multiedit": "edit",
    "list": "ls",
    "webfetch": "web_fetch",
    "websearch": SEARCH,
}


def tool_named(name: str) -> str | None:
    """Our tool for a name, in any case, of ours or of another agent program's. An MCP pattern stays as it is."""
    return name if is_mcp_pattern(name) else _TOOL_NAMES.get(name.lower())


def _our_name(name: str) -> str:
    if not (tool := tool_named(name)):
        raise ValueError(f"must be one of {', '.join(NAMED_TOOLS)}, or mcp__SERVER__TOOL")
    return tool


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


_NAME_SCHEMA = {"anyOf": [{"type": "string", "enum": [*NAMED_TOOLS]}, {"type": "string", "pattern": "^mcp__"}]}
ToolName = Annotated[str, AfterValidator(_our_name), WithJsonSchema(_NAME_SCHEMA)]
CodingTools = Annotated[tuple[ToolName, ...], BeforeValidator(_words)]


class Role(ModelChoice):
    name: str
    description: str = ""
    prompt: str
    tools: tuple[str, ...]
    """Names of ours, and patterns of MCP tools."""
    denied_tools: tuple[str, ...] = ()
    """Patterns of MCP tools that are taken away again."""
    scope: Scope
    source: str

    @property
    def mcp_patterns(self) -> list[str]:
        return list(filter(is_mcp_pattern, self.tools))

    def has_mcp_tool(self, name: str) -> bool:
        is_denied = any(mcp_pattern_covers(pattern, name) for pattern in self.denied_tools)
        return not is_denied and any(mcp_pattern_covers(pattern, name) for pattern in self.mcp_patterns)
