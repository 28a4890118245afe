"""Finds the API behind a page: for a new draft, for a look at its calls, or in the place of an HTML source."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting.api.discovering import discover, overview
from catalog_crawler.authoring.drafting.api.exchanges import Exchange
from catalog_crawler.authoring.drafting.api.findings import ApiPage, Discovery
from catalog_crawler.authoring.drafting.api.har import is_har, read_har
from catalog_crawler.authoring.drafting.api.mapping import readings_for
from catalog_crawler.authoring.drafting.api.probing import Prober
from catalog_crawler.authoring.drafting.api.tokens import Tokens
from catalog_crawler.authoring.drafting.api.visible import suggests_api
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Question
from catalog_crawler.authoring.drafting.trial import source_of
from catalog_crawler.authoring.rewriting import rewritten
from catalog_crawler.browser.launch import SETTING, find_browser, require_extra
from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.runner import crawl_settings
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.crawling.visiting import visit
from catalog_crawler.operations.preview import preview
from catalog_crawler.operations.proposals import parsed
from catalog_crawler.operations.sampling import Sampler, sampling
from catalog_crawler.reading.containers.json_records import find_rows
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import FetchFailed, InvalidRequest, listed
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.workspace import Workspace

__all__ = ["Promotion", "find_api", "is_har", "page_calls", "promote", "suggests_api"]

MAX_SECONDS = 300
# These say how the page was read, and mean nothing for the call.
_OF_THE_PAGE = ("pattern", "discovery", "steps", "columns", "fields", "witness")


@dataclass(frozen=True)
class Promotion:
    """An entry for the same source and contract, which reads the API. Nothing of it is saved."""

    name: str
    entry_text: str
    contract_text: str
    api: dict[str, Any]
    comparison: dict[str, Any]
    questions: list[Question]
    notes: list[str]
    rows: pl.DataFrame
    pages: list[ApiPage]


def find_api(
    workspace: Workspace, place: str | Path, name: str, *, examples: Mapping[str, str] = {}, public_only: bool = False
) -> Discovery:
    """An address is loaded in Chromium, and a path is a HAR file. `name` names the secrets' variables."""
    return _look(workspace, place, {}, name, examples, public_only=public_only)


def page_calls(workspace: Workspace, place: str | Path, *, public_only: bool = False) -> Discovery:
    """The page and its calls. Nothing is sent but the page's own requests."""
    return _look(workspace, place, {}, None, {}, public_only=public_only)


def promote(workspace: Workspace, name: str, *, public_only: bool = False) -> Promotion:
    """Collects the source both ways, in runs that are thrown away, and compares the rows."""
    from catalog_crawler.checking.comparison import compare_frames

    version = workspace.approved(name)
    source, written = version.source, version.source.definition["entry"]
    address = _require_promotable(source)
    own = {key: written[key] for key in ("transport", "auth", "politeness", "timezone", "owner") if key in written}
    found = _look(workspace, address, own, name, {}, public_only=public_only)
    if found.sketch is None or found.api is None:
        raise NothingToDraft(" ".join([*found.notes, f"{name} stays as it is."]))
    documents = [
        Exchange("GET", "", status=200, answer_headers=page.headers, answer=page.body).document for page in found.pages
    ]
    records = [record for document in documents for record, _ in find_rows(found.api["rows"], document) or ()]
    with sampling(workspace, is_trusted=not public_only) as sampler:
        sampler.secrets |= found.secrets
        before = _rows_of(sampler, source, "The source")
        readings, doubts = readings_for(source, before.to_dicts(), records, found.api["url"])
        entry = _with_api(source, found.sketch.entry, readings)
        entry_text = rewritten(Document.parse(name, version.entry_text), entry)
        promoted = parsed(workspace, entry_text, {version.schema_ref: version.contract_text}).source
        after = _rows_of(sampler, promoted, "The API")
    comparison, questions = compare_frames(after, before, source.contract.key), [*found.sketch.questions, *doubts]
    counts = f"The API gives {len(after):,} rows and the page {len(before):,}"
    if not comparison.is_same:
        changed = [f"{field} differs in {count:,}" for field, count in comparison.fields.items() if count]
        alone = f"{comparison.extra:,} are only in the API and {comparison.missing:,} only on the page"
        text = f"{counts}: {listed([alone, *changed])}. Is the API right?"
        questions.append(Question("rows", text, is_incomplete=len(after) < len(before)))
    notes = [*found.notes, *found.sketch.notes, *[f"{counts}, with the same values."] * comparison.is_same]
    notes += ["The entry's steps were written for the page, and are left out."] * bool(source.entry.steps)
    return Promotion(
        name, entry_text, version.contract_text, found.api, comparison.summary(), questions, notes, after, found.pages
    )


