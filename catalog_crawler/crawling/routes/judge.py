"""Which answers count as blocks. A refused login, a rate limit and a forbidden robots.txt are other things."""

from functools import partial
from http import HTTPStatus

from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.addresses import OWN_ORIGIN, is_same_site
from catalog_crawler.crawling.auth.grant import LOGIN_ORIGIN
from catalog_crawler.crawling.browsing import FROM_BROWSER
from catalog_crawler.crawling.credentials import Credentials
from catalog_crawler.crawling.fetcher import REQUEST_KEY
from catalog_crawler.crawling.headers import header
from catalog_crawler.crawling.politeness import FOR_ROBOTS
from catalog_crawler.crawling.routes import IN_CHALLENGE, RENDER, RENDERED
from catalog_crawler.crawling.routes.blocks import HEADERS, STATUSES, Block, Kind, recognise
from catalog_crawler.crawling.routes.expected import has_data
from catalog_crawler.spec.routes import has_credentials
from catalog_crawler.spec.source import Source


def is_judged(request: Request) -> bool:
    """Of a browser's requests, only its pages and their own data are. A frame may well hold a CAPTCHA."""
    meta = request.meta
    if IN_CHALLENGE in meta:
        return False
    if asker := meta.get(FOR_ROBOTS):
        return is_judged(asker)
    if call := meta.get(FROM_BROWSER):
        return call.is_page or (call.kind in ("XHR", "Fetch") and is_same_site(request.url, meta.get(OWN_ORIGIN)))
    return True


class Judge:
    def __init__(self, source: Source, credentials: Credentials, *, has_routes: bool) -> None:
        entry = source.entry
        self._credentials, self._has_routes = credentials, has_routes
        self._has_data, self._has_login = partial(has_data, source), has_credentials(entry)
        self._recognises = entry.unblocking.recognise
        reads_pages = entry.container.kind in ("html", "json_ld", "document")
        self._minds_shells = reads_pages and not getattr(entry.transport, "render", 0)

    def block_in(self, request: Request, response: Response) -> Block | None:
        if not self._recognises or response.status not in STATUSES or not is_judged(request):
            return None
        meta, status = request.meta, response.status
        is_unrendered = REQUEST_KEY in meta and not meta.get(RENDER) and RENDERED not in response.flags
        headers = {name: value for name in HEADERS if (value := header(response, name))}
        block = recognise(
            status, headers, response.body, self._has_data, may_be_shell=self._minds_shells and is_unrendered
        )
        call = meta.get(FROM_BROWSER)
        if block is None and status == HTTPStatus.FORBIDDEN and self._has_routes and (not call or call.is_page):
            block = Block(Kind.BLOCK, "with no reason given")
        if block is None:
            return None
        if meta.get(FOR_ROBOTS):
            return block if self._hides_robots_txt(block, status) else None
        if status >= 400 and "Retry-After" in response.headers:
            return None
        if block.is_marked or block.kind in (Kind.CHALLENGE, Kind.RATE_LIMIT):
            return block
        is_refusal = LOGIN_ORIGIN in meta or (self._has_login and status >= 400)
        return None if is_refusal or self._credentials.rejection(request, response) else block

    def _hides_robots_txt(self, block: Block, status: int) -> bool:
        """Many servers forbid the file to everyone, which the RFC counts as having none."""
        if status >= 500:
            return True
        return self._has_routes and (block.is_marked or block.kind == Kind.CHALLENGE or status < 400)
