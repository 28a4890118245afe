"""The pages of a list: whether there is another, and whether it is really another."""

import re
from collections.abc import Sequence
from urllib.parse import urldefrag

from catalog_crawler.browser.checks import unmet
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.found import Found
from catalog_crawler.crawling.flows.moves import Turn
from catalog_crawler.crawling.flows.surfer import Surfer, rows_shown
from catalog_crawler.spec.errors import listed, quoted
from catalog_crawler.spec.flow.expansion import OverPages, Stop
from catalog_crawler.spec.flow.targets import State, Target

_PAGER = ("nav", '[class*="pagin"]', '[class*="pager"]')
_LIKELY_CONTROLS = Target.model_construct(css=", ".join(["a[href]", *(f"{pager} button" for pager in _PAGER)]))
_SAYS_NEXT = re.compile(r"\W*next(?: page)?\W*", re.IGNORECASE)


async def stops_here(surfer: Surfer, stop: Stop) -> bool:
    states = [stop.element and State(element=stop.element), stop.gone and State(gone=stop.gone)]
    return any([await unmet(surfer, state) is None for state in states if state])


def only_hides(before: Sequence[Found], now: Sequence[Found]) -> bool:
    """Whether the rows that were shown are still in their places, hidden. A header stays as it was."""
    pairs = [(old, new) for old, new in zip(before, now, strict=False) if old.is_visible]
    changed = [new for old, new in pairs if not new.is_visible or new.text != old.text]
    has_come = any(new.is_visible and (n >= len(before) or not before[n].is_visible) for n, new in enumerate(now))
    return has_come and bool(changed) and not any(new.is_visible for new in changed)


class Pager:
    def __init__(self, expansion: OverPages, rows: str | None, read: str | None, *, can_click: bool) -> None:
        """`rows` tell the pages apart. `read` are those that become records, if the page is kept."""
        assert expansion.target is not None
        self._spec, self._target, self._can_click = expansion, expansion.target, can_click
        self._rows = Target.model_construct(css=rows) if rows else None
        self._read = Target.model_construct(css=read) if read and can_click else None
        self._read_before: Sequence[Found] = ()
        self._read_now: Sequence[Found] = ()
        self._numbers: dict[int, int] = {}
        self._last: tuple[str, ...] = ()
        self._urls: set[str] = set()
        self._in_vain = 0

    async def look(self, surfer: Surfer) -> tuple[tuple[str, ...], Turn | None]:
        """The page's rows, and the way on. It can be tried again, since nothing counts until `note`."""
        rows, stop = await rows_shown(surfer, self._rows), self._spec.stop
        is_new = self.is_new(rows)
        number = len(self._numbers) + is_new
        if not is_new and not stop.stable:
            raise StepFailed(
                f"Page {number + 1} has the same rows as page {self._numbers[hash(rows)]}, so paging is not advancing. "
                "Check the target, or give a stop."
            )
        if is_new and len(self._last) > 1 and rows[: len(self._last)] == self._last:
            raise StepFailed(f"Page {number} repeats the rows before it, and adds more. Use style: scroll.")
        self._read_now = await surfer.survey(self._read) if self._read else ()
        if is_new and only_hides(self._read_before, self._read_now):
            raise StepFailed(
                f"Page {number} only hides the rows of page {number - 1}, so they would be read twice. If the first "
                "page holds all the rows, remove expand; else make the container's rows fit only those that are shown."
            )
        is_stable = not is_new and self._in_vain + 1 >= (stop.stable or 0)
        if is_stable or number == stop.limit or await stops_here(surfer, stop):
            return rows, None
        found = await surfer.survey(self._target)
        usable = [one for one in found if one.is_visible and one.is_enabled]
        control = self._numbered(usable, number) if self._spec.style == "numbered" else self._next(usable, surfer.url)
        if control is None:
            await self._require_proper_end(surfer, number, has_controls=bool(found))
            return rows, None
        if number >= self._spec.max_pages:
            raise StepFailed(f"There are more than {number:,} pages. If that is right, raise max_pages.")
        return rows, Turn(control.as_target(self._target, in_same_row=False), control.link, self._rows, not stop.stable)

    def is_new(self, rows: tuple[str, ...]) -> bool:
        return hash(rows) not in self._numbers

    def note(self, rows: tuple[str, ...], url: str) -> None:
        self._in_vain = 0 if self.is_new(rows) else self._in_vain + 1
        self._numbers.setdefault(hash(rows), len(self._numbers) + 1)
        self._last, self._read_before = rows, self._read_now
        self._urls.add(url)

    def _next(self, usable: list[Found], url: str) -> Found | None:
        # Without a script, a last page's link to itself leads nowhere.
        usable = [one for one in usable if self._can_click or not one.link or urldefrag(one.link).url != url]
        if len({one.link or one.index for one in usable}) > 1:
            texts = listed([quoted(one.text, most=40) for one in usable], most=5)
            raise StepFailed(f"{len(usable)} elements fit {self._target.describe()}: {texts}. Make it fit one.")
        return usable[0] if usable else None

    def _numbered(self, usable: list[Found], number: int) -> Found | None:
        numbers = [int(digits[1]) if (digits := re.fullmatch(r"\D*(\d{1,9})\D*", one.text)) else None for one in usable]
        if number + 1 in numbers:
            return usable[numbers.index(number + 1)]
        if higher := [one for one in numbers if one and one > number]:
            raise StepFailed(f"Page {number} offers page {min(higher)}, but not page {number + 1}. Use style: next.")
        # A pager that shows ten pages at a time leads to the next ten by its last dots.
        last = max((index for index, one in enumerate(numbers) if one), default=len(usable))
        return next((one for one in usable[last + 1 :] if one.text in ("...", "…")), None)

    async def _require_proper_end(self, surfer: Surfer, number: int, *, has_controls: bool) -> None:
        stop = self._spec.stop
        if (stop.element or stop.gone) and not stop.stable:
            raise StepFailed(f"Page {number} has no way on, but the stop does not hold. Run again, or check the page.")
        if self._spec.style == "next" and (has_controls or number > 1):
            return
        for one in await surfer.survey(_LIKELY_CONTROLS):
            leads_on = one.link not in {*self._urls, surfer.url} if one.link else not has_controls
            if one.is_visible and one.is_enabled and leads_on and _SAYS_NEXT.fullmatch(one.text):
                raise StepFailed(
                    f"Page {number} offers {quoted(one.text)}, but {self._target.describe()} does not lead on. "
                    "Correct the target; if the list does end here, say so with stop."
                )
