"""The HTTP download handler. Unlike Scrapy's own, it streams large bodies to disk and guards what it connects to."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from functools import cache, partial
from ipaddress import ip_address
from typing import Self

import aiohttp
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError, ResponseDataLossError
from scrapy.http import Headers, Response
from yarl import URL

from catalog_crawler.crawling.addresses import PUBLIC_ONLY, public_socket, require_public_name
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.secrets.redaction import scrub_all
from catalog_crawler.crawling.spool import ACCEPT_ENCODING, Spool
from catalog_crawler.spec.errors import CatalogCrawlerError, quoted

# Request meta: where a large body goes; its size and hash, once it is there; how much of the body is wanted.
SPOOL_TO = "spool_to"
SPOOLED = "spooled"
KEEP_FIRST = "keep_first_bytes"
# Request meta: the TLS context, if not the default; what adds credentials to a copy that only the wire sees.
TLS = "tls_context"
SIGN = "sign"
Signer = Callable[[Request], Request]
# Request meta: for the handshake of a WebSocket, what takes the open socket; and, from here, what ends the transfer.
TAKE_SOCKET = "take_socket"
ABORT = "abort"
# Request meta: what sends it by another route. That is given the request, and this handler's own way of sending.
CARRY = "carry"
# Response flag: only the closing of the connection said that the body had ended.
UNFRAMED = "unframed"
# Past its timeout, a transfer goes on only while it averages this many bytes a second.
SLOWEST_RATE = 8192


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


class _Reply(aiohttp.ClientResponse):
    peer: str | None = None
    # For a body that ends with its connection. It fails if that is reset, which aiohttp takes for a proper end.
    hangup: asyncio.Future[None] | None = None

    async def start(self, connection: aiohttp.connector.Connection) -> aiohttp.ClientResponse:
        # By the time the response is handed over, a short one has given up its connection.
        self.peer = connection.transport.get_extra_info("peername", [None])[0] if connection.transport else None
        protocol = connection.protocol
        await super().start(connection)
        if 300 <= self.status < 400 and "Sec-WebSocket-Key" in self.request_info.headers:
            # aiohttp would follow it, past every middleware. Browsers do not.
            raise TransferRefused("the WebSocket's handshake was redirected")
        if protocol is not None and not self.content.is_eof() and not _is_framed(self):
            self.hangup = protocol.closed
            if self.hangup:
                # Read here too, so that asyncio does not log it where the transfer fails for another reason.
                self.hangup.add_done_callback(lambda hangup: hangup.cancelled() or hangup.exception())
        return self


def _is_framed(reply: aiohttp.ClientResponse) -> bool:
    return "Content-Length" in reply.headers or "chunked" in reply.headers.get("Transfer-Encoding", "").lower()


class HttpHandler:
    lazy = True

    def __init__(self, max_size: int, *, verify: bool, may_spool: bool) -> None:
        self._max_size, self._verify, self._may_spool = max_size, verify, may_spool
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        return cls(
            settings.getint("DOWNLOAD_MAXSIZE"),
            verify=settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"),
            # The cache stores the response object, so it needs the body in there.
            may_spool=not settings.getbool("HTTPCACHE_ENABLED"),
        )

    async def download_request(self, request: Request) -> Response:
        if ABORT in request.meta and (task := asyncio.current_task()):
            request.meta[ABORT] = task.cancel
        carry: Callable[..., Awaitable[Response]] | None = request.meta.get(CARRY)
        if request.meta.get(PUBLIC_ONLY) and (carry or request.meta.get("proxy")):
            await require_public_name(request.url)
        return await (carry(request, self._send) if carry else self._send(request))

    async def _send(self, request: Request) -> Response:
        seconds: float = request.meta.get("download_timeout", 30)
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await self._exchange(request, deadline, seconds)
        except TimeoutError:
            raise DownloadTimeoutError(f"timed out: the server was silent or too slow for {seconds:g} s") from None
        except aiohttp.ClientConnectorCertificateError as error:
            advice = "For a private authority, name its certificate as transport.ca, or in SSL_CERT_FILE"
            raise TransferRefused(f"the TLS certificate is not trusted ({error.certificate_error}). {advice}") from None
        except aiohttp.ClientPayloadError:
            raise ResponseDataLossError("the body was cut short") from None
        except (aiohttp.ClientResponseError, aiohttp.http.HttpProcessingError) as error:
            if "Got more than" in error.message:
                raise TransferRefused("a header of the answer is over 64 KiB, which is the limit") from None
            raise DownloadFailedError(f"the answer is not valid HTTP ({quoted(_one_line(error.message))})") from None
        except (aiohttp.ClientError, ConnectionError, ssl.SSLError, ValueError) as error:
            raise DownloadFailedError(_one_line(str(error) or type(error).__name__) + _hint(request, error)) from None
        except OSError as error:
            # Not the network's fault, so not to be retried.
            advice = "Check the free space and the permissions, then run again."
            raise CatalogCrawlerError(
                f"Cannot write {request.meta.get(SPOOL_TO)}: {error.strerror}. {advice}"
            ) from None

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def _exchange(self, request: Request, deadline: asyncio.Timeout, seconds: float) -> Response:
        clock, meta = asyncio.get_running_loop().time, request.meta
        started, proxy = clock(), meta.get("proxy")
        sent = meta[SIGN](request) if meta.get(SIGN) else request
        headers = {str(name): str(value) for name, value in sent.headers.to_unicode_dict().items()}
        headers["Accept-Encoding"] = ACCEPT_ENCODING
        login = headers.pop("Proxy-Authorization", None)
        if proxy and login:
            credentials = aiohttp.BasicAuth.decode(login)
            proxy = URL(proxy).with_user(credentials.login).with_password(credentials.password)
        # A proxy resolves names itself, and is usually at a private address.
        session, url = self._session(guarded=bool(meta.get(PUBLIC_ONLY)) and not proxy), URL(sent.url, encoded=True)
        tls = meta.get(TLS) or (self._verify and (_tls_context() if request.url.startswith("https") else True))
        if meta.get(TAKE_SOCKET):
            return await _open_socket(request, partial(session.ws_connect, url, proxy=proxy, ssl=tls), headers)
        async with session.request(
            request.method, url, headers=headers, data=sent.body or None, proxy=proxy, allow_redirects=False, ssl=tls
        ) as reply:
            meta["download_latency"] = clock() - started
            overflow = meta.get(SPOOL_TO) if self._may_spool else None
            most = meta.get(KEEP_FIRST, 0)
            spool = Spool(reply.headers.get("Content-Encoding", ""), 0 if most else self._max_size, overflow)
            if not spool.is_compressed:
                spool.refuse_over_limit(reply.content_length or 0)
            try:
                async for chunk in reply.content.iter_any():
                    spool.write(chunk)
                    if most and spool.size >= most:
                        break
                    deadline.reschedule(min(clock(), started + spool.received / SLOWEST_RATE) + seconds)
                else:
                    spool.finish()
                    if (hangup := getattr(reply, "hangup", None)) and hangup.done() and hangup.exception():
                        raise ResponseDataLossError("the connection was reset, so the body was cut short")
            except BaseException:
                spool.discard()
                raise
        meta[SPOOLED] = spool.size_and_hash
        return _response(request, reply, spool)

    def _session(self, *, guarded: bool) -> aiohttp.ClientSession:
        if guarded not in self._sessions:
            self._sessions[guarded] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, socket_factory=public_socket if guarded else None),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                response_class=_Reply,
                timeout=aiohttp.ClientTimeout(),
                skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
                max_field_size=65536,
            )
        return self._sessions[guarded]


async def _open_socket(
    request: Request, connect: Callable[..., Awaitable[aiohttp.ClientWebSocketResponse]], headers: dict[str, str]
) -> Response:
    protocols = [name for name in headers.pop("Sec-Websocket-Protocol", "").split(",") if name]
    try:
        socket = await connect(headers=headers, protocols=protocols, max_msg_size=2**26)
    except aiohttp.WSServerHandshakeError as error:
        if error.status < 400:
            raise
        return Response(request.url, status=error.status, headers=dict(error.headers or {}))
    request.meta[TAKE_SOCKET](socket)
    return Response(request.url, status=101)


def _hint(request: Request, error: Exception) -> str:
    """A server that wants another client certificate sends an alert, or just hangs up."""
    may_be_the_certificate = request.meta.get(TLS) and not isinstance(error, aiohttp.ClientConnectorError)
    return " (it may want a client certificate that it trusts)" * bool(may_be_the_certificate or "ALERT" in str(error))


def _one_line(message: str) -> str:
    # Scrubbed before it is shortened, since part of a secret would not be recognised.
    return " ".join(scrub_all(message).split()).removesuffix(" ^")[:200]


def _response(request: Request, reply: aiohttp.ClientResponse, spool: Spool) -> Response:
    # The headers stay true to the bytes that are kept.
    stale = (b"content-encoding", b"content-length") if spool.is_compressed else ()
    headers = Headers()
    for name, value in reply.raw_headers:
        if name.lower() not in stale:
            headers.appendlist(name, value)
    is_framed = spool.is_compressed or _is_framed(reply)
    if not is_framed:
        # Scrapy's cache keeps no flags, so it would serve a cut body as a whole one.
        request.meta["dont_cache"] = True
    peer = None if request.meta.get("proxy") else getattr(reply, "peer", None)
    return Response(
        request.url,
        status=reply.status,
        headers=headers,
        body=spool.body,
        flags=[] if is_framed else [UNFRAMED],
        ip_address=ip_address(peer) if peer else None,
    )
