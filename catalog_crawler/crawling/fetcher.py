"""Sends a run's requests through Scrapy's downloader, and lands each body in the raw zone."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from http import HTTPStatus
from itertools import count
from pathlib import Path

from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.addresses import FROM_PUBLIC, OWN_ORIGIN, is_public, is_same_site, origin_of
from catalog_crawler.crawling.auth.wire import REDACTED
from catalog_crawler.crawling.failures import NETWORK_ERRORS, BadStatus, TransferRefused
from catalog_crawler.crawling.http import SPOOL_TO, SPOOLED, UNFRAMED
from catalog_crawler.crawling.requests import COLLECTED, Ask, validators_from
from catalog_crawler.crawling.routes.faults import Blocked
from catalog_crawler.crawling.spool import IN_MEMORY_BYTES
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.spec.transport import Http
from catalog_crawler.storage.database import now
from catalog_crawler.storage.raw import RawFile, save, share, without_secrets

REQUEST_KEY = "request_key"
_WHOLE = (200, 201, 203, 204)
_ADVICE = {
    **dict.fromkeys(
        (401, 403), "The publisher does not let this request in. Check auth and headers, or ask for access."
    ),
    **dict.fromkeys((404, 410), "Check the address in the entry."),
    429: "Lower politeness.max_rps.",
}


class Fetcher:
    def __init__(self, run: Run, download: Callable[[Request], Awaitable[Response]]) -> None:
        self._run, self._download = run, download
        self._transport = transport = run.source.entry.transport
        # Where a mail links to a web server, that is asked with the defaults.
        self._http = transport if isinstance(transport, Http) else Http.model_construct()
        self._checksum = run.source.checksum
        # Another version may send other headers, and so be due other content under the same date.
        earlier = [file for file in run.previous_files if file.asked_under == self._checksum]
        self._earlier = {file.request_key: file for file in earlier} if self._http.conditional else {}
        self._own_origin: str | None = None
        self._public_pages = {COLLECTED}
        self._numbers = count(1)
        self.landed: dict[int, RawFile] = {}

    async def fetch(self, ask: Ask) -> RawFile:
        """Files are numbered, and later read again, in the order in which they are asked for."""
        number = next(self._numbers)
        place = self._run.folders.raw.place_for(number, ask.url)
        earlier = self._earlier.get(ask.key) if ask.method == "GET" and not ask.needs_headers else None
        validators = await _validators(earlier) if earlier else {}
        try:
            response = await self._download(self._request(ask, place, validators or ask.validators))
        except Blocked as error:
            if error.response.meta.get(SPOOL_TO) == place:
                self.landed[number] = replace(_land(error.response, ask, place), is_data=False)
            raise
        except NETWORK_ERRORS as error:
            if str(error) == "max redirections reached":
                advice = "Check the address; a site that redirects in a circle often wants a login"
                raise FetchFailed(f"{ask.url} has more redirections than REDIRECT_MAX_TIMES. {advice}.") from None
            raise FetchFailed(f"{ask.url} could not be fetched: {error}. Check the address, or run again.") from None
        except TransferRefused as error:
            raise FetchFailed(f"{ask.url} could not be fetched: {error}.") from None
        if response.ip_address is None or is_public(response.ip_address):
            self._public_pages.add(response.url)
        if response.status == HTTPStatus.NOT_MODIFIED and earlier and validators:
            share(earlier.path, place)
            file = replace(earlier, path=place, fetched_at=now(), records=0)
        else:
            file = _land(response, ask, place)
            file.is_redacted = REDACTED in response.flags
        file.values, file.item, file.stamp, file.period = ask.values, ask.item, ask.stamp, ask.period
        file.asked_under, file.is_data = self._checksum, _is_whole(file)
        self.landed[number] = file
        if not file.is_data and not (file.status == HTTPStatus.NOT_MODIFIED and ask.validators):
            raise BadStatus(_refusal(file, response), file)
        if UNFRAMED in response.flags and file.is_data and not self._http.trust_connection_close:
            _require_proper_end(file, self._kind_of(file, ask))
        return file

    def admit(self, file: RawFile) -> Path:
        """Gives its number and its place to a file that came another way. The caller puts the bytes there."""
        number = next(self._numbers)
        file.path = self._run.folders.raw.place_for(number, file.url)
        self.landed[number] = file
        return file.path

    @property
    def last(self) -> RawFile | None:
        return next(reversed(self.landed.values()), None)

    def is_public_page(self, url: str) -> bool:
        return url in self._public_pages

    def passes_over(self, error: BadStatus) -> bool:
        """Whether the file is missing and the entry allows that. If so, it is noted for the run's report."""
        error.file.is_missing = error.is_missing and self._run.source.entry.discovery.may_be_missing
        return error.file.is_missing

    def _kind_of(self, file: RawFile, ask: Ask) -> str:
        """The container that says how the file should end. Lists, indexes and a flow's pages are not the entry's."""
        entry = self._run.source.entry
        is_index = isinstance(entry.discovery, Selection) and ask.referrer is None
        if entry.flow or is_index:
            kind = file.headers.get("content-type", "")
            return "html" if "html" in kind else "csv" if "csv" in kind else "unknown"
        # A row's page comes with a stamp of that row.
        return (entry.discovery.detail if entry.discovery.detail and ask.stamp is None else entry).container.kind

    def _request(self, ask: Ask, place: Path, validators: dict[str, str]) -> Request:
        transport = self._transport
        meta: dict[str, object] = {SPOOL_TO: place, FROM_PUBLIC: ask.referrer in self._public_pages}
        # The key is for rendering and for replay, both of which a flow does by itself.
        meta |= {} if self._run.source.entry.flow else {REQUEST_KEY: ask.key}
        headers = {"Content-Type": ask.content_type} if ask.content_type else {}
        headers |= {"User-Agent": ask.user_agent} if ask.user_agent else {}
        if timeout := ask.timeout or transport.timeout:
            meta["download_timeout"] = timeout
        is_first_at_home = self._own_origin is None and is_same_site(ask.url, ask.own_origin)
        cookies = (self._http.all_cookies if ask.referrer is None or is_first_at_home else {}) | ask.cookies
        try:
            request = Request(
                ask.url,
                method=ask.method,
                body=ask.body,
                headers=headers | validators,
                cookies=[{"name": name, "value": value} for name, value in cookies.items()],
                meta=meta,
                dont_filter=True,
            )
        except ValueError as error:
            raise FetchFailed(f"{ask.url[:200]} is not an address that can be requested: {error}.") from None
        if ask.referrer is None or is_first_at_home:
            self._own_origin = origin_of(request.url)
        request.meta[OWN_ORIGIN] = ask.own_origin or self._own_origin
        return request


