"""Which hosts an agent may reach, and by which way."""

import socket
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

import anyio
import httpx2

from teams_tui.schema.errors import UserError
from teams_tui.schema.permissions import fetch_from
from teams_tui.tools.base import Approve

_LOOKUP_SECONDS = 10
_NAT64 = ip_network("64:ff9b::/96")
_PRIVATE = "That is this machine or a private network."


class Route(NamedTuple):
    addresses: list[str]
    """As they were checked. Asked again, DNS could give another."""
    proxy: str | None


class HostGate:
    """For one call, with its redirects."""

    def __init__(self, approve: Approve, environment: Mapping[str, str], *, has_network: bool) -> None:
        self._approve = approve
        self._environment = environment
        self._has_network = has_network
        self._approved: set[str] = set()

    async def route_to(self, url: httpx2.URL) -> Route:
        """Raises UserError unless the agent may fetch it."""
        host, proxy = url.raw_host.decode(), self._proxy_for(url)
        is_plainly_private = host == "localhost" or (_is_address(host) and not is_public(host))
        # Before the look-up, which would itself carry the name out.
        if is_plainly_private or not self._has_network:
            await self._require(host, url, _PRIVATE if is_plainly_private else "The agent has no `network: true`.")
        addresses = await look_up(host)
        if not addresses and not proxy:
            raise UserError(f"The host {host} was not found.")
        if not addresses:
            await self._require(host, url, "Only your proxy can look it up, so it may be on a private network.")
        private = [address for address in addresses if not is_public(address)]
        if private and not is_plainly_private:
            # By its address: approving a name must not open whatever that is later made to point at.
            await self._require(private[0], url, f"{host} is at {private[0]}. {_PRIVATE}")
            addresses = private[:1]
        return Route(addresses, None if private and _parsed(private[0]).is_loopback else proxy)

    async def _require(self, host: str, url: httpx2.URL, reason: str) -> None:
        if (permission := fetch_from(host, url.port)) not in self._approved:
            if denied := await self._approve("tool", f"{permission} {url}", reason):
                raise UserError(f"{url} was not fetched. {reason} {denied}")
            self._approved.add(permission)

    def _proxy_for(self, url: httpx2.URL) -> str | None:
        def variable(name: str) -> str:
            return self._environment.get(name) or self._environment.get(name.upper()) or ""

        direct = [entry.strip().lstrip("*.").lower() for entry in variable("no_proxy").split(",") if entry.strip()]
        if any(not entry or f".{url.host}".endswith(f".{entry}") for entry in direct):
            return None
        proxy = variable(f"{url.scheme}_proxy") or variable("all_proxy")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy or None


async def look_up(host: str) -> list[str]:
    try:
        with anyio.fail_after(_LOOKUP_SECONDS):
            found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_public(address: str) -> bool:
    parsed = _parsed(address)
    is_site_local = isinstance(parsed, IPv6Address) and parsed.is_site_local
    return parsed.is_global and not (parsed.is_multicast or parsed.is_reserved or is_site_local)


def _parsed(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address may stand for an IPv4 one."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv4Address):
        return parsed
    if parsed in _NAT64:
        return IPv4Address(parsed.packed[-4:])
    return parsed.ipv4_mapped or parsed.sixtofour or parsed


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
