"""Our tools as an MCP server, for any transport. Importing this takes most of a second."""

import json
import uuid
from collections.abc import Awaitable, Callable, Iterable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from teams_tui.engines.external.child import image_block
from teams_tui.schema.events.entries import Call
from teams_tui.schema.tools.base import ToolReply, ToolSpec


def mcp_server(
    specs: Iterable[ToolSpec], call: Callable[[Call], Awaitable[ToolReply]], instructions: str | None = None
) -> Server[Any]:
    """Arguments reach `call` unchecked, so that a bad one gets the same answer as from any other engine."""
    # Without this mark Claude Code hides the tools behind a search.
    tools = [
        types.Tool(
            name=spec.name,
            description=spec.description,
            input_schema=spec.parameters,
            _meta={"anthropic/alwaysLoad": True},
        )
        for spec in specs
    ]

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: ServerRequestContext[Any], asked: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await call(Call(id=uuid.uuid4().hex, name=asked.name, arguments=json.dumps(asked.arguments or {})))
        # Claude Code cuts an error to 10,000 characters, and Gemini shows it as escaped JSON.
        is_error = not (reply.ok or reply.ran)
        images = [types.ImageContent.model_validate(image_block(image)) for image in reply.images]
        return types.CallToolResult(content=[types.TextContent(text=reply.text), *images], is_error=is_error)

    return Server(
        "teams-tui",
        version=version("teams-tui"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