def _is_whole(file: RawFile) -> bool:
    """Some APIs answer 206 with a range of rows. Only a range of bytes is a part of the body."""
    if file.status == HTTPStatus.PARTIAL_CONTENT:
        return bool(re.match(r"(?i)(?!bytes)(?:\w+ )?\d+-\d+/", file.headers.get("content-range", "")))
    return file.status in _WHOLE


def _land(response: Response, ask: Ask, place: Path) -> RawFile:
    if spooled := response.meta.get(SPOOLED):
        size, sha256 = spooled
    else:
        size, sha256 = len(response.body), save(response.body, place)
    headers = {
        name.decode("latin-1"): b", ".join(values).decode("latin-1") for name, values in response.headers.items()
    }
    return RawFile(
        place, ask.url, response.url, sha256, size, ask.method, ask.key, response.status, without_secrets(headers)
    )


def _refusal(file: RawFile, response: Response) -> str:
    advice = _ADVICE.get(file.status, "Run again later; if it lasts, check the entry.")
    if file.period and file.status in (404, 410):
        advice = "If it is not out yet, set the period's release; if some periods have no file, set may_be_missing."
    if file.status in (401, 403) and origin_of(file.final_url) != origin_of(file.url):
        advice = (
            f"It redirects to {origin_of(file.final_url)}, which gets no credentials. If it should, name it as the url."
        )
    if not file.url.startswith("http"):
        # Other transports answer as HTTP would, with the server's own words as the body.
        return f"{file.url} is not there: {quoted(response.body.decode(errors='replace'), most=160)}. {advice}"
    target = file.headers.get("location")
    redirect = f", redirecting to {quoted(target)}, which is not followed" if target else ""
    return f"{file.url} answered HTTP {file.status}{redirect}. {advice}"


async def _validators(earlier: RawFile) -> dict[str, str]:
    # After a redirect, the validators are those of an address that may not be the target next time.
    if not (validators := validators_from(earlier.headers)) or earlier.was_redirected:
        return {}
    # The answer may be that it is the same, and then this body is the one to read.
    is_slow = earlier.bring or earlier.size > IN_MEMORY_BYTES
    is_intact = await asyncio.to_thread(lambda: earlier.is_intact) if is_slow else earlier.is_intact
    return validators if is_intact else {}


def _require_proper_end(file: RawFile, container: str) -> None:
    """Archives, JSON and XML show by themselves when they are cut. Lines of text and HTML do not."""
    with file.path.open("rb") as body:
        head = body.read(4096)
        body.seek(max(0, file.size - 65536))
        tail = body.read()
    if not head or re.match(rb"\x1f\x8b|PK|BZh|\xfd7z", head) or head[257:262] == b"ustar":
        return
    if container in ("csv", "fixed_width", "jsonl") and not re.match(rb"\s*<", head):
        is_whole = tail.rstrip(b"\0").endswith((b"\n", b"\r"))
    elif container in ("html", "json_ld") or (container == "document" and b"%PDF-" not in head):
        is_whole = b"</html" in tail.lower() if b"<html" in head.lower() else tail.rstrip().endswith(b">")
    else:
        return
    if not is_whole:
        raise FetchFailed(
            f"{file.url} came with no stated length and stops in mid-text, so it was probably cut short. "
            "Run again; if the publisher always ends it so, set transport.trust_connection_close: true."
        )
