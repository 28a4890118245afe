"""Shows what a page has to offer, and tries a selector on it. Nothing is stored."""

import re
from pathlib import Path
from typing import Any

from catalog_crawler.authoring.drafting.page.outline import outline, try_selector
from catalog_crawler.authoring.drafting.page.survey import Survey
from catalog_crawler.reading.body import Body
from catalog_crawler.spec.errors import CatalogCrawlerError, Held, InvalidRequest
from catalog_crawler.storage.workspace import Workspace


def explore(
    workspace: Workspace,
    place: str | Path,
    *,
    selector: str | None = None,
    rows: str | None = None,
    attr: str | None = None,
    render: bool | None = None,
    public_only: bool = False,
) -> dict[str, Any]:
    """`place` is an address, a saved page or a HAR file. By default a page is rendered if its scripts fetch data."""
    from catalog_crawler.operations.promotion import is_har, page_calls, suggests_api

    if isinstance(place, Path) and not place.is_file():
        raise InvalidRequest(f"{place} is not a file. Give a saved page, or an address that starts with https://.")
    if attr and not selector:
        raise InvalidRequest("An attribute is taken from what a selector matches. Give one.")
    is_recording = isinstance(place, Path) and is_har(place)
    if render and isinstance(place, Path):
        raise InvalidRequest("Only an address can be rendered. Give that, or a HAR file for the page's calls.")
    url, markup = (str(place), "") if is_recording else _page(workspace, place, public_only)
    calls, notes, is_rendered = None, [], False
    if is_recording or render or (render is None and isinstance(place, str) and suggests_api(markup)):
        try:
            seen = page_calls(workspace, place, public_only=public_only)
            calls, markup, is_rendered = seen.calls, seen.dom or markup, seen.dom is not None
        except CatalogCrawlerError as error:
            if render or is_recording:
                raise
            notes.append(f"The page's scripts were not run, so its calls are not shown. {error}")
    try:
        survey = Survey(markup, url)
        found = outline(survey)
        tried = try_selector(survey, selector or ":scope", rows, attr) if selector or rows else None
    except Held as refusal:
        raise InvalidRequest(str(refusal)) from None
    found["notes"] += notes
    return {"url": url, "rendered": is_rendered, **found, "calls": calls, "selector": tried}


def _page(workspace: Workspace, place: str | Path, public_only: bool) -> tuple[str, str]:
    if isinstance(place, Path):
        return str(place), _markup(Body(place, place.name, str(place)))
    from catalog_crawler.operations.sampling import sampling

    with sampling(workspace, is_trusted=not public_only) as sampler:
        file = sampler.fetch(place)
        return file.final_url, _markup(Body(file.path, "", file.final_url, file.headers.get("content-type", "")))


def _markup(body: Body) -> str:
    body.refuse_if_too_large("Give a part of it.")
    try:
        text = body.text(None, markup=True)
    except Held:
        text = body.path.read_bytes().decode("cp1252", errors="replace")
    if not text.strip():
        raise InvalidRequest(f"{body} is empty. Check the address.")
    if not re.match(r"\s*<", text) or re.match(r"\s*<\?xml(?!.{0,500}<html)", text, re.DOTALL | re.IGNORECASE):
        raise InvalidRequest(f"{body} is not an HTML page. `catalog-crawler propose` recognises other files.")
    return text
