"""A run's one connection to its mailbox: opened on demand, used from a thread, and opened anew after a fault."""

import asyncio
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from imaplib import IMAP4
from typing import TypeVar
from urllib.parse import urlsplit

from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError

from catalog_crawler.crawling.credentials import Credentials
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.mailbox_session import Gone, LoginRefused, Session
from catalog_crawler.spec.auth import Password, XOAuth2
from catalog_crawler.spec.errors import CatalogCrawlerError, quoted
from catalog_crawler.spec.mailbox import Mailbox

T = TypeVar("T")


class Connection:
    def __init__(self, spec: Mailbox, auth: Password | XOAuth2, credentials: Credentials, timeout: float) -> None:
        self._spec, self._auth, self._credentials, self._timeout = spec, auth, credentials, timeout
        self._thread = ThreadPoolExecutor(1, "mailbox")
        self._turn = asyncio.Lock()
        self._session: Session | None = None
        self._server = ""
        # So that requests which wait their turn do not send a wrong password again.
        self._lasting: CatalogCrawlerError | None = None

    async def do(self, url: str, work: Callable[[Session], T]) -> T:
        async with self._turn:
            try:
                with _as_download_errors(self._timeout):
                    return await self._in_thread(work, await self._session_for(url))
            except Gone:
                raise
            except BaseException:
                await self._hang_up(politely=False)
                raise

    async def close(self) -> None:
        await self._hang_up(politely=True)
        self._thread.shutdown(wait=False)

    async def _session_for(self, url: str) -> Session:
        if self._lasting:
            raise self._lasting
        if self._session and self._server == urlsplit(url).netloc:
            return self._session
        await self._hang_up(politely=True)
        self._server = urlsplit(url).netloc
        try:
            return await self._connect(url)
        except CatalogCrawlerError as error:
            self._lasting = error
            raise

    async def _connect(self, url: str, *, renew: bool = False) -> Session:
        auth, credentials = self._auth, self._credentials
        if isinstance(auth, XOAuth2):
            secret = await credentials.access_token(renew=renew)
        else:
            secret = await credentials.secret(auth.secret)
        is_token, tls = isinstance(auth, XOAuth2), await credentials.tls_context()
        session = self._session = await self._in_thread(Session, url, self._spec, tls, self._timeout)
        try:
            await self._in_thread(lambda: session.log_in(auth.username, secret, is_token=is_token))
        except LoginRefused as refusal:
            await self._hang_up(politely=True)
            # A token may be withdrawn before its time, and a new one locks no account.
            if is_token and not renew:
                return await self._connect(url, renew=True)
            reference = auth.secret if isinstance(auth, Password) else auth.refresh_token or auth.secret
            raise credentials.refused(str(reference), self._server, str(refusal)) from None
        return session

    async def _hang_up(self, *, politely: bool) -> None:
        session, self._session = self._session, None
        if session:
            if not politely:
                session.abort()
            await self._in_thread(lambda: session.close(politely=politely))

    async def _in_thread(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)


@contextmanager
def _as_download_errors(timeout: float) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise DownloadTimeoutError(f"timed out: the server was silent for {timeout:g} s") from None
    except ssl.SSLCertVerificationError as error:
        advice = "For a private authority, name its certificate in transport.ca"
        raise TransferRefused(f"the TLS certificate is not trusted ({error.verify_message}). {advice}") from None
    except ssl.SSLError as error:
        hint = "; for a port with STARTTLS, write imap://" if error.reason == "WRONG_VERSION_NUMBER" else ""
        raise DownloadFailedError(f"TLS failed ({error.reason or error}){hint}") from None
    except (IMAP4.error, OSError) as error:
        raise DownloadFailedError(f"the exchange with the server failed: {quoted(error, most=200)}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        # IMAPClient hands on whatever the server sent, in whatever shape.
        raise DownloadFailedError(f"the answer is not valid IMAP ({quoted(repr(error), most=200)})") from None
