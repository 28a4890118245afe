"""Waits until a page has done what it was going to do."""

import asyncio
import time
from collections.abc import Sized
from dataclasses import dataclass
from typing import Protocol

from parsel import Selector
from playwright.async_api import Error, Page

from catalog_crawler.browser.snapshot import dom_of

QUIET_SECONDS = 0.2
# A timer up to this long is waited for. A page that only ticks, like a clock or a carousel, is taken after as long.
PATIENCE_SECONDS = 3
_WITHOUT_ROWS_SECONDS = 1.5
_SOCKET_SECONDS = 1
_LOOK_SECONDS = 0.05

# Runs before the page's own scripts. A quiet page with a timer running may be about to add rows.
WATCH_TIMERS = """(() => {
  const timers = window[Symbol.for("catalog-crawler.timers")] = new Map();
  for (const name of ["setTimeout", "setInterval"]) {
    window[name] = new Proxy(window[name], {apply(start, _, [work, delay, ...rest]) {
      if (typeof work !== "function") return start(work, delay, ...rest);
      const id = start(function (...given) {
        if (name === "setTimeout") timers.delete(id);
        return work.apply(this, given);
      }, delay, ...rest);
      timers.set(id, Number(delay) || 0);
      return id;
    }});
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    window[name] = new Proxy(window[name], {apply: (clear, _, [id]) => (timers.delete(id), clear(id))});
  }
})()"""
_STATE = """() => [
  document.readyState !== "loading",
  [...new Set(window[Symbol.for("catalog-crawler.timers")]?.values())].filter(Number.isFinite),
]"""


class Activity(Protocol):
    last_active: float
    open_sockets: int

    @property
    def awaited(self) -> Sized: ...

    def note_progress(self) -> None: ...


@dataclass(frozen=True)
class _Sight:
    has_rows: bool
    # Of the rows or, without any, of the page's elements.
    count: int
    text: int


async def settle(page: Page, activity: Activity, rows: str | None, limit: float) -> bool:
    """Whether `rows` are there. It does not end while they keep coming, so the caller must hold it to `limit`."""
    seen: _Sight | None = None
    dom = ""
    grew = changed = began = time.monotonic()
    activity.note_progress()
    while True:
        looked = time.monotonic()
        if not activity.awaited and (state := await _look(page)):
            earlier, (dom, timers) = dom, state
            sight = seen if seen and dom == earlier else _sight(dom, rows)
            if sight != seen:
                changed = time.monotonic()
            if seen is None or (sight.has_rows, sight.count) != (seen.has_rows, seen.count):
                grew = changed
                if seen:
                    activity.note_progress()
            seen = sight
            # More may come down an open socket at any time.
            timers += [_SOCKET_SECONDS] if activity.open_sockets else []
            is_missing = rows is not None and not sight.has_rows
            longest = limit * 2 / 3 if is_missing else min(PATIENCE_SECONDS, limit / 3)
            wait = QUIET_SECONDS + max((delay for delay in timers if delay <= longest), default=0)
            wait = max(wait, min(_WITHOUT_ROWS_SECONDS, longest)) if is_missing else wait
            is_still = looked - max(changed, activity.last_active) >= wait
            only_ticks = looked - max(grew if sight.has_rows else began, activity.last_active) > longest + QUIET_SECONDS
            if (is_still or only_ticks) and not activity.awaited:
                return sight.has_rows
        await asyncio.sleep(_LOOK_SECONDS)


async def _look(page: Page) -> tuple[str, list[float]] | None:
    """The DOM and the timers' seconds, unless the page is between two documents."""
    try:
        is_parsed, timers = await page.evaluate(_STATE)
        return (await dom_of(page), [delay / 1000 for delay in timers]) if is_parsed else None
    except Error as error:
        if "navigat" not in error.message:
            raise
        return None


def _sight(dom: str, rows: str | None) -> _Sight:
    root = Selector(text=dom or "<html></html>", type="html")
    # The rest of the page counts too, since the link to the next page may come after the rows.
    text = root.xpath("string(/)").get()
    if found := [match.get() for match in root.css(rows) if not _is_header(match)] if rows else None:
        return _Sight(True, len(found), hash((text, *found)))
    return _Sight(False, dom.count("<"), hash(text))


def _is_header(match: Selector) -> bool:
    return getattr(match.root, "tag", None) == "tr" and match.root.find("td") is None
