"""Checking, approving and logging in to MCP servers, outside any session. Everything here blocks."""

import json
import re
import uuid
from collections.abc import Callable

from teams_tui.config.context import Context
from teams_tui.config.mcp_servers import server_entries
from teams_tui.config.other_agents_servers import Offer
from teams_tui.log import GENERAL_LOG, logging_to
from teams_tui.schema.commands.user import ConnectServer
from teams_tui.tools.mcp.servers import McpServers, ServerStatus
from teams_tui.workspace.concurrency import block_on, task_group
from teams_tui.workspace.secrets import MASK, mask, secrets_in


def check_servers(
    context: Context, command: ConnectServer | None = None, notify: Callable[[str], None] = lambda text: None
) -> list[ServerStatus]:
    """Starts all that are approved, or the one of `command`, and ends them again. `notify` is told where to log in."""
    if not command and not any(server_entries(context)):
        return []
    mark = f"teams-tui-{uuid.uuid4().hex}"

    async def check() -> list[ServerStatus]:
        with logging_to(context.home.make_state() / GENERAL_LOG, context.environ):
            async with task_group() as tasks:
                servers = McpServers(context, lambda: mark, tasks, lambda text: None)
                return [await servers.connect(command, notify)] if command else await servers.check()

    return block_on(check)


def entry_to_copy(offer: Offer) -> str:
    """For `settings.yaml`, with no secret in it."""
    settings = offer.settings
    entry: dict[str, object]
    if settings.command:
        args = [_masked(before, word) for before, word in zip(("", *settings.args), settings.args, strict=False)]
        entry = {"command": settings.command, "args": args, "env": {name: f"${{{name}}}" for name in settings.env}}
    else:
        headers = {name: value if "${" in value else MASK for name, value in settings.headers.items()}
        url = re.sub(r"(?<=\?).+", MASK, _masked("", settings.url or ""))
        entry = {"type": "sse" if settings.type == "sse" else None, "url": url, "headers": headers}
    return f"{offer.name}: {json.dumps({key: value for key, value in entry.items() if value})}"


def _masked(before: str, word: str) -> str:
    """A value's name is before its `=`, or is the option before it."""
    name, _, value = word.partition("=") if "=" in word else (before if before.startswith("-") else "", "", word)
    return mask(word, secrets_in(name, value) | secrets_in("", word))
