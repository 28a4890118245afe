"""One tab of a walk: a page in the browser, or a page that is only fetched."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol
from urllib.parse import urljoin, urlsplit

from catalog_crawler.browser.checks import View
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.found import Found
from catalog_crawler.crawling.flows.moves import Capture, Deed, Sight
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.flow.targets import Target


class Surfer(View, Protocol):
    # The sight that it still shows, if any.
    at: Sight | None

    @property
    def is_public(self) -> bool:
        """Whether the links of its page may lead to public addresses only."""

    def begin(self, *, is_acting: bool) -> None:
        """Before a node's own moves. Nothing that came earlier is then kept, unless they only wait and look."""

    async def do(self, deed: Deed, spared: Sequence[Target] = ()) -> None: ...

    async def survey(self, target: Target, rows: Sequence[str] = ()) -> list[Found]: ...

    async def options(self, target: Target) -> list[str]: ...

    async def captures(self, response: str | None) -> list[Capture]:
        """The responses that have this pattern; else the files that it downloaded; else the page."""

    async def token(self) -> object: ...

    async def returns_to(self, sight: Sight) -> bool:
        """Tries the ways that are shorter than the sight's trail."""

    async def leave_evidence(self, stem: Path) -> list[Path]:
        """Never fails: the page may be beyond asking."""

    async def close(self) -> None:
        """It may be used again, and then starts afresh."""


def whole_address(url: str, base: str) -> str:
    """A fragment stays, since a script may choose the page by it."""
    try:
        parts = urlsplit(whole := urljoin(base, url))
        if parts.scheme in ("http", "https") and parts.hostname:
            return whole
    except ValueError:
        pass
    raise StepFailed(f"{quoted(url, most=200)} is not an HTTP or HTTPS address, so it is not opened.")


async def rows_shown(surfer: Surfer, rows: Target | None) -> tuple[str, ...]:
    """What tells one page of a list from another."""
    found = await surfer.survey(rows) if rows else []
    return tuple(f"{row.text} {row.link}" for row in found if row.is_visible) or (await surfer.text(),)
