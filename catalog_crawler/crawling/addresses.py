"""Where a request may lead."""

import asyncio
import socket
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urljoin, urlsplit

from w3lib.url import safe_url_string

from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.spec.policy import Policy, is_within

# Request meta: a public host gave this address, and whether it must therefore be a public one itself.
FROM_PUBLIC = "from_public_host"
PUBLIC_ONLY = "public_only"
# Request meta: the origin that the entry itself names, which alone gets its headers.
OWN_ORIGIN = "own_origin"
HARMLESS_HEADERS = ("user-agent", "accept", "accept-language")
_NAT64 = ip_network("64:ff9b::/96")


@lru_cache(maxsize=1024)
def is_public(address: Hashable) -> bool:
    parsed = ip_address(str(address))
    if isinstance(parsed, IPv6Address):
        translated = ip_address(int(parsed) & 0xFFFFFFFF) if parsed in _NAT64 else None
        parsed = parsed.ipv4_mapped or parsed.sixtofour or translated or parsed
    return parsed.is_global and not parsed.is_multicast


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}".removesuffix(
        ":443" if parts.scheme == "https" else ":80"
    )


def require_followable(url: str, own_origin: str | None, policy: Policy) -> str:
    """The URL's host, if requests may go there at all. Only the entry itself can name another protocol."""
    parts = urlsplit(url)
    if (parts.scheme not in ("http", "https") or not parts.hostname) and origin_of(url) != own_origin:
        raise FetchFailed(f"{url[:200]} is not an HTTP or HTTPS address, so it is not followed.")
    if policy.denies(host := parts.hostname or ""):
        raise FetchFailed(f"{host} is under denied_domains in policy.yaml. Ask who keeps the policy.")
    return host


def require_readable(location: bytes, url: str) -> None:
    try:
        safe_url_string(urljoin(url, safe_url_string(location)))
    except ValueError:
        target = quoted(location.decode(errors="replace"))
        raise FetchFailed(f"{url} redirects to {target}, which is not an address. Check it in a browser.") from None


def may_be_private(host: str, policy: Policy) -> bool:
    return any(is_within(host, allowed) for allowed in policy.allow_private_hosts)


def public_socket(target: tuple[Any, ...]) -> socket.socket:
    """Judges the address that is really connected to, so a name cannot resolve to another one in between."""
    family, kind, protocol, _, (address, *_) = target
    if not is_public(address):
        advice = "If that is intended, list its host under allow_private_hosts in policy.yaml."
        raise FetchFailed(f"A public host led to the private address {address}, which is not followed. {advice}")
    return socket.socket(family, kind, protocol)


async def require_public_name(url: str) -> None:
    """For a request whose name a proxy or a vendor resolves: all that can be judged is what it resolves to for us."""
    with suppress(OSError, UnicodeError):
        for target in await asyncio.get_running_loop().getaddrinfo(urlsplit(url).hostname, None):
            public_socket(target).close()


def is_same_site(url: str, own_origin: str | None) -> bool:
    """The same origin, or its upgrade from HTTP to HTTPS."""
    return own_origin is not None and origin_of(url) in (own_origin, own_origin.replace("http://", "https://", 1))
