"""One GET and its redirects, with no cookies and no credentials."""

from importlib.metadata import version

import anyio
import httpx2

from teams_tui.schema.errors import UserError
from teams_tui.schema.limits import MB
from teams_tui.tools.web.hosts import HostGate, Route
from teams_tui.tools.web.page import Download
from teams_tui.workspace.certificates import trust_for

FETCH_BYTES = 10 * MB
FETCH_SECONDS = 30
_CONNECT_SECONDS = 10
_REDIRECTS = 10
_URL_LENGTH = 8_000
_HEADERS = {
    "User-Agent": f"teams-tui/{version('teams-tui')}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}


async def download(address: str, gate: HostGate) -> Download:
    url = _checked(address if "://" in address else f"https://{address}")
    # The wait for the user does not count.
    seconds_left: float = FETCH_SECONDS
    for _ in range(1 + _REDIRECTS):
        route = await gate.route_to(url)
        try:
            with anyio.fail_after(seconds_left) as scope:
                got = await _get(url, route)
        except TimeoutError:
            raise UserError(f"{url} took more than {FETCH_SECONDS} s.") from None
        except (httpx2.HTTPError, OSError) as error:
            raise UserError(f"{url} could not be fetched: {str(error) or type(error).__name__}") from None
        if isinstance(got, Download):
            return got
        url, seconds_left = _checked(got, url), scope.deadline - anyio.current_time()
    raise UserError(f"{address} redirects more than {_REDIRECTS} times.")


def _checked(address: str, base: httpx2.URL | None = None) -> httpx2.URL:
    if len(address) > _URL_LENGTH:
        raise UserError(f"The URL is longer than {_URL_LENGTH:,} characters.")
    try:
        url = base.join(address) if base else httpx2.URL(address.strip())
    except httpx2.InvalidURL as error:
        raise UserError(f"That is not a URL: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise UserError("Only http:// and https:// URLs can be fetched.")
    if url.userinfo:
        raise UserError("A URL with a user or password in it is not fetched.")
    return url.copy_with(fragment=None)


async def _get(url: httpx2.URL, route: Route) -> Download | str:
    """The content, or where it has moved to."""
    # A proxy is given the name, by which it has its own rules.
    *others, last = [url] if route.proxy else [url.copy_with(host=address) for address in route.addresses]
    async with _client(url, route.proxy) as client:
        for target in others:
            try:
                return await _read(client, url, target)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await _read(client, url, last)


def _client(url: httpx2.URL, proxy: str | None) -> httpx2.AsyncClient:
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    try:
        return httpx2.AsyncClient(verify=trust_for(str(url)), proxy=proxy, trust_env=False, timeout=timeout)
    except (ValueError, httpx2.InvalidURL):
        # Its text would show the proxy's password.
        raise UserError("The proxy in the user's environment cannot be used.") from None


async def _read(client: httpx2.AsyncClient, url: httpx2.URL, target: httpx2.URL) -> Download | str:
    headers, name = _HEADERS | {"Host": url.netloc.decode()}, {"sni_hostname": url.raw_host.decode()}
    async with client.stream("GET", target, headers=headers, extensions=name) as response:
        if response.has_redirect_location:
            return response.headers["location"]
        too_large = UserError(f"{url} is over {FETCH_BYTES // MB} MB, which is more than this tool fetches.")
        if int(response.headers.get("content-length", 0)) > FETCH_BYTES:
            raise too_large
        data = bytearray()
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > FETCH_BYTES:
                raise too_large
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        encoding = response.encoding if response.charset_encoding else None
        return Download(str(url), response.status_code, media_type, encoding, bytes(data))
