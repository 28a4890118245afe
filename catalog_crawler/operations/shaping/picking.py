"""A further field, from a click on the saved page."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from catalog_crawler.authoring.drafting.drafter import draft_sketch
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.page import field_at
from catalog_crawler.authoring.drafting.sketch import Sketch
from catalog_crawler.authoring.drafting.trial import read_sample
from catalog_crawler.engine.rendering import plain_rows
from catalog_crawler.operations.proposals import Proposal
from catalog_crawler.operations.saved.inert import PICKED
from catalog_crawler.operations.saved.pages import SavedPage, markup_in, parsed_page, shown
from catalog_crawler.operations.shaping.bench import (
    ROWS_SHOWN,
    Bench,
    require_revision,
    reshaped,
    sample_for,
    save,
)
from catalog_crawler.reading.containers.html import reads_by_selectors
from catalog_crawler.reading.containers.html_fields import value_of
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Candidate:
    name: str
    type: str
    text: str
    # What it gives in the first rows.
    values: list[Any]
    # The numbers of the element around the one that was picked, and of the link that it is in.
    outer: int | None
    link: int | None


def sample_page(workspace: Workspace, bench: Bench, element: int | None = None) -> SavedPage:
    """With the fields outlined, and `element` too. Each text is a link that names its element's number."""
    plan = Plan(bench.draft.source)
    with sample_for(workspace, bench) as file:
        return shown(file, plan, plan.extracts, pickable=True, also={} if element is None else {element: PICKED})


def candidate_at(workspace: Workspace, bench: Bench, element: int, attr: str | None = None) -> Candidate:
    with sample_for(workspace, bench) as file:
        return _picked(workspace, bench, file, element, attr, None)[0]


def add_field(
    workspace: Workspace, bench: Bench, element: int, name: str, attr: str | None = None, *, by: str, revision: str
) -> Proposal:
    require_revision(bench, revision)
    with sample_for(workspace, bench) as file:
        return save(workspace, bench, _picked(workspace, bench, file, element, attr, name.strip())[1], by)


def _picked(
    workspace: Workspace, bench: Bench, file: RawFile, element: int, attr: str | None, name: str | None
) -> tuple[Candidate, Draft]:
    source = bench.draft.source
    if source.entry.container.kind != "html":
        raise InvalidRequest(f"{source.name} is not read from a page's text, so there is nothing to click on.")
    root = parsed_page(file, source)
    node = next(islice(root.iter(), element, None), None)
    if node is None or not isinstance(node.tag, str):
        raise InvalidRequest(f"element: the page has no element {element}. Pick a value on it again.")
    text, container = value_of(node, attr) or "", source.entry.container.model_dump(exclude_unset=True)
    if not container.get("rows") and reads_by_selectors(Plan(source)):
        # The page is the one record, whatever lists it has.
        container |= {"rows": "html"}
    pick = field_at(markup_in(file, source), file.final_url, root.getroottree().getpath(node), container, attr)
    wanted = unique(pick.field.name, set(source.column_names)) if name is None else name
    entry, contract = source.definition["entry"], source.definition["contract"]
    setting = {key: entry[key] for key in ("timezone",) if key in entry}
    sketch = Sketch({"transport": {"url": file.url}, "container": pick.container} | setting, [pick.field])
    alone = draft_sketch(sketch, [file], source.name)
    # One sample does not show that a field is always there.
    field = {key: value for key, value in alone.contract["fields"][0].items() if key != "required"} | {"name": wanted}
    field.setdefault("extract", pick.field.extract or {"column": pick.field.name})
    draft = reshaped(workspace, bench, entry, contract | {"fields": [*contract["fields"], field]})[0]
    before, after = (read_sample(each, [file]).rows for each in (source, draft.source))
    # Within the draft's own rows, the selector must give what it gave where it was picked, and cost no row.
    expected = set(map(str, alone.rows.to_series().drop_nulls()))
    found = set(map(str, after[wanted].drop_nulls())) if wanted in after.columns else set()
    if len(after) != len(before) or not found or found != expected:
        raise InvalidRequest(
            f"{quoted(text)} does not belong to the rows that this draft reads. Pick a value beside an outlined one."
        )
    numbers = {each: number for number, each in enumerate(root.iter())}
    link = next((each for each in (node, *node.iterancestors()) if each.tag == "a" and each.get("href")), None)
    values = [row[wanted] for row in plain_rows(after.head(ROWS_SHOWN))]
    outer = node.getparent()
    near = (None if each is None else numbers[each] for each in (outer, None if attr else link))
    return Candidate(wanted, field["type"], text, values, *near), draft
