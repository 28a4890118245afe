"""A raw file as a person may see it: that of a run, and those before and after a repair."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from html import escape
from typing import Literal

from catalog_crawler.healing.recipe import Repair, whole_basis
from catalog_crawler.operations import repairs
from catalog_crawler.operations.history import find_run
from catalog_crawler.operations.inspection import data_files, raw_file, source_of
from catalog_crawler.operations.saved.inert import inert
from catalog_crawler.operations.saved.locating import places_of
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import Element, parse_html
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.errors import Held, InvalidRequest
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.workspace import Workspace

MOST_PAGE_BYTES = 10_000_000
_MOST_TEXT = 100_000


@dataclass(frozen=True)
class SavedPage:
    url: str
    # A whole document, in which nothing runs or loads. Show it in a sandbox all the same.
    markup: str
    outlined: list[str]


def run_page(
    workspace: Workspace,
    run_id: str,
    file_name: str,
    *,
    artifact: str = MAIN,
    field: str | None = None,
    position: int | None = None,
) -> SavedPage:
    """With the fields outlined where that run read them."""
    run = find_run(workspace, run_id)
    return _as_read(workspace, run, artifact, raw_file(workspace, run.run_id, file_name), field, position)


def repair_page(
    workspace: Workspace, number: int, side: Literal["before", "after"], field: str | None = None
) -> SavedPage:
    about = repairs.describe(workspace, number)
    found, artifact = find_run(workspace, about["found_in"]), about["artifact"]
    run = found if side == "after" else workspace.ledger.runs.last_published(found.source, before=found.collected_at)
    if run is None:
        raise InvalidRequest("No run was published before this repair, so there is no earlier page.")
    files = data_files(workspace, run, artifact)
    file = next((file for file in files if about["url"] in (file.url, file.final_url)), files[0])
    file.verify()
    if side == "before":
        return _as_read(workspace, run, artifact, file, field, None)
    (stored,) = workspace.ledger.repairs.newest(number=number)
    recipe = Repair.from_stored(number, stored.state, stored.content).recipe
    plan = recipe.plan(source_of(workspace, run, artifact))
    return shown(file, plan, [name for name in plan.extracts if field in (None, name) and name not in recipe.lost])


def shown(
    file: RawFile,
    plan: Plan,
    fields: Collection[str],
    position: int | None = None,
    *,
    pickable: bool = False,
    also: Mapping[int, str] = {},
) -> SavedPage:
    """`also` are further elements to outline, by their number. A file that is no page is shown as its first lines."""
    if not is_page(file, plan.source):
        try:
            with _body(file).open_text(getattr(plan.container, "encoding", None)) as stream:
                text = stream.read(_MOST_TEXT)
        except Held:
            raise InvalidRequest("This file is not plain text, so it cannot be shown here. Download it.") from None
        return SavedPage(file.final_url, inert(parse_html(f"<pre>{escape(text)}</pre>", file.url)), [])
    root = parsed_page(file, plan.source)
    marks = places_of(root, plan, fields, position)
    outlined = list(dict.fromkeys(marks.values()))
    marks |= {node: also[number] for number, node in enumerate(root.iter()) if number in also} if also else {}
    return SavedPage(file.final_url, inert(root, marks, list(plan.extracts), pickable=pickable), outlined)


def is_page(file: RawFile, source: Source) -> bool:
    with file.path.open("rb") as opened:
        is_packed = opened.read(2) in (b"PK", b"\x1f\x8b")
    return not is_packed and (source.entry.container.kind == "html" or "html" in file.headers.get("content-type", ""))


def markup_in(file: RawFile, source: Source) -> str:
    if file.size > MOST_PAGE_BYTES:
        raise InvalidRequest(f"This page is over {MOST_PAGE_BYTES // 10**6} MB, too large to show. Download it.")
    try:
        return _body(file).text(getattr(source.entry.container, "encoding", None), markup=True)
    except Held as refusal:
        raise InvalidRequest(str(refusal)) from None


def parsed_page(file: RawFile, source: Source) -> Element:
    try:
        return parse_html(markup_in(file, source), file.url)
    except Held as refusal:
        raise InvalidRequest(str(refusal)) from None


def _body(file: RawFile) -> Body:
    return Body(file.path, file.given_name, file.final_url, file.headers.get("content-type", ""))


def _as_read(
    workspace: Workspace, run: RunRecord, artifact: str, file: RawFile, field: str | None, position: int | None
) -> SavedPage:
    source = source_of(workspace, run, artifact)
    provenance = (run.of(artifact) or run).provenance
    plan = Plan(source)
    fields = [name for name in plan.extracts if field in (None, name)]
    # Provenance names the selectors that were used, which are the entry's or those of one repair.
    used = {name: proof.get("selector") for name, proof in provenance.items() if proof["rung"] != "unproven"}
    if any(provenance[name]["rung"] not in ("declared", "corrected") for name in used):
        for stored in workspace.ledger.repairs.newest(run.source):
            recipe = Repair.from_stored(stored.id, stored.state, stored.content).recipe
            told = {
                name: " ".join(str(v) for k, v in e.items() if k != "strategy") for name, e in recipe.extracts.items()
            }
            is_used = all(used.get(name, selector) == selector for name, selector in told.items())
            if is_used and (stored.artifact, stored.basis) == (artifact, whole_basis(plan)):
                # A run may have repaired only some of its pages.
                if (page := shown(file, recipe.plan(source), fields, position)).outlined:
                    return page
                break
    return shown(file, plan, fields, position)