def _look(
    workspace: Workspace,
    place: str | Path,
    own: dict[str, Any],
    name: str | None,
    examples: Mapping[str, str],
    *,
    public_only: bool,
) -> Discovery:
    tokens, saved = Tokens(), read_har(place) if isinstance(place, Path) else None
    for exchange in saved.exchanges if saved else ():
        tokens.note(exchange)
    if saved and name is None:
        return overview(saved, tokens)
    if saved is None:
        require_extra()
        find_browser(crawl_settings({}).get(SETTING))

    async def errand(spider: SourceSpider) -> Discovery:
        if (capture := saved) is None:
            from catalog_crawler.authoring.drafting.api.watching import watch

            capture = await watch(spider, str(place), tokens.note, goes_on=name is not None)
        if name is None:
            return overview(capture, tokens)
        return await discover(Prober(spider, capture), capture, tokens, name, examples)

    home = {"url": origin_of(saved.url if saved else str(place))}
    source = source_of({"transport": home, **own, "container": "json"}, [{"name": "text", "type": "string"}])
    settings = {"CATALOG_PUBLIC_ONLY": public_only, "CATALOG_MAX_RUN_TIME": MAX_SECONDS, "CATALOG_MAX_WAIT": 60}
    try:
        return visit(workspace, source, errand, {key: str(value) for key, value in settings.items()})
    except FetchFailed as error:
        error.args = (tokens.in_message(str(error)),)
        raise


def _require_promotable(source: Source) -> str:
    entry = source.entry
    if entry.transport.kind != "http" or entry.container.kind not in ("html", "json_ld"):
        raise InvalidRequest(f"{source.name} does not read web pages, so there is no API to find behind them.")
    parts: dict[str, object] = {
        "a flow": entry.flow,
        "detail pages": entry.discovery.detail,
        "artifacts": entry.artifacts,
    }
    parts |= {"parameters": entry.discovery.params or "{" in entry.transport.address}
    parts |= {"a list of pages": entry.discovery.kind not in ("static_path", "pages"), "a body": entry.transport.bodies}
    if extra := next((what for what, part in parts.items() if part), None):
        advice = "Propose the address of one of its pages, or a HAR file of it, as a new source, and `compare` the two."
        raise InvalidRequest(f"{source.name} has {extra}, which one call cannot take the place of. {advice}")
    return entry.transport.address


def _with_api(source: Source, api: dict[str, Any], readings: dict[str, Any]) -> dict[str, Any]:
    written, api = source.definition["entry"], dict(api)
    is_at_home = origin_of(api["transport"]["url"]) == origin_of(source.entry.transport.address)
    if is_at_home:
        kept = {key: value for key, value in written["transport"].items() if key in ("cookies", "ca", "timeout")}
        headers = api["transport"].get("headers", {}) | written["transport"].get("headers", {})
        api["transport"] = kept | api["transport"] | ({"headers": headers} if headers else {})
        if source.entry.auth.mode != "anonymous" and "auth" in api:
            raise NothingToDraft(f"The call needs a token beside the login of {source.name}. Write its entry by hand.")
    if source.entry.discovery.snapshot_on_pull:
        api["discovery"] = api.get("discovery", {"kind": "static_path"}) | {"snapshot_on_pull": True}
    entry: dict[str, Any] = {}
    for key, value in written.items():
        if key == "transport":
            entry |= api | {"fields": readings}
        elif key not in (*_OF_THE_PAGE, *api) and (key != "auth" or is_at_home):
            entry[key] = value
    return entry


def _rows_of(sampler: Sampler, source: Source, what: str) -> pl.DataFrame:
    trial = sampler.run(source)
    if trial.record.state != State.PUBLISHED:
        raise NothingToDraft(
            f"{what} gave no rows to compare, so {source.name} stays as it is. {trial.record.diagnosis}"
        )
    return preview(trial.workspace, source.name, run_id=trial.record.run_id).rows
