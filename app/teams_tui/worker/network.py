"""The HTTP client for one model server, with the user's proxy and certificates."""

from functools import cache

import httpx2

from teams_tui.schema.endpoint import remote_host
from teams_tui.schema.errors import UserError
from teams_tui.workspace.certificates import CERTIFICATE_VARIABLES, trust_for

_CONNECT_SECONDS = 20
_IDLE_CONNECTIONS = 32


@cache
def client_for(url: str, stall_seconds: float) -> httpx2.AsyncClient:
    """One for each address, so that no cookie or connection passes from one provider to another."""
    try:
        return httpx2.AsyncClient(
            verify=trust_for(url),
            timeout=httpx2.Timeout(stall_seconds, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=_IDLE_CONNECTIONS),
            # A proxy could not reach a server on this machine, and should not see what is sent to one.
            trust_env=bool(remote_host(url)),
            event_hooks={"response": [_expose_error]},
        )
    except OSError as error:
        raise UserError(
            f"The certificates in SSL_CERT_FILE or {CERTIFICATE_VARIABLES[0]} cannot be read: {error}"
        ) from None
    except (ValueError, httpx2.InvalidURL):
        # Its text would show the proxy's password.
        raise UserError(
            "A proxy in all_proxy, http_proxy or https_proxy, or a host in no_proxy, cannot be used. "
            "A proxy's address starts with http://, https://, socks5:// or socks5h://."
        ) from None


async def _expose_error(response: httpx2.Response) -> None:
    """LM Studio refuses with status 200, which an SDK takes for a stream that is empty."""
    is_whole = response.headers.get("content-type", "").startswith("application/json")
    if response.status_code == 200 and is_whole and (await response.aread()).lstrip(b"{ \n").startswith(b'"error"'):
        response.status_code = 400
