"""The download handler for IMAP. It lists a folder's attachments or links, and fetches an attachment."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self
from urllib.parse import quote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from catalog_crawler.crawling.failures import NETWORK_ERRORS, TransferRefused
from catalog_crawler.crawling.http import SPOOL_TO, SPOOLED
from catalog_crawler.crawling.listing import LIST, listing_body
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.crawling.spool import Spool
from catalog_crawler.crawling.transports.mailbox_connection import Connection
from catalog_crawler.crawling.transports.mailbox_mail import part_in
from catalog_crawler.crawling.transports.mailbox_parts import Part, decoded, parts_of
from catalog_crawler.crawling.transports.mailbox_round import Round
from catalog_crawler.crawling.transports.mailbox_session import Gone, Session
from catalog_crawler.spec.auth import Password, XOAuth2
from catalog_crawler.spec.discovery import Listing
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.mailbox import Mailbox
from catalog_crawler.storage.notices import add_notices
from catalog_crawler.storage.runs import RunRecord

logger = logging.getLogger(__name__)


class MailboxHandler:
    lazy = True

    def __init__(self, spider: SourceSpider, max_size: int, timeout: float) -> None:
        entry = spider.assignment.version.source.entry
        assert isinstance(entry.transport, Mailbox) and isinstance(entry.discovery, Listing)
        assert isinstance(entry.auth, Password | XOAuth2)
        self._spider, self._spec, self._listing, self._max_size = spider, entry.transport, entry.discovery, max_size
        self._connection = Connection(
            entry.transport, entry.auth, spider.credentials, entry.transport.timeout or timeout
        )
        self._rounds: dict[str, Round] = {}
        self._notices: list[str] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        assert isinstance(crawler.spider, SourceSpider)
        settings = crawler.settings
        return cls(crawler.spider, settings.getint("DOWNLOAD_MAXSIZE"), settings.getfloat("DOWNLOAD_TIMEOUT"))

    async def download_request(self, request: Request) -> Response:
        # Mail is changed on the strength of a listing, so none may come from Scrapy's cache.
        request.meta["dont_cache"] = True
        try:
            if request.method == LIST:
                return await self._list(request.url)
            return await self._connection.do(request.url, partial(self._fetch, request))
        except Gone as gone:
            return Response(request.url, status=404, body=str(gone).encode())

    async def close(self) -> None:
        """Scrapy closes handlers after the pipelines, so the run has its verdict by now."""
        record, assignment = self._spider.outcome, self._spider.assignment
        try:
            if isinstance(record, RunRecord) and record.exit_code == 0 and assignment.stand_ins is None:
                for url, done in self._rounds.items() if self._spec.after != "keep" else ():
                    await self._tidy(url, done)
                add_notices(assignment.commons.workspace.ledger.database, record, self._notices)
        finally:
            await self._connection.close()

    async def _list(self, url: str) -> Response:
        assert self._spider.run is not None
        current = Round(self._spider.run, url, self._spec, self._listing)
        await self._connection.do(url, current.read)
        for notice in current.notices():
            self._tell(notice)
        self._rounds[url] = current
        return Response(url, headers=current.headers, body=listing_body(current.files))

    def _fetch(self, request: Request, session: Session) -> Response:
        folder, uid, section = part_in(request.url)
        session.return_to(folder)
        parts = (
            p for _, answer in session.describe([uid], "BODYSTRUCTURE") for p in parts_of(answer[b"BODYSTRUCTURE"])
        )
        if (part := next((part for part in parts if part.section == section), None)) is None:
            raise Gone("the mail has left the folder since it was listed")
        place = request.meta.get(SPOOL_TO)
        spool = Spool("", self._max_size, place)
        try:
            for piece in decoded(session.chunks(uid, section, part.size), part.encoding):
                with _writing(place):
                    spool.write(piece)
            with _writing(place):
                spool.finish()
        except BaseException:
            spool.discard()
            raise
        request.meta[SPOOLED] = spool.size_and_hash
        return Response(request.url, headers=_headers_of(part), body=spool.body)

    async def _tidy(self, url: str, done: Round) -> None:
        if not (uids := done.done_with()):
            return
        try:
            try:
                await self._connection.do(url, lambda session: session.examine(done.folder.name))
            except NETWORK_ERRORS:
                logger.debug("The connection to %s was lost while the files were read; opening another.", url)
            await self._connection.do(url, lambda session: session.tidy(done.folder, uids, self._spec))
        except (*NETWORK_ERRORS, Gone, TransferRefused, CatalogCrawlerError) as error:
            cause = str(error).rstrip(".")
            self._tell(f"after: {self._spec.after} failed in {url}: {cause}. The next run will try again.")

    def _tell(self, notice: str) -> None:
        notice = self._spider.credentials.scrub(notice)
        logger.warning("%s: %s", self._spider.source, notice)
        self._notices.append(notice)


@contextmanager
def _writing(place: object) -> Iterator[None]:
    """A full disk is not the network's fault, and so is not retried."""
    try:
        yield
    except OSError as error:
        advice = "Check the free space and the permissions, then run again."
        raise CatalogCrawlerError(f"Cannot write {place}: {error.strerror}. {advice}") from None


def _headers_of(part: Part) -> dict[str, str]:
    media_type = part.media_type if re.fullmatch(r"[!-~]+", part.media_type) else "application/octet-stream"
    charset = part.params.get("charset", "").lower()
    # Mail programs call any text US-ASCII by default. If that is true, UTF-8 reads it too.
    is_telling = charset != "us-ascii" and re.fullmatch(r"[\w.:-]+", charset, re.ASCII)
    name = quote(part.file_name or "", safe="", errors="replace")
    return {
        "Content-Type": f"{media_type}; charset={charset}" if is_telling else media_type,
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
    }
