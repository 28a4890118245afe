"""Warns of selectors that count positions, and offers what a saved page has to anchor them on."""

import json
from collections.abc import Iterator

from catalog_crawler.authoring.frailty import Frailty, frailty
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.extract import CssSelector, TextAnchor, XPathSelector
from catalog_crawler.spec.names import MAIN
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.raw import RawFile, RawFolder
from catalog_crawler.storage.workspace import Workspace

_Selector = CssSelector | XPathSelector | TextAnchor
_FLAWS = {
    Frailty.POSITIONAL: "picks by position, so a new neighbour makes it read another value.",
    Frailty.MADE_UP: "relies on a generated name, which the site's next build may change.",
}


def frail_selectors(workspace: Workspace, draft: Draft) -> Iterator[str]:
    """A name only looks generated, so that is mentioned only where there is something better."""
    source, container = draft.source, draft.source.entry.container
    if not isinstance(container, Html):
        return
    extracts = {field.name: field.extract for field in source.fields}
    frail = {name: e for name, e in extracts.items() if isinstance(e, _Selector) and frailty(e.selector or "")}
    offers = _offers(workspace, source.name, container, frail) if frail else None
    for name, extract in frail.items():
        flaw = frailty(extract.selector or "")
        if offers and name in offers:
            advice = f"This gives the same values on the saved page: extract: {offers[name]}"
        elif flaw != Frailty.POSITIONAL:
            continue
        elif offers is None:
            advice = "Anchor it on a label or a name; once there is a run or a fixture, `check` offers how."
        else:
            advice = "The saved page has no label or name that gives the same values."
        number = [field.name for field in source.contract.fields].index(name)
        is_overridden = "extract" in source.definition["entry"].get("fields", {}).get(name, {})
        document, key = (draft.entry, name) if is_overridden else (draft.contract, number)
        yield str(document.mistake(("fields", key, "extract"), f"{extract.selector} {_FLAWS[flaw]} {advice}"))


def _offers(workspace: Workspace, name: str, container: Html, frail: dict[str, _Selector]) -> dict[str, str] | None:
    """None with no page to look at."""
    try:
        if (file := _saved_page(workspace, name)) is None:
            return None
        from catalog_crawler.authoring.drafting.page.picking import anchored_form
        from catalog_crawler.reading.body import Body
        from catalog_crawler.reading.containers.markup import parse_html

        body = Body(file.path, name, file.url, file.headers.get("content-type", ""))
        root = parse_html(body.text(container.encoding, markup=True), body)
        places = {field: anchored_form(root, container, extract) for field, extract in frail.items()}
    except (CatalogCrawlerError, OSError):
        return None
    return {field: json.dumps(place.written, ensure_ascii=False) for field, place in places.items() if place}


def _saved_page(workspace: Workspace, name: str) -> RawFile | None:
    """Of the last published run, else of the fixture."""
    run = workspace.ledger.runs.last_published(name) if workspace.has_ledger else None
    fixture = RawFolder(workspace.home / "catalog" / "fixtures" / name)
    for files in (workspace.folders(run).raw.listed() if run else [], fixture.files()):
        if file := next((file for file in files if file.is_data and MAIN in file.artifacts), None):
            file.verify()
            return file
    return None
