"""Zyte API, through scrapy-zyte-api's download handler, which is given this route's requests and no others."""

from base64 import b64encode
from typing import Any, cast
from urllib.parse import urlsplit
from uuid import uuid4

from aiohttp import ClientError
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError
from scrapy.http import Headers, Response
from scrapy_zyte_api.handler import ScrapyZyteAPIDownloadHandler
from tenacity import AsyncRetrying, stop_after_attempt
from zyte_api import AsyncZyteAPI, RequestError

from catalog_crawler.crawling.auth.grant import Download
from catalog_crawler.crawling.fetcher import REQUEST_KEY
from catalog_crawler.crawling.pacing import retry_after_seconds
from catalog_crawler.crawling.routes import RENDERED
from catalog_crawler.crawling.routes.carrier import Carrier, Setting, as_redirect, signed
from catalog_crawler.crawling.routes.faults import RouteFailed, VendorBusy
from catalog_crawler.spec.routes import Zyte

_UNTRUE_OF_THE_BODY = ("content-encoding", "content-length", "transfer-encoding")


class _Handler(ScrapyZyteAPIDownloadHandler):
    def __init__(self, crawler: Crawler, client: AsyncZyteAPI) -> None:
        # Its own size limit drops a response without a word, and it expects Scrapy's cookie middleware.
        settings = type(crawler.settings)({"COOKIES_ENABLED": False, "DOWNLOAD_MAXSIZE": 0, "DOWNLOAD_WARNSIZE": 0})
        settings["TWISTED_REACTOR_ENABLED"] = False
        super().__init__(settings, crawler, client)
        crawler.signals.disconnect(self.engine_started, signals.engine_started)
        # It keeps one client for a crawler, while each route has its own key.
        self._client = client

    def _log_auth(self) -> None:
        """It would log the start of the key."""

    def _process_request_error(self, request: Request, error: RequestError) -> None:
        """It would close the spider, while another route may still do."""


