"""What API discovery hands back. Only `Discovery.secrets` holds a token."""

from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.authoring.drafting.sketch import Question, Sketch


class Unusable(Exception):
    """A call cannot become an entry. The message is a clause, to follow the call's address."""


@dataclass(frozen=True)
class ApiPage:
    url: str
    method: str
    request_body: bytes
    body: bytes
    headers: dict[str, str]


@dataclass
class Discovery:
    url: str
    # As the browser rendered it. A HAR file has none.
    dom: str | None = None
    calls: list[dict[str, Any]] = field(default_factory=list)
    # Only for a call that has worked without the browser.
    sketch: Sketch | None = None
    api: dict[str, Any] | None = None
    pages: list[ApiPage] = field(default_factory=list)
    # Why a call was passed over, and what to settle if the page is drafted instead.
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # By their references, to be lent to a trial run.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
