"""Whether a page is in a state. The page may be in a browser or not."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any, Protocol
from unicodedata import combining, normalize

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.flow.targets import Sorted, State, Target

_NUMBER = re.compile(r"(?P<sign>[-−(])?[^\d\s.,]{0,3}\s?(?P<digits>\d(?:[\d.,']|\s(?=\d{3}\b))*|[.,]\d+)")


class View(Protocol):
    @property
    def url(self) -> str: ...

    async def text(self) -> str: ...

    async def texts(self, target: Target) -> list[str]:
        """Of the visible elements that fit."""


async def unmet(view: View, state: State) -> str | None:
    """What does not hold, as a clause."""
    if state.url and not re.search(state.url, view.url):
        return f"the address does not match `{state.url}`"
    if state.element and not await view.texts(state.element):
        return f"{state.element.describe()} is not visible"
    if state.gone and await view.texts(state.gone):
        return f"{state.gone.describe()} is still visible"
    if state.text and " ".join(state.text.split()) not in " ".join((await view.text()).split()):
        return f"the page does not show {quoted(state.text)}"
    return disorder(await view.texts(state.sorted.target), state.sorted) if state.sorted else None


def disorder(texts: Sequence[str], wanted: Sorted) -> str | None:
    if not texts:
        return f"nothing fits {wanted.target.describe()}"
    # Sites put blanks first or last, as they please.
    texts = [text.strip() for text in texts if re.search(r"\w" if wanted.by == "text" else r"\d", text)]
    if not texts:
        return f"{wanted.target.describe()} holds no {wanted.by}"
    breaches = []
    for keys in _readings(texts, wanted):
        steps = enumerate(pairwise(keys))
        breach = next((n for n, (a, b) in steps if (a > b if wanted.order == "ascending" else a < b)), None)
        if breach is None:
            return None
        breaches.append(breach)
    first = breaches[0]
    return f"{quoted(texts[first])} stands before {quoted(texts[first + 1])}, which is not {wanted.order}"


def _readings(texts: Sequence[str], wanted: Sorted) -> list[list[Any]]:
    """Each way in which the site may have meant them."""
    if wanted.by == "text":
        bare = ["".join(c for c in normalize("NFKD", text.casefold()) if not combining(c)) for text in texts]
        return [bare, list(texts), [[*map(_padded, re.findall(r"\d+|[^\W\d]", text))] for text in bare]]
    if wanted.by == "date":
        return [[_moment(text, wanted.format) for text in texts]]
    numbers = ([_number(text, mark) for text in texts] for mark in ".,")
    if readings := [keys for keys in numbers if None not in keys]:
        return readings
    raise StepFailed(f"The values from {quoted(texts[0])} on are not all numbers. Set by: text, or by: date.")


def _padded(piece: str) -> str:
    return piece.zfill(30) if piece.isdigit() else piece


def _number(text: str, mark: str) -> Decimal | None:
    if not (found := _NUMBER.search(text)):
        return None
    whole, _, fraction = found["digits"].rstrip(".,").partition(mark)
    if not re.fullmatch(r"\d*|\d{1,3}(?:\D\d{2,3})*\D\d{3}", whole) or not re.fullmatch(r"\d*", fraction):
        return None
    size = Decimal(f"0{re.sub(r'[^0-9]', '', whole)}.{fraction}0")
    return -size if found["sign"] else size


def _moment(text: str, layout: str | None) -> float:
    try:
        moment = datetime.strptime(text, layout) if layout else datetime.fromisoformat(text)
    except ValueError:
        raise StepFailed(f"{quoted(text)} is not a date as {layout or 'ISO 8601'} writes it. Set format.") from None
    return (moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo and UTC)).total_seconds()
