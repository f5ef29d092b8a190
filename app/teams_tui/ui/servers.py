"""`/servers`: checking the MCP servers, approving one, and logging in to it."""

from teams_tui.schema.commands import user
from teams_tui.schema.errors import UntrustedServer, UserError
from teams_tui.ui.console import Console
from teams_tui.ui.draw.blocks import document
from teams_tui.ui.screens.page import Page

# More would not all be in sight in the dialog on a small screen.
_LONGEST_REQUEST = 700
_CHANGES: dict[str, user.LoginChange] = {"login": "login", "logout": "logout"}


async def servers(console: Console, argument: str) -> None:
    name, _, last = argument.rpartition(" ")
    login = _CHANGES.get(last.removeprefix("--")) if name else None
    said: str | None
    if argument:
        said = await _connect(console, user.ConnectServer(name=name.strip() if login else argument, login=login))
    else:
        said = await console.send(user.CheckServers()) or "There are none. Add some under mcpServers in settings.yaml."
    if text := said:
        await console.push_screen(Page("MCP servers", lambda: document(text, style="")))


async def _connect(console: Console, command: user.ConnectServer) -> str | None:
    try:
        return await console.send(command)
    except UntrustedServer as error:
        request = str(error)
    if len(request) > _LONGEST_REQUEST:
        raise UserError(f"Its entry is too long to show here. Approve it with `teams-tui servers {command.name}`.")
    if not await console.confirm("Use this project's server?", request, "approve it until it changes"):
        return None
    await console.send(user.TrustProject(message=request))
    return await console.send(command)
