"""Every tool of a workspace. For others see `connected.py`, and `schema/tools` for those that the core answers."""

from teams_tui.schema.roles import Role
from teams_tui.tools.base import Effect, Tool
from teams_tui.tools.bash import Bash
from teams_tui.tools.edit import Edit
from teams_tui.tools.find import Find
from teams_tui.tools.grep import Grep
from teams_tui.tools.ls import Ls
from teams_tui.tools.read import Read
from teams_tui.tools.web_fetch import WebFetch
from teams_tui.tools.write import Write

TOOLS: dict[str, type[Tool]] = {tool.tool_name: tool for tool in (Read, Write, Edit, Bash, Grep, Find, Ls, WebFetch)}


def tools_of(role: Role | None, *, may_write: bool = True) -> list[type[Tool]]:
    """An agent without a role has them all."""
    named = (TOOLS[name] for name in (role.tools if role else TOOLS) if name in TOOLS)
    return [tool for tool in named if may_write or Effect.WRITES not in tool.effects]


def has_effect(tools: list[type[Tool]], effect: Effect) -> bool:
    return any(effect in tool.effects for tool in tools)
