"""One tab's requests: which are sent, which are still out, and which failed."""

import asyncio
import logging
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom

from catalog_crawler.crawling.addresses import FROM_PUBLIC, OWN_ORIGIN
from catalog_crawler.crawling.browsing.faults import DATA, RequestFailed, is_needed, is_telemetry
from catalog_crawler.crawling.browsing.relay import Answer, Call, Relay
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed

logger = logging.getLogger(__name__)

# A body is handed to the browser in one message.
MOST_BYTES = 64 * 2**20
_PICTURES = ("Image", "Font")
_NEVER_SENT = ("Media", "TextTrack", "Manifest", "Ping", "CSPViolationReport", "Prefetch")
_SHOWN = re.compile(r"text/(html|plain|xml)|application/(xhtml|json|xml)|image/|$")
# Answered so often with no effect on the page, a request is polling, and is no longer waited for.
_POLLS = 2
_SKIP_ADVICE = "If the page is whole without it, list it under transport.skip_requests."


@dataclass
class Rules:
    """What the tabs of one context share."""

    own_origin: str | None
    user_agent: str
    skip: tuple[str, ...]
    pictures: bool
    # Once a public host has given a document or a redirect, no request may lead to a private address.
    is_public: bool
    meta: dict[str, Any]
    # The entry's, which overrules what a page declares.
    encoding: str | None


class Traffic:
    def __init__(self, relay: Relay, rules: Rules) -> None:
        self._relay, self._rules = relay, rules
        self.frames: set[str] = set()
        self.main_frame = ""
        self.popups: set[str] = set()
        self.open_sockets = 0
        self.tasks: set[asyncio.Task[None]] = set()
        self.url = ""
        # Request meta that overrides the context's.
        self.own_meta: dict[str, Any] = {}
        # While the agent acts: whether a page or a frame may be loaded from an address.
        self.may_open: Callable[[str], bool] | None = None
        # Hears of each request before it is sent, and again with its answer.
        self.listener: Callable[[Call, Answer | None], None] = lambda call, answer: None
        self._is_over = False
        # The answer to the next navigation, if it has been fetched already.
        self.prepared: Answer | None = None
        # Large files stay with us, and the browser downloads a token in their place.
        self.downloads: dict[bytes, Answer] = {}
        self.faults: dict[object, CatalogCrawlerError] = {}
        # These count only once the popup is used, or the rows turn out to be missing.
        self.popup_fault: RequestFailed | None = None
        self.lost_script: str | None = None
        self.calls = 0
        self.last_active = self._last_heard = time.monotonic()
        self._out: dict[Call, object] = {}
        self._answered: Counter[object] = Counter()
        self._one_at_a_time: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._latest: dict[str, Call] = {}

    @property
    def awaited(self) -> list[Call]:
        """The requests that are out and may yet change the page."""
        return [call for call, key in self._out.items() if self._is_awaited(call, key)]

    @property
    def last_heard(self) -> float:
        """When the page last had a request out that it needs, be it only a poll."""
        return time.monotonic() if any(map(self._is_needed, self._out)) else max(self._last_heard, self.last_active)

    def note_progress(self) -> None:
        """The page has changed or been acted on, so a request that it repeats may bring something new."""
        self._answered.clear()

    def start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        """It is cancelled when the tab closes."""
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self.tasks.discard)
        return task

    def refuse_the_rest(self) -> None:
        self._is_over = True
        for task in self.tasks:
            task.cancel()

    def skips(self, call: Call) -> bool:
        if call.is_page or self._is_over:
            return self._is_over
        is_picture = call.kind in _PICTURES or call.headers.get("Accept", "").startswith("image/")
        is_listed = any(fnmatchcase(call.url, f"*{pattern}*") for pattern in self._rules.skip)
        return is_listed or call.kind in _NEVER_SENT or (is_picture and not self._rules.pictures)

    def begin(self, call: Call) -> None:
        self.calls += 1
        # A shared worker, and a popup's first request, would give Chromium's own.
        call.headers["User-Agent"] = self._rules.user_agent
        self._out[call] = _key(call)
        self.listener(call, None)
        if call.is_page:
            self._latest.clear()
        self._latest[_path(call)] = call
        self.faults.pop(_path(call), None)

    async def answer(self, call: Call) -> Answer:
        if call.kind == "Document" and self.may_open and not self.may_open(call.url):
            raise FetchFailed(f"The agent led to {call.url[:200]}, outside the entry's domains. It was not requested.")
        if call.is_page and self.prepared:
            answer, self.prepared = self.prepared, None
        else:
            # A page that polls faster than its host may be asked would otherwise fill the host's queue.
            async with self._one_at_a_time[self._out[call]]:
                answer = await self._relay.send(call, self.meta)
        if answer.is_from_public and (call.kind == "Document" or answer.header("location")):
            self._rules.is_public = True
        # Chromium would open a PDF in its viewer, from which it cannot be kept.
        must_be_saved = answer.size > 2**20 or (call.is_page and "pdf" in answer.header("content-type"))
        if call.kind == "Document" and answer.status == 200 and _is_file(answer) and must_be_saved:
            token = f"download {id(answer)}".encode()
            self.downloads[token] = answer
            disposition = answer.header("content-disposition").replace("inline", "attachment", 1) or "attachment"
            headers = [header for header in answer.headers if header[0] != "content-disposition"]
            return Answer(200, [*headers, ("content-disposition", disposition)], token)
        if answer.size > MOST_BYTES:
            self._relay.discard(answer)
            raise FetchFailed(f"{call.url[:200]} is over {MOST_BYTES >> 20} MiB, the most that a page may load.")
        if call.is_page and not _is_file(answer) and answer.status != 204:
            self.url = call.url
        return _with_charset(answer, self._rules.encoding) if call.kind == "Document" else answer

    @property
    def meta(self) -> dict[str, Any]:
        rules = self._rules
        return rules.meta | {OWN_ORIGIN: rules.own_origin, FROM_PUBLIC: rules.is_public} | self.own_meta

    def end(self, call: Call, outcome: Answer | CatalogCrawlerError | None, *, was_taken: bool) -> None:
        """`was_taken` is false if the page no longer wanted it."""
        key = self._out.pop(call)
        if self._is_awaited(call, key):
            self.last_active = time.monotonic()
        elif self._is_needed(call):
            self._last_heard = time.monotonic()
        self._answered[key] += 1
        if isinstance(outcome, Answer):
            self.listener(call, outcome)
            self._relay.discard(outcome)
        if outcome is None:
            return
        if not was_taken:
            # Unless it has moved on or asked anew, its own patience ran out, perhaps while the request was paced.
            if call.kind in DATA and self._latest.get(_path(call)) is call:
                self._fail(call, _path(call), f"The page gave up on {call.url[:200]}. Is max_rps too low for it?")
        elif isinstance(outcome, CatalogCrawlerError):
            self._fail(call, key, str(outcome))
        elif outcome.status >= 400 or outcome.status == 304:
            self._fail(call, key, f"{call.url[:200]} answered HTTP {outcome.status}.", outcome.status)
        else:
            self.faults.pop(key, None)
            if call.is_page:
                self.faults.pop("page", None)

    def _is_awaited(self, call: Call, key: object) -> bool:
        matters = call.is_page or self._is_needed(call) or not is_telemetry(call.url, self.url)
        return matters and self._answered[key] < _POLLS

    def _is_needed(self, call: Call) -> bool:
        asker = call.headers.get("Referer", self.url) if call.is_from_frame else self.url
        return is_needed(call.kind, call.method, call.url, self.url, asker)

    def _fail(self, call: Call, key: object, cause: str, status: int | None = None) -> None:
        if call.is_page:
            advice = " Check the address in a browser, or run again later." if status else ""
            self.faults["page"] = RequestFailed(cause + advice, call.url, status, is_page=True)
        elif self._is_needed(call):
            message = f"{self.url} may be incomplete, since a request that it made failed. {cause} {_SKIP_ADVICE}"
            self.faults[key] = RequestFailed(message, call.url, status)
        elif call.is_popup:
            self.popup_fault = RequestFailed(cause, call.url, status, is_page=True)
        else:
            if call.kind == "Script" and not is_telemetry(call.url, self.url):
                self.lost_script = cause
            logger.info("%s goes without something that it asked for. %s", self.url, cause)


