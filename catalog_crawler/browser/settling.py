"""Waits until a page has done what it was going to do."""

import asyncio
import time
from collections import deque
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
_QUIET_LOOKS = 3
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
      timers.set(id, [name, (Number(delay) || 0) / 1000]);
      return id;
    }});
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    window[name] = new Proxy(window[name], {apply: (clear, _, [id]) => (timers.delete(id), clear(id))});
  }
})()"""
_STATE = """() => {
  const timers = [...window[Symbol.for("catalog-crawler.timers")]?.values() ?? []];
  const delays = (kind) => timers.filter(([name]) => name === kind).map(([, seconds]) => seconds);
  return [document.readyState !== "loading", delays("setTimeout"), delays("setInterval")];
}"""


class Activity(Protocol):
    """A page's requests. Polling is not awaited, and moves `last_heard` but not `last_active`."""

    last_active: float
    open_sockets: int

    @property
    def last_heard(self) -> float: ...

    @property
    def awaited(self) -> Sized: ...

    def note_progress(self) -> None: ...


@dataclass(frozen=True)
class _Sight:
    has_rows: bool
    # Of the rows or, without any, of the page's elements.
    count: int
    text: int


@dataclass(frozen=True)
class _Look:
    dom: str
    # In seconds: timers that will fire once, and those that repeat.
    timeouts: list[float]
    intervals: list[float]


async def settle(page: Page, activity: Activity, rows: str | None, limit: float, *, insists: bool = True) -> bool:
    """Whether `rows` are there. It does not end while they keep coming, so the caller must hold it to `limit`.

    If it `insists`, a page without them has most of that limit, as long as it polls or has a timer running.
    """
    watch = _Watch(activity, rows, min(PATIENCE_SECONDS, limit / 3), limit * 2 / 3 if rows and insists else 0)
    activity.note_progress()
    while True:
        if not activity.awaited:
            moment = time.monotonic()
            if (look := await _look(page)) and watch.has_settled(look, moment) and not activity.awaited:
                return watch.seen.has_rows
        await asyncio.sleep(_LOOK_SECONDS)


class _Watch:
    def __init__(self, activity: Activity, rows: str | None, patience: float, patience_for_rows: float) -> None:
        self._activity, self._rows = activity, rows
        self._patience, self._patience_for_rows = patience, max(patience, patience_for_rows)
        self.seen, self._dom, self._most = _Sight(False, -1, 0), "", (False, -1)
        self._grew = self._changed = self._timer_seen = time.monotonic()
        self._moments: deque[float] = deque(maxlen=_QUIET_LOOKS)

    def has_settled(self, look: _Look, moment: float) -> bool:
        self._note(look.dom)
        self._moments.append(moment)
        activity, is_missing = self._activity, self._rows is not None and not self.seen.has_rows
        patience = self._patience_for_rows if is_missing else self._patience
        grew = max(self._grew, activity.last_active)
        # A busy machine stretches the looks as it does the page's own work.
        if len(self._moments) < _QUIET_LOOKS or self._moments[0] < grew:
            return False
        if moment - grew > patience + QUIET_SECONDS:
            return True
        if any(delay <= patience for delay in look.timeouts):
            self._timer_seen = moment
        periods = [delay for delay in look.intervals if delay <= patience]
        periods += [_SOCKET_SECONDS] if activity.open_sockets else []
        periods += [_WITHOUT_ROWS_SECONDS] if is_missing else []
        changed = max(self._changed, activity.last_heard if is_missing else activity.last_active)
        return moment >= max(changed + max(periods, default=0), self._timer_seen) + QUIET_SECONDS

    def _note(self, dom: str) -> None:
        if dom == self._dom or (sight := _sight(dom, self._rows)) == self.seen:
            self._dom = dom
            return
        self.seen, self._dom, self._changed = sight, dom, time.monotonic()
        # A carousel adds and removes, so only a new high is growth.
        if (size := (sight.has_rows, sight.count)) > self._most:
            self._most, self._grew = size, self._changed
            self._activity.note_progress()


async def _look(page: Page) -> _Look | None:
    """None while the page is between two documents."""
    try:
        is_parsed, timeouts, intervals = await page.evaluate(_STATE)
        return _Look(await dom_of(page), timeouts, intervals) if is_parsed else None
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
