"""FTP and FTPS."""

import asyncio
import ftplib
import re
import ssl
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar
from urllib.parse import SplitResult

from scrapy.exceptions import DownloadFailedError

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.files import as_bytes, timed_out
from catalog_crawler.crawling.transports.ftp_client import FtpClient, Unavailable
from catalog_crawler.crawling.transports.sessions import ConnectionLost, Node, Session, TurnedDown
from catalog_crawler.crawling.transports.tree import TreeHandler
from catalog_crawler.spec.auth import Password
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.spec.file_transports import Ftp

T = TypeVar("T")
_PORT, _IMPLICIT_PORT = 21, 990
_FULL = re.compile(
    r"(?:too many|max|limit).*(?:connect|client|user|session)"
    r"|(?:connect|user|session).*limit|already (?:connect|logged)"
)
_WRONG = re.compile(r"attempt|fail|incorrect|invalid|password")


def says_full(reply: str) -> bool:
    """Servers give the code of a wrong password for too many connections as well."""
    return bool(_FULL.search(reply.lower())) and not _WRONG.search(reply.lower())


class FtpHandler(TreeHandler):
    async def log_in(self, address: SplitResult) -> Session:
        transport, auth = self._entry.transport, self._entry.auth
        assert isinstance(transport, Ftp)
        tls = await self._credentials.tls_context() if address.scheme == "ftps" else None
        implicit = bool(tls) and (transport.tls == "implicit" if transport.tls else address.port == _IMPLICIT_PORT)
        port = address.port or (_IMPLICIT_PORT if implicit else _PORT)
        login = ("anonymous", "anonymous@")
        if isinstance(auth, Password):
            login = auth.username, await self._credentials.secret(auth.secret)
            if re.search(r"[\r\n\0]", "".join(login)):
                raise FetchFailed(f"The user name or {auth.secret} has a line break, which FTP cannot send. Remove it.")
        client = FtpClient(self._seconds, tls)
        session = _Session(client, self._seconds, may_be_missing=self._entry.discovery.may_be_missing)
        try:
            await session.call(partial(client.connect, address.hostname or "", port, implicit=implicit))
            if (reply := await session.call(partial(_refusal, client, *login))) is not None:
                raise self._failure(reply)
            await session.call(client.set_up)
        except BaseException:
            await session.close(gently=False)
            raise
        return session

    def _failure(self, reply: str) -> Exception:
        words = quoted(reply, most=160)
        if says_full(reply):
            return DownloadFailedError(f"the server takes no more connections ({words})")
        if re.search(r"\b(?:tls|ssl|encryption|secure)\b", reply.lower()) and not _WRONG.search(reply.lower()):
            return TransferRefused(f"the server demands TLS ({words}). Use ftps://")
        if isinstance(self._entry.auth, Password):
            return TurnedDown(words, is_certain=reply.startswith(("5", "430")))
        if not reply.startswith("5"):
            return DownloadFailedError(f"the login did not go through ({words})")
        return TransferRefused(f"the server refused an anonymous login ({words}). Add auth with mode: password")


def _refusal(client: FtpClient, user: str, password: str) -> str | None:
    """Hanging up counts too: some servers answer a wrong password so, and it must not be sent again."""
    try:
        client.log_in(user, password)
    except ftplib.all_errors as error:
        reply = str(error) or "the connection was closed"
        return reply.replace(as_bytes(password).decode("latin-1"), "…") if password else reply
    return None


class _Session:
    def __init__(self, client: FtpClient, seconds: float, *, may_be_missing: bool) -> None:
        self._client, self._seconds, self._may_be_missing = client, seconds, may_be_missing
        self._thread = ThreadPoolExecutor(1, "ftp")

    async def scan(self, folder: str, is_wanted: Callable[[str], bool]) -> list[Node]:
        return await self.call(partial(self._client.scan, folder, is_wanted))

    async def stat(self, path: str) -> Node:
        return await self.call(partial(self._client.stat, path))

    async def read(self, path: str, write: Callable[[bytes], None]) -> None:
        await self.call(partial(self._client.read, path, write))

    async def close(self, *, gently: bool) -> None:
        if not gently:
            self._client.abort()
        closed = self._thread.submit(self._client.close)
        self._thread.shutdown(wait=False)
        if gently:
            await asyncio.wrap_future(closed)

    async def call(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._explained, work)

    def _explained(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except Unavailable as error:
            if not self._may_be_missing:
                raise
            raise TransferRefused(f"the server withholds it ({quoted(error)}). Ask for access") from None
        except TimeoutError:
            raise timed_out(self._seconds) from None
        except ssl.SSLCertVerificationError as error:
            advice = "For a private authority, name its certificate in transport.ca"
            raise TransferRefused(f"the TLS certificate is not trusted ({error.verify_message}). {advice}") from None
        except ftplib.Error as error:
            words = f"the server answered {quoted(error, most=160)}"
            if isinstance(error, ftplib.error_perm) and not says_full(str(error)):
                raise TransferRefused(f"{words}. Check the entry, and the account's rights") from None
            raise (ConnectionLost if str(error).startswith("421") else DownloadFailedError)(words) from None
        except (OSError, EOFError, UnicodeError) as error:
            if getattr(error, "reason", None) == "WRONG_VERSION_NUMBER":
                raise TransferRefused("the server does not start with TLS. Set transport.tls: explicit") from None
            raise ConnectionLost(str(error) or "the server closed the connection") from None
