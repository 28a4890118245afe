"""Which of a page's calls carries its data."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from urllib.parse import unquote_plus, urlsplit

from catalog_crawler.authoring.drafting.api.exchanges import Capture, Exchange
from catalog_crawler.authoring.drafting.api.records import Keys, Place, cells_of, places_in
from catalog_crawler.authoring.drafting.api.visible import Shown, mark_of, numbers_in, words_of

LEAST_SHARE = 0.25
_RECORDS_LOOKED_AT = 300
_TELEMETRY = re.compile(
    r"\b(?:analytics|telemetry|beacons?|pixel|collect|track|rum|gtag|gtm|matomo|piwik|sentry|doubleclick|hotjar|ads?"
    r"|googletagmanager|mixpanel|amplitude|datadoghq|plausible|segment|logs?|ping|heartbeat)\b"
)
_SETTINGS = re.compile(
    r"\b(?:config\w*|settings|i18n|l10n|locales?|translations?|messages|manifest|flags|experiments?|consent|cookies?"
    r"|menus?|nav|navigation|facets?|filters|options|suggest\w*|session|auth|token|me|breadcrumbs?|columns|errors)\b"
)
_CHANGES = re.compile(
    r"\b(?:add|create|update|delete|remove|save|submit|send|cancel|checkout|cart|basket|pay|log ?(?:in|out)"
    r"|sign ?(?:in|out|up)|subscribe|vote|upload)\b"
)


@dataclass(repr=False)
class Candidate:
    exchange: Exchange
    place: Place
    records: list[Any]
    # Its values that the page shows, the records that they are in, and how much of the page they account for.
    visible: int = 0
    visible_records: int = 0
    share: float = 0
    # The cell that has each example's value.
    named: dict[str, Keys] = field(default_factory=dict)
    is_aside: bool = False
    cells: int = 0

    @property
    def rank(self) -> tuple[Any, ...]:
        weight = (0.3 if self.is_aside else 1) * (0.5 if self.place.shape == "single" else 1)
        return len(self.named), self.visible * weight, not self.is_aside, self.cells * weight, len(self.place.keys)


def name_words(text: str) -> str:
    return words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))


def is_telemetry(exchange: Exchange) -> bool:
    parts = urlsplit(exchange.url)
    return bool(_TELEMETRY.search(name_words(f"{parts.hostname} {parts.path}")))


def may_be_repeated(exchange: Exchange) -> bool:
    """A call that may change something at the publisher's is never sent again."""
    sent = unquote_plus(exchange.url) + exchange.body.decode(errors="replace")
    if (
        re.search(r'(?:"query"\s*:\s*"|query=|^|\\n)(?:\s|\\[nrt])*mutation\b', sent)
        or exchange.body[:8] == b"mutation"
    ):
        return False
    return exchange.method in ("GET", "POST") and not _CHANGES.search(name_words(urlsplit(exchange.url).path))


def best_in(exchange: Exchange, shown: Shown | None, examples: Mapping[str, str]) -> Candidate | None:
    found = (judged(exchange, place, shown, examples) for place in places_in(exchange.document))
    return max((one for one in found if one.cells), key=lambda one: one.rank, default=None)


def candidates(capture: Capture, examples: Mapping[str, str], *, later: bool = False) -> list[Candidate]:
    """The best records of each call, the likeliest first. Among equals, the earlier call comes first."""
    dom = (capture.later_dom or "") if later else capture.dom
    shown = None if dom is None else Shown(dom)
    calls = (call for call in capture.calls if call.is_later == later and may_be_repeated(call))
    found = [one for call in calls if (one := best_in(call, shown, examples))]
    return sorted(found, key=lambda one: one.rank, reverse=True)


def carries_the_data(candidate: Candidate, capture: Capture, examples: Mapping[str, str]) -> bool:
    if examples:
        return len(candidate.named) == len(examples)
    is_one = candidate.place.shape == "single"
    if not capture.is_live:
        return not (candidate.is_aside or is_one) and len(candidate.records) > 1
    return candidate.visible >= 2 + is_one and candidate.share >= LEAST_SHARE and not (is_one and candidate.is_aside)


def judged(exchange: Exchange, place: Place, shown: Shown | None, examples: Mapping[str, str]) -> Candidate:
    records = place.records_in(exchange.document) or []
    rows = [[(keys, mark_of(value)) for keys, value in cells_of(one)] for one in records[:_RECORDS_LOOKED_AT]]
    about = name_words(" ".join([*urlsplit(exchange.url).path.split("/")[-2:], *map(str, place.keys)]))
    found = Candidate(exchange, place, records, is_aside=is_telemetry(exchange) or bool(_SETTINGS.search(about)))
    found.cells = sum(mark is not None for row in rows for _, mark in row)
    if shown:
        marks = {mark for row in rows for _, mark in row if mark is not None}
        seen = set(filter(shown.has, marks))
        found.visible, found.share = len(seen), shown.share_of(marks) if seen else 0
        found.visible_records = sum(any(mark in seen for _, mark in row) for row in rows)
    if examples:
        found.named = max((_named(row, examples) for row in rows), key=len, default={})
        for row in rows if len(found.named) < len(examples) else ():
            found.named = _named(row, examples) | found.named
    return found


def _named(row: list[tuple[Keys, str | Decimal | None]], examples: Mapping[str, str]) -> dict[str, Keys]:
    named: dict[str, Keys] = {}
    for name, text in examples.items():
        is_figure = len(re.sub(r"[\d\W]", "", text)) <= 4 and not re.search(r"\d[-/:]\d", text)
        wanted = {mark_of(text), *(numbers_in(text) if is_figure else ())} - {None}
        fitting = [keys for keys, mark in row if mark in wanted and keys not in named.values()]
        alike = [keys for keys in fitting if keys and name_words(str(keys[-1])) == name_words(name)]
        named |= {name: (alike or fitting)[0]} if fitting else {}
    return named
