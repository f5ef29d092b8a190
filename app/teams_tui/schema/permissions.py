"""What the user allows by name: an MCP server's tool, fetching from a host, and searching the web.

The subject of a request for one begins with that name, which `--allow` also takes.
"""

import re

SEARCH = "web_search"
ALL_MCP_TOOLS = "mcp__*"
_MCP_PATTERN = re.compile(r"mcp__(\*|[\w.-]+\*?)", re.ASCII)
_FETCH = "web_fetch:"


def fetch_from(host: str, port: int | None) -> str:
    return _FETCH + (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")


def mcp_tool_name(server: str, tool: str) -> str:
    """In the characters that every provider takes. Two underscores end the server's name, so it holds none."""
    return f"mcp__{re.sub(r'[^A-Za-z0-9-]+', '_', server).strip('_')}__{re.sub(r'[^A-Za-z0-9_-]', '_', tool)}"


def is_mcp_pattern(word: str) -> bool:
    """`mcp__SERVER__TOOL`, `mcp__SERVER`, or the start of a name and a `*`."""
    return bool(_MCP_PATTERN.fullmatch(word))


def mcp_pattern_covers(pattern: str, tool: str) -> bool:
    pattern = pattern.replace(".", "_")
    if pattern.endswith("*"):
        return tool.startswith(pattern[:-1])
    return tool == pattern or (pattern.count("__") == 1 and tool.startswith(f"{pattern}__"))


def permission_of(subject: str) -> str | None:
    word = subject.strip().partition(" ")[0]
    return word if word == SEARCH or word.startswith(_FETCH) or is_mcp_pattern(word) else None


def permits(allowed: str, permission: str) -> bool:
    """A host without a port stands for all of its ports."""
    if is_mcp_pattern(allowed):
        return mcp_pattern_covers(allowed, permission)
    if allowed.startswith(_FETCH):
        return allowed.lower() in (permission, re.sub(r":\d+$", "", permission))
    return allowed == permission
