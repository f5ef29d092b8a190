"""`servers`."""

from teams_tui.api.location import Location
from teams_tui.api.servers import check_servers
from teams_tui.cli.exit_status import ENDED_OTHERWISE, OK
from teams_tui.cli.output import TerminalAsker, note, say
from teams_tui.schema.commands.user import ConnectServer, LoginChange
from teams_tui.schema.errors import PlanError, UntrustedServer, as_bad_input


@as_bad_input()
def servers(location: Location, name: str | None, login: LoginChange | None) -> int:
    if login and not name:
        raise PlanError(f"Name the server: teams-tui servers NAME --{login}")
    context, command = location.context, ConnectServer(name=name, login=login) if name else None
    try:
        statuses = check_servers(context, command, note)
    except UntrustedServer as request:
        if not TerminalAsker().confirm(f"{request}\nApprove it, until it changes?"):
            raise UntrustedServer(f"{request} It is not approved: only you can do that, at a terminal.") from None
        context.remembered.trust(str(request))
        statuses = check_servers(context, command, note)
    say("\n".join(map(str, statuses)) or "There are none. Add some under `mcpServers` in settings.yaml.")
    return OK if all(status.is_usable for status in statuses) or login == "logout" else ENDED_OTHERWISE
