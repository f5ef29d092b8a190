"""Logging in to a server with OAuth. The tokens are kept in the state folder, which agents cannot read."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from anyio.to_thread import run_sync
from mcp.client.oauth import (
    AuthorizationHandler,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    UserAuth,
    authorize_in_browser,
)

from teams_tui.config.context import Context
from teams_tui.config.mcp_servers import ServerEntry
from teams_tui.config.parsing.problems import quoted
from teams_tui.schema.endpoint import remote_host
from teams_tui.schema.errors import UserError
from teams_tui.schema.settings import McpServerSettings
from teams_tui.tools.mcp.connection import NAME, http_client
from teams_tui.tools.mcp.launch import launch_of
from teams_tui.workspace.programs import find_program, users_environment


def login_for(
    settings: McpServerSettings, context: Context, handler: AuthorizationHandler | None = None
) -> UserAuth | None:
    """None for a program, or where the user gives the header. Without a `handler` nobody is asked to log in."""
    if not settings.url or "authorization" in map(str.lower, settings.headers):
        return None
    app = OAuthApp(
        NAME,
        store=FileOAuthStore(context.home.make_state() / "mcp" / "logins", encryption_key=None),
        authorization_handler=handler,
        # Whatever the server's own address, that of its logins is most likely HTTPS.
        http_client_factory=partial(http_client, "https://", is_remote=bool(remote_host(settings.url))),
    )
    return app.auth(settings.url, user_id="local")


async def change_login(entry: ServerEntry, context: Context, notify: Callable[[str], None], *, log_in: bool) -> None:
    async def open_url(url: str) -> None:
        notify(f"To log in to {quoted(entry.name)}, open {url}")
        _open_in_browser(url, context)

    try:
        settings = (await run_sync(launch_of, entry, context)).settings
        if not (login := login_for(settings, context, partial(authorize_in_browser, open_url=open_url))):
            raise UserError("it is a program, or has an Authorization header")
        await (login.authorize() if log_in else login.delete_tokens())
    except PreRegistrationRequiredError:
        raise UserError(f"{quoted(entry.name)} lets no new program register. Give it a token in `headers`.") from None
    except (OAuthError, UserError) as error:
        raise UserError(f"Cannot log {'in to' if log_in else 'out of'} {quoted(entry.name)}: {error}") from None


def _open_in_browser(url: str, context: Context) -> None:
    """Python's own way may run a browser in the console's terminal."""
    name = context.environ.get("BROWSER") or ("open" if sys.platform == "darwin" else "xdg-open")
    if program := find_program(name, context.environ.get("PATH", ""), context.project):
        environment, nowhere = users_environment(context.environ, context.models.secrets()), subprocess.DEVNULL
        with suppress(OSError):
            subprocess.Popen(
                [program, url], stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment, start_new_session=True
            )
