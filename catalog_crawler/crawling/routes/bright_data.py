"""Bright Data's REST API, and its Web Unlocker. Calls go through the HTTP handler, so large bodies stream to disk."""

import json
from typing import Any, TypeVar

from aiohttp import ClientConnectorError
from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.auth.grant import Download
from catalog_crawler.crawling.failures import NETWORK_ERRORS
from catalog_crawler.crawling.headers import header
from catalog_crawler.crawling.http import KEEP_FIRST, SPOOL_TO, SPOOLED
from catalog_crawler.crawling.pacing import retry_after_seconds
from catalog_crawler.crawling.routes.carrier import Carrier, as_redirect, signed
from catalog_crawler.crawling.routes.faults import RouteFailed, VendorBusy
from catalog_crawler.spec.routes import BrightData, Dataset

R = TypeVar("R", BrightData, Dataset)
# It answers only once it has the page, which can take minutes.
_SILENCE_SECONDS = 240
_OWN_HEADERS = (b"x-brd-", b"x-luminati-", b"x-unblocker-")


class NoAnswer(RouteFailed):
    """The call may or may not have arrived."""

    def __init__(self, message: str, *, was_sent: bool) -> None:
        super().__init__(message, tries=3)
        self.was_sent = was_sent


class BrightDataApi(Carrier[R]):
    async def call(self, direct: Download, path: str, body: Any = None, *, for_: Request | None = None) -> Response:
        """`for_` is the request whose body the answer is."""
        headers = {"Authorization": f"Bearer {await self.secret(self.route.api_key)}"}
        headers |= {} if body is None else {"Content-Type": "application/json"}
        meta = {key: for_.meta[key] for key in (SPOOL_TO, KEEP_FIRST) if for_ and key in for_.meta}
        call = Request(
            self.route.url.rstrip("/") + path,
            method="GET" if body is None else "POST",
            headers=headers,
            body=b"" if body is None else json.dumps(body),
            meta=meta | {"download_timeout": _SILENCE_SECONDS},
        )
        try:
            response = await direct(call)
        except NETWORK_ERRORS as error:
            message = f"Bright Data gave no answer: {self.said(str(error))}. Check {self.where('url')}."
            raise NoAnswer(message, was_sent=not isinstance(error.__context__, ClientConnectorError)) from None
        if for_:
            for_.meta[SPOOLED] = call.meta[SPOOLED]
        return response.replace(url=for_.url if for_ else response.url, ip_address=None)

    def fault(self, status: int, words: str, response: Response) -> Exception:
        said = f"HTTP {status}, {self.said(words)}"
        if status == 429:
            wait = retry_after_seconds(header(response, "Retry-After"), "")
            return VendorBusy(f"Bright Data is over its own rate limit ({said})", wait)
        if status >= 500:
            return RouteFailed(f"Bright Data could not do it ({said}). Run again later.", tries=2)
        if status in (401, 407):
            return RouteFailed(f"Bright Data refused the key ({said}). Check {self.route.api_key}.")
        if status == 402:
            return RouteFailed(f"Bright Data has no credit for the account ({said}). Check its billing.")
        key = "zone" if isinstance(self.route, BrightData) else "dataset_id"
        return RouteFailed(f"Bright Data refused the request ({said}). Check the account, and {self.where(key)}.")


class UnlockerCarrier(BrightDataApi[BrightData]):
    async def send(self, request: Request, direct: Download) -> Response:
        sent = signed(request)
        order = {"zone": self.route.zone, "url": sent.url, "format": "raw", "method": sent.method}
        try:
            more = {"country": self.country, "headers": self.headers_for_vendor(sent), "body": sent.body.decode()}
        except UnicodeDecodeError:
            raise RouteFailed("Bright Data takes only text as a request's body. Use another route.") from None
        await self.secret(self.route.api_key)
        self.pay()
        answer = await self.call(direct, "/request", order | {k: v for k, v in more.items() if v}, for_=request)
        stated, error = header(answer, "x-brd-status-code"), header(answer, "x-brd-error", "x-brd-err-msg")
        status = int(stated) if stated.isdecimal() and len(stated) == 3 else answer.status
        # Its failures come as 200 too. An error status that it does not state as the site's is its own.
        if error or (answer.status >= 300 and not stated):
            raise self.fault(status if status >= 300 else 502, error or answer.body.decode(errors="replace"), answer)
        headers = {name: values for name, values in answer.headers.items() if not name.lower().startswith(_OWN_HEADERS)}
        response = answer.replace(status=status, headers=headers)
        return as_redirect(request, sent.url, header(answer, "x-unblocker-redirected-to") or sent.url, response)
