"""From the rows of lists to the pages that they link to."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import replace
from itertools import chain
from typing import Any
from urllib.parse import quote

import polars as pl

from catalog_crawler.checking.cleaning import clean
from catalog_crawler.crawling.discovery.identity import identities
from catalog_crawler.crawling.discovery.increments import Increments
from catalog_crawler.crawling.discovery.indexes import web_address
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.engine.run import Run
from catalog_crawler.healing.field_gate import NOT_FOUND
from catalog_crawler.healing.healer import Memory
from catalog_crawler.healing.recipe import digest
from catalog_crawler.reading.table import BASE_URL, POSITION, PROBLEM
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.detail import LINK, Detail
from catalog_crawler.spec.discovery_base import MAX_REQUESTS
from catalog_crawler.spec.errors import FetchFailed, Held, quoted
from catalog_crawler.spec.placeholders import PLACEHOLDER, filled
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile

# A block in which no field resolves is no record, so without this one a row that has lost its link would vanish.
_ANY_TEXT = {
    "name": "row text",
    "extract": {"strategy": "xpath", "selector": "name(self::*[td or not(th)][normalize-space()])"},
}
_LEAVE_OUT = "Correct discovery.detail, or leave such rows out with its where."


class DetailLinks:
    """Reads the lists as a source of their own, with a baseline of their own and no repairs."""

    def __init__(self, run: Run, spec: Detail) -> None:
        self._run, self._spec, self._watch = run, spec, run.engine.healer.paging
        self.extraction = Extraction(_list_source(run.source, spec), run.lookups, Memory(self._watch.list_baseline))
        self._asks: dict[str, Ask] = {}
        self._filled: set[str] = set()
        self._rows = 0

    async def requests(self, lists: AsyncGenerator[RawFile, None]) -> list[Ask]:
        """All lists are read first: they would shift, and their cursors expire, while their pages are fetched."""
        async with aclosing(lists):
            async for file in lists:
                file.is_data = False
                await asyncio.to_thread(self._read, file)
        if self._rows and not self._asks and not self._run.source.entry.checks.allow_empty:
            advice = "Check it; if that is normal for this source, set checks: {allow_empty: true}."
            raise Held(f"discovery.detail.where leaves none of the list's {self._rows:,} rows. {advice}")
        self._judge()
        return list(self._named([*self._asks.values()]))

    def wanted(self, asks: list[Ask], increments: Increments) -> list[Ask]:
        """A row that changed revises its page. One that did not is no proof that the page is the same."""
        entry = self._run.source.entry
        if not entry.is_incremental:
            return asks
        earlier = self._run.workspace.ledger.items.latest(entry.name, [ask.item for ask in asks])
        due = {ask.item: ask for ask in asks if ask.item in earlier and earlier[ask.item].stamp != ask.stamp}
        others = [replace(ask, stamp=None) for ask in asks if ask.item not in due]
        due |= {ask.item: ask for ask in increments.wanted(others)}
        return [replace(due[ask.item], stamp=ask.stamp) for ask in asks if ask.item in due]

    def _read(self, file: RawFile) -> None:
        extraction = self.extraction
        for frame in chain(extraction.reshaped(file), extraction.remainder()):
            for row, base, where in self._rows_of(frame, file):
                self._add(file, self._address(file.values | row, base, where), row)
        for rejects in extraction.take_rejects():
            reject = rejects.row(0, named=True)
            raise Held(f"Row {reject['_position']} of the list {file.url} cannot be read: {reject['reason']}.")
        if self._spec.where and not self._asks:
            self._rows += sum(map(len, extraction.examine(file)))

    def _rows_of(self, frame: pl.DataFrame, file: RawFile) -> Iterator[tuple[dict[str, str | None], str, str]]:
        frame, texts = self.extraction.projection.project(frame)
        places = [f"Row {position} of the list {file.url}" for position in frame[POSITION]]
        if PROBLEM in frame.columns and len(bad := frame[PROBLEM].is_not_null().arg_true()):
            raise Held(f"{places[bad[0]]} cannot be read: {frame[PROBLEM][bad[0]]}.")
        columns = {LINK: texts[LINK]} if self._spec.link else {}
        for name, field in self._spec.fields.items():
            cleaned = clean(texts[name], field)
            for where, why in cleaned.faults:
                for index in where.arg_true():
                    raise Held(f"{places[index]}: {name} {quoted(texts[name][index])} {why}. {_LEAVE_OUT}")
            columns[name] = cleaned.values
        self._filled.update(name for name in columns if texts[name].count())
        return zip(pl.DataFrame(columns).to_dicts(), frame[BASE_URL], places, strict=True)

    def _address(self, values: dict[str, str | None], base: str, where: str) -> str:
        template = self._spec.address
        used = {match["name"]: values.get(match["name"]) or "" for match in PLACEHOLDER.finditer(template)}
        is_whole = PLACEHOLDER.fullmatch(template)
        for name, text in used.items():
            if not text or (is_whole and text.startswith("#")):
                raise Held(f"{where} has no {name}. {_LEAVE_OUT}")
            if text in (".", ".."):
                raise Held(f"{where} has the {name} {quoted(text)}, which would lead elsewhere. {_LEAVE_OUT}")
        written = filled(template, used, None if is_whole else lambda _, text: quote(text, ""))
        if (url := web_address(written, base)) is None:
            raise Held(f"{where} leads to {quoted(written)}, which is not an HTTP or HTTPS address. {_LEAVE_OUT}")
        return url

    def _add(self, file: RawFile, url: str, row: dict[str, str | None]) -> None:
        values = file.values | row
        if (key := digest([url, values | {LINK: None}])) in self._asks:
            return
        if len(self._asks) == MAX_REQUESTS:
            raise FetchFailed(f"The lists link to more than {MAX_REQUESTS:,} pages, the limit. Split the entry.")
        stamp = digest({name: row[name] for name in self._spec.fields})
        self._asks[key] = Ask(url, referrer=file.final_url, values=values, stamp=stamp, period=file.period)

    def _named(self, asks: list[Ask]) -> Iterator[Ask]:
        """Rows that differ and share a page each get that page's records."""
        known_as = identities(self._run.source.entry, (ask.url for ask in asks), asks[0].referrer or "") if asks else {}
        visits: Counter[str] = Counter()
        for ask in asks:
            visits[page := known_as[ask.url]] += 1
            yield replace(ask, item=page if visits[page] == 1 else f"{page} {visits[page]}")

    def _judge(self) -> None:
        healer = self.extraction.healer
        for name, why in healer.report.unproven.items():
            # A short page may have no row with a value that other pages have.
            if NOT_FOUND not in why.diagnosis or name not in self._filled:
                self._watch.doubt = self._watch.doubt or f"The list has changed. {why.diagnosis}"
        self._watch.keep_list_baseline(healer.learner.baseline({}, released=False))


def _list_source(source: Source, spec: Detail) -> Source:
    written = spec.model_dump(mode="json", by_alias=True, exclude_unset=True)
    fields: list[dict[str, Any]] = [{"name": name, **field} for name, field in written.get("fields", {}).items()]
    fields += [{"name": LINK, "extract": spec.link_extract}] if spec.link else []
    fields += [_ANY_TEXT] if isinstance(spec.container, Html) and spec.container.rows else []
    # The gate blanks an optional field that is in doubt, and leaves a required one for a person to check.
    needed = {match["name"] for match in PLACEHOLDER.finditer(spec.address)}
    fields = [{"type": "string", "required": field["name"] in needed, **field} for field in fields]
    entry = {
        "name": source.name,
        "owner": source.entry.owner,
        # Never requested: discovery brings the bodies.
        "transport": {"url": "https://list.invalid"},
        "container": written["container"],
        "steps": [{"kind": "filter", "where": spec.where}] if spec.where else [],
        "schema_ref": source.contract.ref,
        "checks": {"allow_empty": source.entry.checks.allow_empty},
    }
    contract = {"schema": source.contract.ref, "fields": fields}
    return Source.from_definition({"entry": entry, "contract": contract})
