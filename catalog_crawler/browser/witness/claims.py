"""What a witness is asked about one page, and what it answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol


@dataclass(frozen=True)
class Claim:
    """What a run believes of one field."""

    name: str
    # In the contract's words. A witness that reads the page for itself is told this, and not the values.
    meaning: str
    # As written on the page, one for each sampled row: the claims of a page line up.
    values: tuple[str | None, ...]
    # The baseline's label, then the rewordings that known values have proven.
    labels: tuple[str, ...] = ()
    # Else the label may be just what happened to stand there, and its absence means nothing.
    has_firm_label: bool = True
    # The tag of the heading that it was, as a name with no label often is.
    title: str = ""
    # Structured data vouches for the value, so another label may be a rewording.
    may_be_reworded: bool = False
    # Why a person need not see the value, such as "is read from an attribute".
    unseen_because: str | None = None


@dataclass(frozen=True)
class PageClaims:
    url: str
    # The saved page, decoded.
    html: str = field(repr=False)
    claims: tuple[Claim, ...]
    # The sampled rows' places on the page, from 1, in pairs of neighbours. Empty where the page is one record.
    rows: tuple[int, ...] = ()
    # What stood over the rows in the last good run.
    headings: tuple[str, ...] = ()


class Outcome(StrEnum):
    """From the gravest to the mildest."""

    WRONG = "wrong"
    UNAVAILABLE = "unavailable"
    INCONCLUSIVE = "inconclusive"
    CONFIRMED = "confirmed"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    # Sentences for the owner. For a wrong value: which one, and what a person sees.
    reason: str
    # The kind of fault in a word, such as "hidden" or "label". A release waives that kind alone.
    fault: str = ""
    # PNG files' content.
    pictures: tuple[bytes, ...] = field(default=(), repr=False)


class Witness(Protocol):
    async def look(self, page: PageClaims) -> dict[str, Verdict]:
        """A verdict for each claim, by name. It raises a `CatalogCrawlerError` if it is unavailable."""


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: list(Outcome).index(verdict.outcome))