class ZyteCarrier(Carrier[Zyte]):
    def __init__(self, name: str, route: Zyte, setting: Setting) -> None:
        super().__init__(name, route, setting)
        self._handler: _Handler | None = None
        self._session = str(uuid4())

    async def send(self, request: Request, direct: Download) -> Response:
        key, sent = await self.secret(self.route.api_key), signed(request)
        if self._handler is None:
            self.hide_basic(key, "")
            # Tried again from the top, so that each attempt waits for its turn and counts against the budget.
            once = AsyncRetrying(stop=stop_after_attempt(1), reraise=True)
            client = AsyncZyteAPI(api_key=key, api_url=self.route.url.rstrip("/") + "/", n_conn=256, retrying=once)
            self._handler = _Handler(self.setting.crawler, client)
            await self._handler.engine_started()  # type: ignore[no-untyped-call]
        call = Request(sent.url, meta={"zyte_api": self._parameters(sent), "zyte_api_default_params": False})
        self.pay()
        try:
            answer = await cast("Any", self._handler).download_request(call)
            response = _response(request, answer.raw_api_response, answer.body)
        except RequestError as error:
            raise self._fault(error) from None
        except (ClientError, TimeoutError) as error:
            cause = f"Zyte API gave no answer: {self.said(str(error) or 'timed out')}"
            raise RouteFailed(f"{cause}. Check {self.where('url')}.", tries=3) from None
        except (KeyError, TypeError, ValueError, AttributeError):
            raise RouteFailed(f"The answer is not one of Zyte API. Check {self.where('url')}.") from None
        self.refuse_over_limit(response.body)
        return as_redirect(request, sent.url, answer.url, response)

    async def close(self, *, has_all: bool) -> None:
        if self._handler:
            await self._handler.close()

    def _parameters(self, sent: Request) -> dict[str, Any]:
        headers, host = self.headers_for_vendor(sent), urlsplit(sent.url).hostname
        pairs = [pair.partition("=") for pair in headers.pop("Cookie", "").split("; ") if pair]
        cookies = [{"name": name, "value": value, "domain": host} for name, _, value in pairs]
        parameters: dict[str, object] = {
            "httpResponseHeaders": True,
            "geolocation": self.country and self.country.upper(),
            "ipType": self.route.ip_type,
            "session": {"id": self._session} if self.setting.keeps_a_session else None,
            "experimental": {"requestCookies": cookies} if cookies else None,
        }
        # Its browser takes no body, and of the headers only the referrer.
        if self._is_to_be_rendered(sent) and not set(headers) - {"User-Agent", "Accept", "Accept-Language", "Referer"}:
            parameters["browserHtml"] = True
            parameters["requestHeaders"] = {"referer": headers["Referer"]} if "Referer" in headers else None
        else:
            parameters |= {
                "httpResponseBody": True,
                "followRedirect": False,
                "httpRequestMethod": sent.method if sent.method != "GET" else None,
                "httpRequestBody": b64encode(sent.body).decode() or None,
                "customHttpRequestHeaders": [{"name": name, "value": value} for name, value in headers.items()] or None,
            }
        return {name: value for name, value in parameters.items() if value is not None}

    def _is_to_be_rendered(self, sent: Request) -> bool:
        is_file = urlsplit(sent.url).path.lower().endswith((".xml", ".gz", ".rss", ".atom", ".json", ".zip"))
        reads_pages = self.setting.entry.container.kind in ("html", "json_ld")
        return self.route.render and reads_pages and sent.method == "GET" and REQUEST_KEY in sent.meta and not is_file

    def _fault(self, error: RequestError) -> Exception:
        problem = error.parsed.data or {}
        words = f"HTTP {error.status}, {self.said(str(problem.get('type') or error.message))}"
        if error.status in (429, 503):
            wait = retry_after_seconds(error.headers.get("Retry-After", "") if error.headers else "", "")
            return VendorBusy(f"Zyte API is over its own rate limit ({words})", wait)
        if error.status == 521:
            return DownloadFailedError(f"Zyte API could not download it from the site ({words})")
        if problem.get("type") == "/problem/session-expired":
            self._session = str(uuid4())
            return RouteFailed(f"Zyte API keeps ending the session ({words}). Run again.", tries=2)
        if error.status == 520:
            return RouteFailed(f"Zyte API could not get past the site's ban ({words}). Run again later.", tries=3)
        if error.status >= 500:
            return RouteFailed(f"Zyte API itself failed ({words}). Run again later.", tries=2)
        cause, advice = {
            401: ("refused the key", f"Check {self.route.api_key}."),
            402: ("has no credit for the account", "Check its billing."),
            403: ("has suspended the account, or it has no credit", "Check its billing and its spending limit."),
            451: ("does not serve this domain", "Ask Zyte why, or take it off the entry's routes."),
        }.get(error.status, (f"refused the request: {self.said(str(problem.get('detail', '')))}", "Check the route."))
        return RouteFailed(f"Zyte API {cause} ({words}). {advice}")


def _response(request: Request, answer: dict[str, Any], body: bytes) -> Response:
    """From the raw answer, since the handler keeps only one header of each name."""
    status, headers = int(answer["statusCode"]), Headers()
    if status == 200 and "httpResponseBody" not in answer and "browserHtml" not in answer:
        raise KeyError("httpResponseBody")
    if "browserHtml" in answer:
        headers["Content-Type"] = "text/html; charset=utf-8"
    for header in answer.get("httpResponseHeaders") or ():
        name = header["name"].lower()
        is_of_the_shell = "browserHtml" in answer and name in ("content-type", "etag", "last-modified")
        if name not in _UNTRUE_OF_THE_BODY and not is_of_the_shell:
            headers.appendlist(name, header["value"])
    return Response(
        request.url, status=status, headers=headers, body=body, flags=[RENDERED] * ("browserHtml" in answer)
    )
