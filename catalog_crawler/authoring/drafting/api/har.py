"""HAR files, as browsers and proxies save them."""

import json
import re
from base64 import b64decode
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import unquote_plus, urlencode, urlsplit

from catalog_crawler.authoring.drafting.api.exchanges import MOST_BYTES, Capture, Exchange
from catalog_crawler.crawling.addresses import is_public
from catalog_crawler.spec.errors import InvalidRequest

MAX_BYTES = 512 * 2**20
_ADVICE = "Save it again from the Network panel of the browser's developer tools, with content."
_ASSETS = re.compile(r"^(?:image|font|audio|video)/|css|javascript|ecmascript|wasm|html")


def is_har(path: Path) -> bool:
    if path.suffix.lower() == ".har":
        return True
    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    text = head.decode(json.detect_encoding(head), errors="ignore")
    return bool(re.match(r'\W{0,40}\{\s*"log"\s*:\s*\{', text) and re.search(r'"creator"|"startedDateTime"', text))


def read_har(path: Path) -> Capture:
    entries = _entries(path)
    try:
        timed = sorted(entries, key=lambda entry: str(entry.get("startedDateTime", "")))
        found = [(entry, _exchange(entry)) for entry in timed if re.match(r"https?://", entry["request"]["url"])]
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        # The error's own words could quote a token.
        raise InvalidRequest(f"{path} has a request that is not written as HAR has it. {_ADVICE}") from None
    if not found:
        raise InvalidRequest(f"{path} holds no web request. Open the Network panel, load the page, then save it.")
    pages = (pair for pair in found if "html" in pair[1].answer_headers["content-type"] and pair[1].status == 200)
    entry, page = next(pages, found[0])
    return Capture(page.url, [exchange for _, exchange in found], is_public=_is_public(page.url, entry))


def _entries(path: Path) -> list[dict[str, Any]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            advice = "Clear the Network panel, load only that page, and save it again."
            raise InvalidRequest(f"{path} is over {MAX_BYTES >> 20} MiB, the limit. {advice}")
        content = path.read_bytes()
    except OSError as error:
        raise InvalidRequest(f"{path} cannot be read: {error.strerror}.") from None
    try:
        # Some tools write the bytes of a binary body, and control characters, as they are.
        text = content.decode(json.detect_encoding(content), errors="replace")
        del content
        entries = json.loads(text, strict=False)["log"]["entries"]
    except (ValueError, RecursionError):
        raise InvalidRequest(f"{path} is not whole JSON, so it was perhaps cut short. {_ADVICE}") from None
    except (KeyError, TypeError):
        entries = None
    if not isinstance(entries, list):
        raise InvalidRequest(f"{path} is no HAR file: it has no log.entries. {_ADVICE}")
    return entries


def _exchange(entry: dict[str, Any]) -> Exchange:
    request, response = entry["request"], entry.get("response") or {}
    content, sent = response.get("content") or {}, request.get("postData") or {}
    headers, answer_headers = _headers(request), _headers(response)
    if cookies := request.get("cookies"):
        headers.setdefault("cookie", "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies))
    if sent.get("mimeType"):
        headers.setdefault("content-type", str(sent["mimeType"]))
    # Chromium leaves these escaped as they were sent.
    pairs = [(unquote_plus(one["name"]), unquote_plus(one.get("value", ""))) for one in sent.get("params") or ()]
    body = (sent.get("text") or urlencode(pairs)).encode(errors="replace")
    kind = answer_headers.setdefault("content-type", content.get("mimeType") or "").lower()
    resource = str(entry.get("_resourceType", "")).lower()
    is_asset = resource not in ("xhr", "fetch") and bool(_ASSETS.search(kind))
    is_code = is_asset and not re.search("html|script", kind)
    answer = None if is_code else _answer(content)
    if answer is not None and content.get("encoding") != "base64":
        # The browser has decoded the text already.
        answer_headers["content-type"] = kind.partition(";")[0]
    url, status = request["url"].partition("#")[0], int(response.get("status") or 0)
    urlsplit(url)
    method, status = str(request.get("method", "GET")).upper(), 200 if status == 304 else status
    exchange = Exchange(method, url, headers, body, status, answer_headers, answer, is_asset)
    # Without the browser's own word, only the body tells a call that is served as HTML or script from a file.
    if is_asset and not resource and answer and answer.lstrip()[:1] in b"[{":
        exchange.is_asset = exchange.document is None
    return exchange


def _headers(message: dict[str, Any]) -> dict[str, str]:
    """HTTP/2 adds pseudo-headers, and sends each cookie on a line of its own."""
    headers: dict[str, str] = {}
    for header in message.get("headers") or ():
        name, value = header["name"].lower(), str(header.get("value", ""))
        if not name.startswith(":"):
            headers[name] = f"{headers[name]}{'; ' if name == 'cookie' else ', '}{value}" if name in headers else value
    return headers


def _answer(content: dict[str, Any]) -> bytes | None:
    if not (text := content.get("text")) or len(text) > MOST_BYTES:
        return None
    if content.get("encoding") != "base64":
        return str(text).encode(errors="replace")
    try:
        return b64decode(text + "==")
    except ValueError:
        return None


def _is_public(url: str, entry: dict[str, Any]) -> bool:
    host = urlsplit(url).hostname or ""
    # Behind a proxy, the address that a browser notes is the proxy's, so it counts only for a name with no domain.
    noted = str(entry.get("serverIPAddress") or "").strip("[]") if "." not in host else ""
    for address in (host, noted):
        try:
            return is_public(ip_address(address))
        except ValueError:
            continue
    return host != "localhost"
