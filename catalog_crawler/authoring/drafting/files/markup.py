"""A page's records: those that it shows, or those that its scripts hold."""

import re
from collections.abc import Mapping
from dataclasses import replace

from catalog_crawler.authoring.drafting.files.directory import of_directory
from catalog_crawler.authoring.drafting.files.scripts import Embedded, in_script
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.authoring.frailty import frailty
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import Element, parse_html, select

# A script's records win over the visible ones when they have so many times the figures of the whole page.
_MARGIN = 2
_FEWEST_FIGURES = 3


def of_page(body: Body, encoding: str | None, examples: Mapping[str, str]) -> list[Sketch]:
    from catalog_crawler.authoring.drafting.page import sketch_page

    markup = body.text(encoding, markup=True)
    root = parse_html(markup, body)
    if not examples and (directory := of_directory(root)):
        return [directory]
    embedded = sorted((one for script in root.iter("script") for one in _embedded(script)), key=lambda one: -one[0])
    embedded = [one for one in embedded if examples or one[0] >= _FEWEST_FIGURES]
    try:
        shown = sketch_page(markup, body.url, examples)
    except NothingToDraft:
        # The settings in a login page's scripts are not what was asked for.
        if not embedded or select(root, "//input[@type='password']"):
            raise
        return [sketch for _, sketch in embedded]
    text = " ".join(select(root, "//body//text()[not(ancestor::script or ancestor::style)]"))
    visible = len(re.findall(r"[0-9][0-9.,:/-]*", text))
    least = 0 if _is_layout(shown) else _MARGIN * max(visible, 10)
    larger = [sketch for figures, sketch in embedded if not examples and figures > least]
    note = "The page shows less than its script holds. To draft what it shows, give an example of a value."
    return [*(replace(sketch, notes=[*sketch.notes, note]) for sketch in larger), shown]


def _is_layout(shown: Sketch) -> bool:
    """Blocks with nothing but their position to go by, for themselves and for most of their texts."""
    frail = [field for field in shown.fields if frailty((field.extract or {}).get("selector", ""))]
    return bool(frailty(shown.entry["container"].get("rows", ""))) and 2 * len(frail) > len(shown.fields)


def _embedded(script: Element) -> list[Embedded]:
    code, kind, name = script.text or "", script.get("type", ""), script.get("id", "")
    if kind == "application/ld+json" or not code.strip():
        return []
    if "json" not in kind:
        return in_script(code)
    is_plain = re.fullmatch(r"[A-Za-z_][\w-]*", name)
    return in_script(code, f"script#{name}" if is_plain else 'script[type*="json"]')