def _is_file(answer: Answer) -> bool:
    is_attached = answer.header("content-disposition").lower().startswith("attachment")
    return is_attached or not _SHOWN.match(answer.header("content-type").lower())


def _with_charset(answer: Answer, encoding: str | None) -> Answer:
    """Decoded as the HTML reader would. Left to itself, a browser takes undeclared UTF-8 for Windows-1252."""
    kind, head = answer.header("content-type") or "text/html", answer.read(4096)
    if not kind.lower().startswith("text/html") or read_bom(head)[0]:
        return answer
    if not encoding and (http_content_type_encoding(kind) or html_body_declared_encoding(head)):
        return answer
    try:
        content = answer.read().decode(encoding or "utf-8").encode()
    except UnicodeError:
        return answer
    headers = [header for header in answer.headers if header[0] != "content-type"]
    return replace(answer, headers=[*headers, ("content-type", "text/html; charset=utf-8")], content=content)


def _path(call: Call) -> str:
    return call.url.partition("?")[0]


def _key(call: Call) -> tuple[str, str, int]:
    """The same for two requests that differ only in a random number or the present time, which defeat caches."""

    def without_noise(number: re.Match[str]) -> str:
        is_now = number[0].isdigit() and abs(int(number[0][:10]) - time.time()) < 600
        return "" if is_now or "." in number[0] else number[0]

    return call.method, re.sub(r"(?<=[=?])(0\.\d{8,}|\d{13}|\d{10})(?=&|$)", without_noise, call.url), hash(call.body)
