"""An SSH login to a server whose key the entry trusts. Nothing of the user's own SSH set-up takes part."""

import asyncio
import logging
from typing import Any
from urllib.parse import SplitResult

import asyncssh
from scrapy.exceptions import DownloadFailedError

from catalog_crawler.crawling.credentials import Credentials
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.files import timed_out
from catalog_crawler.crawling.transports.sessions import TurnedDown
from catalog_crawler.spec.auth import Password, SshKey
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.spec.file_transports import Sftp

# It tells of every step at INFO.
logging.getLogger("asyncssh").setLevel(logging.WARNING)

_PORT = 22
# Each type of host key, with the signatures that prove it.
_KEY_TYPES = {
    **{name: [name] for name in ("ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)))},
    "ssh-rsa": ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"],
}
_NOTHING_AMBIENT = dict.fromkeys(("config", "agent_path", "pkcs11_provider", "gss_host", "x509_trusted_certs"))


class _Client(asyncssh.SSHClient):
    def __init__(self, fingerprints: set[str]) -> None:
        self._fingerprints = fingerprints
        self.strangers: dict[str, str] = {}
        self.has_begun_login = False

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        if not (is_trusted := key.get_fingerprint() in self._fingerprints):
            self.strangers[key.get_algorithm()] = key.get_fingerprint()
        return is_trusted

    def begin_auth(self, username: str) -> None:
        self.has_begun_login = True


async def log_in(
    address: SplitResult, entry: Entry, credentials: Credentials, seconds: float
) -> asyncssh.SSHClientConnection:
    transport, auth = entry.transport, entry.auth
    assert isinstance(transport, Sftp) and isinstance(auth, Password | SshKey)
    host, port = address.hostname or "", address.port or _PORT
    fingerprints = await _trusted(transport, host, port, credentials)
    client = _Client(fingerprints)
    # An empty list of known hosts leaves each key to the client above. None would trust them all.
    options: dict[str, Any] = _NOTHING_AMBIENT | await _proof(auth, credentials) | {"known_hosts": ([], [], [])}
    # A server has a key of several types, and a fingerprint does not say which it is of.
    while untried := [name for kind, names in _KEY_TYPES.items() if kind not in client.strangers for name in names]:
        known = len(client.strangers)
        try:
            async with asyncio.timeout(seconds):
                return await asyncssh.connect(
                    host, port, client_factory=lambda: client, server_host_key_algs=untried, **options
                )
        except (asyncssh.Error, OSError, ValueError) as error:
            if len(client.strangers) > known:
                continue
            if client.has_begun_login and getattr(error, "code", None) != asyncssh.DISC_TOO_MANY_CONNECTIONS:
                # Hanging up counts too: some servers answer a wrong password so, and it must not be sent again.
                is_certain = isinstance(error, asyncssh.PermissionDenied)
                raise TurnedDown("permission denied" if is_certain else "it broke off", is_certain=is_certain) from None
            if client.strangers and not client.has_begun_login:
                break
            raise _unreachable(error, seconds) from None
    shown = " and ".join(f"{fingerprint} ({kind})" for kind, fingerprint in client.strangers.items())
    finding = "has changed, or is another server's" if fingerprints else "is not known"
    raise TransferRefused(
        f"the host key {finding}, so no credentials were sent. The server shows {shown}. "
        "Confirm that with the publisher, then set it as transport.host_key"
    )


def _unreachable(error: Exception, seconds: float) -> Exception:
    if isinstance(error, TimeoutError):
        return timed_out(seconds)
    if isinstance(error, asyncssh.KeyExchangeFailed | asyncssh.HostKeyNotVerifiable):
        return TransferRefused(f"no safe connection was agreed ({quoted(error, most=160)}). Tell the publisher")
    return DownloadFailedError(f"no SSH connection was made ({quoted(error, most=160)})")


async def _trusted(transport: Sftp, host: str, port: int, credentials: Credentials) -> set[str]:
    try:
        pinned = {
            key.rstrip("=") if key.startswith("SHA256:") else asyncssh.import_public_key(key).get_fingerprint()
            for key in transport.host_key
        }
    except ValueError:
        raise FetchFailed("transport.host_key has a key that cannot be read. Copy it again, whole.") from None
    if not transport.known_hosts:
        return pinned
    try:
        hosts = asyncssh.import_known_hosts(await credentials.secret(transport.known_hosts))
        known, _, revoked, *_ = hosts.match(host, "", None if port == _PORT else port)
    except ValueError:
        raise FetchFailed(f"{transport.known_hosts} is not a known_hosts file. Make one with ssh-keyscan.") from None
    return (pinned | {key.get_fingerprint() for key in known}) - {key.get_fingerprint() for key in revoked}


async def _proof(auth: Password | SshKey, credentials: Credentials) -> dict[str, Any]:
    secret = await credentials.secret(auth.secret)
    if isinstance(auth, Password):
        return {"username": auth.username, "password": secret, "client_keys": None}
    passphrase = await credentials.secret(auth.passphrase) if auth.passphrase else None
    try:
        key = await asyncio.to_thread(asyncssh.import_private_key, secret + "\n", passphrase)
    except ValueError as error:
        advice = "Check that it is the private half, and auth.passphrase."
        raise FetchFailed(f"{auth.secret} cannot be read as an SSH key ({quoted(error)}). {advice}") from None
    return {"username": auth.username, "client_keys": [key]}
