"""Selectors for what was found: anchored on labels and names where they can be, on position only as a last resort."""

import re
from collections.abc import Iterator
from itertools import islice

from catalog_crawler.healing.evidence import Sighting
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.prospects import Written
from catalog_crawler.healing.surroundings import LABEL_ATTRIBUTES, classes_of, leaf_texts, path_to
from catalog_crawler.reading.containers.html import rows_in, selectors_for
from catalog_crawler.reading.containers.html_fields import value_of
from catalog_crawler.reading.containers.html_labels import headings_over
from catalog_crawler.reading.containers.markup import Element, is_hidden
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.extract import CssSelector, TextAnchor, XPathSelector

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_MADE_UP = re.compile(r"^\D*+\d[^a-z]*+[a-z]\D*+\d|[a-z]\d{3}|\d{3}|^(?:css|sc|jsx)-")
_MOST_EXCLUSIONS = 4


def field_extracts(page: Page, rows: list[Element], seen: Sighting) -> Iterator[Written]:
    """Those that give exactly the values that were proven; last, those that do so only by their first match."""
    ambiguous = []
    for extract in _field_options(rows, seen):
        selectors = selectors_for(Html(kind="html"), {"": extract}, set())
        if selectors.read(rows).values[""] != list(seen.values):
            continue
        written = extract.model_dump(mode="json", exclude_defaults=True)
        matched = ({value_of(match, seen.attr) for match in selectors.matches(row, extract)} for row in rows)
        if len(rows) > 1 and any(len(values - {None}) > 1 for values in matched):
            ambiguous.append(written)
        else:
            yield written
    yield from ambiguous


def row_containers(page: Page, rows: list[Element]) -> Iterator[Written]:
    """Those that match exactly the rows first; then those that match more, which will do if no field resolves there."""
    wider = []
    for section in (None, next(headings_over(rows[0]), None)):
        for selector in _row_options(page, rows):
            matched = rows_in(page.root, Html(kind="html", rows=selector, section=section))
            written = {"rows": selector, "table": None, "section": section}
            if matched == rows:
                yield written
            elif set(rows) <= set(matched):
                wider.append((len(matched), written))
    for _, written in sorted(wider, key=lambda pair: pair[0])[:3]:
        narrowed = _without_the_rest(page, rows, written)
        if rows_in(page.root, Html(kind="html", rows=narrowed["rows"], section=narrowed["section"])) == rows:
            yield narrowed
    yield from (written for _, written in sorted(wider, key=lambda pair: pair[0])[:3])


def _without_the_rest(page: Page, rows: list[Element], written: Written) -> Written:
    """Leaves out the other matches by what marks them, and never by position: they may be gone tomorrow."""
    matched = rows_in(page.root, Html(kind="html", rows=written["rows"], section=written["section"]))
    taken, classes = set(rows), {name for row in rows for name in classes_of(row)}
    marks: list[str] = []
    for other in (element for element in matched if element not in taken):
        own = [f".{name}" for name in classes_of(other) if name not in classes and _NAME.fullmatch(name)]
        if other.get("hidden") is not None:
            marks.append("[hidden]")
        elif is_hidden(other):
            marks.append(f"[style={_literal(other.get('style', ''))}]")
        elif own:
            marks.append(own[0])
        elif text := next(leaf_texts(other), ""):
            marks.append(f":contains({_literal(text)})")
    exclusions = "".join(f":not({mark})" for mark in list(dict.fromkeys(marks))[:_MOST_EXCLUSIONS])
    return written | {"rows": written["rows"] + exclusions}


def _literal(text: str) -> str:
    return '"' + re.sub(r'["\\\r\n\f]', lambda special: f"\\{ord(special[0]):x} ", text) + '"'


def _field_options(rows: list[Element], seen: Sighting) -> Iterator[CssSelector | TextAnchor | XPathSelector]:
    row, match = next((row, match) for row, match, v in zip(rows, seen.places, seen.values, strict=True) if v)
    node, attr = None if isinstance(match, str) else match, seen.attr
    own = [] if node is None else list(_selectors_of(node))
    for label in seen.labels if seen.look.firmness or node is None else ():
        for inner in (None, *own):
            yield TextAnchor(strategy="text_anchor", label=label, selector=inner, attr=attr)
    if node is None:
        return
    for label in seen.labels if not re.search(r'["\\]', "".join(seen.labels)) else ():
        # Labels that a text anchor does not see: in an attribute, on an icon, or after the value.
        for place in (
            *(f'.//*[@{name}="{label}"]' for name in (*LABEL_ATTRIBUTES, "title")),
            f'.//*[@alt="{label}"]/following-sibling::*[1]',
            f'.//*[normalize-space()="{label}"]/preceding-sibling::*[1]',
        ):
            yield XPathSelector(strategy="xpath", selector=place, attr=attr)
    selectors = [":scope"] if node is row else list(own)
    for ancestor in islice(node.iterancestors(), 4):
        selectors += [f"{outer} {inner}" for outer in _selectors_of(ancestor) for inner in own][:12]
    for selector in sorted(selectors, key=lambda text: bool(_MADE_UP.search(text))):
        yield CssSelector(strategy="css", selector=selector, attr=attr)
    if re.fullmatch(r"[\w\[\]/.-]+", path := path_to(node, row)):
        cell = path.partition("/")[0]
        for place in (path, f"{cell}//{node.tag}"):
            yield XPathSelector(strategy="xpath", selector=place, attr=attr)


def _selectors_of(node: Element) -> Iterator[str]:
    tag = node.tag if _NAME.fullmatch(str(node.tag)) else "*"
    for name in ("itemprop", "data-testid", "data-field", "rel", "role"):
        if _NAME.fullmatch(value := node.get(name, "")):
            yield f"{tag}[{name}={value}]"
    names = [f".{name}" for name in classes_of(node) if _NAME.fullmatch(name)]
    names += [f"#{node.get('id')}"] if _NAME.fullmatch(node.get("id", "")) else []
    yield from (
        f"{tag}{name}" for name in sorted(names, key=lambda name: (bool(_MADE_UP.search(name)), -len(name)))[:4]
    )
    yield str(tag)


def _row_options(page: Page, rows: list[Element]) -> Iterator[str]:
    row, ancestors = rows[0], list(islice(rows[0].iterancestors(), 6))
    own = list(_selectors_of(row))
    if row.tag == "tr":
        own += [f"tr:has(td:nth-child({min(len(r.findall('*')) for r in rows)}))"]
    if skipped := sum(1 for _ in row.itersiblings("*", preceding=True)):
        own += [f"{text}:nth-child(n+{skipped + 1})" for text in own[-2:]]
    options, chain = list(own), ""
    for ancestor in ancestors:
        options += [f"{outer} > {chain}{inner}" for outer in _selectors_of(ancestor) for inner in own]
        chain = f"{ancestor.tag if _NAME.fullmatch(str(ancestor.tag)) else '*'} > {chain}"
    # A bare tag takes in whatever the page adds later, and a made-up class changes with the next build.
    yield from sorted(options, key=lambda text: (bool(_MADE_UP.search(text)), " " not in text and text.isalpha()))
    steps = [f"*:nth-child({sum(1 for _ in a.itersiblings('*', preceding=True)) + 1})" for a in row.iterancestors()]
    yield from (" > ".join(["html", *steps[-2::-1], inner]) for inner in own)
