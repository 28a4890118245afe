"""Loads a list to its end, by scrolling or with its button."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.hands import Hands
from catalog_crawler.browser.scrolling import ScrolledList
from catalog_crawler.browser.targets import locate, survey
from catalog_crawler.crawling.flows.moves import LoadAll
from catalog_crawler.spec.flow.expansion import Stop

_TRIES = 3
_BETWEEN_TRIES_SECONDS = 0.3


async def load_all(hands: Hands, deed: LoadAll, limit: Callable[[], AbstractAsyncContextManager[None]]) -> ScrolledList:
    """Each round has a time limit of its own. A request that fails on the way is raised by `hands.settle`."""
    expansion, stop, rows = deed.expansion, deed.expansion.stop, ScrolledList(hands.page, deed.rows)
    loads = in_vain = 0
    was_pressed, cleared_at = False, -1
    async with limit():
        await rows.look()
    while True:
        async with limit():
            if stop.limit and len(rows) >= stop.limit:
                await rows.cut(stop.limit)
                return rows
            # Rows that are loaded may not have been drawn yet, and a mark at the end says nothing about those.
            if (in_vain or not await rows.has_more_below()) and await _holds(hands, stop):
                return rows
            if in_vain >= (stop.stable or _TRIES):
                _require_proper_end(deed, len(rows), was_pressed=was_pressed)
                return rows
            await rows.scroll(to_end=in_vain > 0)
            if was_pressed := await _offers_more(hands, deed):
                assert expansion.target is not None
                await hands.click(expansion.target)
            await hands.settle()
            if await rows.look():
                loads, in_vain = loads + 1, 0
            elif cleared_at != loads and await hands.clear(modals=True):
                cleared_at = loads
            else:
                in_vain += 1
                await asyncio.sleep(_BETWEEN_TRIES_SECONDS if in_vain > 1 else 0)
        if loads > expansion.max_pages:
            advice = "If that is right, raise max_pages; to take only its start, set stop: {limit: N}."
            raise StepFailed(f"The list still grows after {expansion.max_pages:,} loads. {advice}")


async def _offers_more(hands: Hands, deed: LoadAll) -> bool:
    buttons = await survey(hands.page, deed.expansion.target) if deed.expansion.target else []
    return any(button.is_visible and button.is_enabled for button in buttons)


async def _holds(hands: Hands, stop: Stop) -> bool:
    if stop.element and await locate(hands.page, stop.element).filter(visible=True).count():
        return True
    return bool(stop.gone and not await locate(hands.page, stop.gone).filter(visible=True).count())


def _require_proper_end(deed: LoadAll, count: int, *, was_pressed: bool) -> None:
    stop = deed.expansion.stop
    if not stop.stable and (was_pressed or stop.element or stop.gone):
        sign = "its button still offers more" if was_pressed else "its stop does not hold"
        raise StepFailed(f"The list stopped growing at {count:,} rows, but {sign}. Run again, or check the page.")
