"""What an agent's draft may not name: private addresses, and files or folders of this machine."""

import re
import socket
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Any
from urllib.parse import unquote, urlsplit

from catalog_crawler.crawling.addresses import is_public, may_be_private
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.spec.document import Keys
from catalog_crawler.spec.errors import InvalidDocument, quoted
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.storage.catalog import Draft

# The parts of an entry that say where requests go.
_REQUESTING = ("transport", "auth", "discovery", "flow", "unblocking")
_NEVER_REQUESTED = ("headers", "cookies", "form", "json", "body", "scope")
_ADDRESS = re.compile(r"\s*(?:(?:https?|s?ftps?|imaps?|wss?|file):|//[\w\[{])", re.IGNORECASE)
_LOCAL_NAME = re.compile(r"[^.]*|.*\.(?:localhost|local|internal|lan|home\.arpa)")
_NO_FILES = "An agent may not name a file or folder, unless policy.yaml sets approvals.agents_may_name_files."


def require_public(address: str, policy: Policy) -> None:
    if reason := _objection(address, policy):
        raise NotAllowed(reason)


def require_within_limits(draft: Draft, policy: Policy) -> None:
    entry = draft.source.entry
    named: dict[Keys, str] = {("transport",): entry.transport.address}
    for part in _REQUESTING:
        named |= dict(_addresses(draft.entry.data.get(part), (part,)))
    named.pop(("transport", "url"), None)
    reasons = {keys: _objection(address, policy) for keys, address in named.items()}
    if not policy.approvals.agents_may_name_files:
        reasons |= {keys: _NO_FILES for keys, reference in references_in(entry) if reference.startswith("file:")}
    if mistakes := [draft.entry.mistake(keys, reason) for keys, reason in reasons.items() if reason]:
        raise InvalidDocument(mistakes)


def _addresses(value: Any, keys: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, str) and _ADDRESS.match(value):
        yield keys, value
    elif isinstance(value, dict | list) and not (len(keys) == 2 and keys[1] in _NEVER_REQUESTED):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _addresses(member, (*keys, key))


def _objection(address: str, policy: Policy) -> str | None:
    try:
        parts = urlsplit(address := address.strip())
    except ValueError:
        return f"{quoted(address)} is not an address. Check it."
    # Browsers end a host at a backslash, and other clients do not.
    if address.startswith("{") or re.search(r"[{\\]", parts.netloc):
        return "An agent must write out the host that is asked, with no placeholder or backslash in it."
    if parts.scheme == "file" or not parts.hostname:
        return None if policy.approvals.agents_may_name_files else _NO_FILES
    host = unquote(parts.hostname).rstrip(".")
    if parts.scheme == "s3" or may_be_private(host, policy) or not _is_private(host):
        return None
    return f"{host} is a private address. An agent may name it only if policy.yaml has it under allow_private_hosts."


def _is_private(host: str) -> bool:
    try:
        return not is_public(ip_address(host))
    except ValueError:
        pass
    if _LOCAL_NAME.fullmatch(host):
        return True
    try:
        return not all(is_public(found[4][0]) for found in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        # It leads nowhere today. It is looked up again when a person approves the draft.
        return False
