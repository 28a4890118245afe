"""Secrets join a request as it leaves, and are taken out of a response as it arrives."""

import json
import re
from urllib.parse import parse_qsl, quote, unquote, unquote_plus, urlencode, urlsplit

from scrapy import Request
from scrapy.http import Headers, Response

from catalog_crawler.crawling.addresses import is_same_site, origin_of
from catalog_crawler.crawling.auth.grant import LOGIN_ORIGIN, Grant
from catalog_crawler.crawling.headers import header
from catalog_crawler.crawling.http import SPOOL_TO, SPOOLED, Signer
from catalog_crawler.crawling.requests import with_member
from catalog_crawler.crawling.secrets.redaction import MARK, Redactor
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.storage.raw import sha256_of

# Response flag: the body is not as it was sent, since it held a secret.
REDACTED = "redacted"
_SESSION_COOKIE = re.compile(r"(?!.*(?:name|mail))(?:.*(?:sess|sid$|auth(?!or)|token|jwt|remember))", re.IGNORECASE)
_OPAQUE = re.compile(r"(?!\d{4}-\d\d-\d\d)(?=.*\d)[^\s@]{12,}")


def signer(grant: Grant, redactor: Redactor) -> Signer:
    def sign(request: Request) -> Request:
        url, body, headers = redactor.restore(request.url, _for_url), request.body, request.headers.copy()
        if grant.query:
            parts = urlsplit(url)
            # The rest of the query stays as it is written.
            pairs = [pair for pair in parts.query.split("&") if unquote_plus(pair.split("=")[0]) not in grant.query]
            url = parts._replace(query="&".join(filter(None, [*pairs, urlencode(grant.query)]))).geturl()
        if MARK.encode() in body:
            is_json = "json" in header(request, "Content-Type")
            body = redactor.restore(body.decode(), _for_json if is_json else _for_url).encode()
        if grant.body and request.method == "POST":
            body = _with_members(body, grant.body)
        for name, value in grant.headers_for(request).items():
            beside = headers.get("Cookie") if name == "Cookie" else None
            headers[name] = f"{beside.decode()}; {value}" if beside else value
        return request.replace(url=url, body=body, headers=headers)

    return sign


def require_same_origin(request: Request) -> None:
    """A 307 or 308 has the body sent again, and a login's body holds the password."""
    if request.body and (origin := request.meta.get(LOGIN_ORIGIN)) and not is_same_site(request.url, origin):
        advice = "If the password belongs there, write that address into auth."
        raise FetchFailed(f"The login at {origin} redirects to {quoted(origin_of(request.url))}. {advice}")


def hide_cookies(response: Response, redactor: Redactor) -> None:
    for line in response.headers.getlist("Set-Cookie"):
        name, _, written = line.decode("latin-1").partition(";")[0].partition("=")
        value, is_session = unquote(written).strip('" '), bool(_SESSION_COOKIE.match(name))
        if is_session or len(value) >= 16:
            # Another cookie may hold a date, a name or an id, which the data has too.
            redactor.hide(f"cookie-{name}", value, in_bodies=is_session and bool(_OPAQUE.fullmatch(value)))


def mark_echoes(request: Request, response: Response, redactor: Redactor, *, in_body: bool) -> Response:
    headers, body, has_changed = Headers(), response.body, False
    for name, values in response.headers.items():
        headers.setlist(name, values if name == b"Set-Cookie" else [*map(redactor.mark_header, values)])
    if in_body and request.meta.get(SPOOLED):
        if has_changed := redactor.mark_file(place := request.meta[SPOOL_TO]):
            request.meta[SPOOLED] = (place.stat().st_size, sha256_of(place))
    elif in_body:
        has_changed = (body := redactor.mark_body(body)) != response.body
    if has_changed:
        headers.pop("Content-Length", None)
    return response.replace(headers=headers, body=body, flags=[*response.flags, *[REDACTED] * has_changed])


def _with_members(body: bytes, members: dict[str, str]) -> bytes:
    """`body` is an entry's `json` or its `form`, in which a brace would be escaped."""
    if not body.startswith(b"{"):
        return urlencode(dict(parse_qsl(body.decode(), keep_blank_values=True)) | members).encode()
    document = json.loads(body)
    for name, value in members.items():
        document = with_member(document, name, value)
    return json.dumps(document).encode()


def _for_url(secret: str) -> str:
    return quote(secret, safe="")


def _for_json(secret: str) -> str:
    return json.dumps(secret)[1:-1]
