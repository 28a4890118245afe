"""Every way to select a spot within its row, the best anchored first."""

import re
from collections.abc import Iterator
from itertools import islice

from catalog_crawler.authoring.drafting.page.spots import Spot
from catalog_crawler.authoring.drafting.page.tables import header_over
from catalog_crawler.authoring.frailty import frailty, is_about_looks, is_made_up
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import LABEL_ATTRIBUTES, is_label, leaf_texts, path_to, within
from catalog_crawler.reading.containers.html_fields import Selector
from catalog_crawler.reading.containers.html_labels import HEADINGS
from catalog_crawler.reading.containers.markup import Element, readable_text
from catalog_crawler.spec.extract import CssSelector, TextAnchor, XPathSelector

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_DECLARING = ("itemprop", "property", "data-field", "data-testid", "data-test", "data-qa", "headers", "name")
_FARTHEST = 5


def options_for(page: Page, row: Element, spot: Spot) -> list[Selector]:
    found = _for_bare_text(page, row, spot) if spot.piece else _for_element(page, row, spot)
    distinct = {(option.strategy, getattr(option, "label", ""), option.selector): option for option in found}
    return sorted(distinct.values(), key=lambda option: frailty(option.selector or ""))


def tag_of(node: Element) -> str:
    return str(node.tag) if _NAME.fullmatch(str(node.tag)) else "*"


def names_of(node: Element) -> list[str]:
    """Selectors for what its markup calls it. A class comes before its variants, such as `price--sale`."""
    classes = [name for name in node.get("class", "").split() if _NAME.fullmatch(name) and not is_about_looks(name)]
    variants = {name for name in classes for other in classes if name.startswith((f"{other}--", f"{other}-"))}
    named = [
        f".{name}" for name in sorted(classes, key=lambda name: (is_made_up(name), name in variants, -len(name)))[:5]
    ]
    # Of `Card_price__x7Kq2`, the start outlives a build.
    stems = [re.fullmatch(r"(\w+_[A-Za-z]+__)[\w-]+", name) for name in classes if is_made_up(name)]
    named += [f'[class*="{stem[1]}"]' for stem in stems if stem]
    if _NAME.fullmatch(own := node.get("id", "")):
        stem = re.fullmatch(r"(\D{4,}?)[-_]?\d+", own)
        named.append(f"[id^={stem[1]}]" if stem and not is_made_up(stem[1]) else f"#{own}")
    roles = [f"[{name}={value}]" for name in ("role", "rel") if _NAME.fullmatch(value := node.get(name, ""))]
    return [*_declared(node), *named, *roles]


def _declared(node: Element) -> list[str]:
    values = [(name, node.get(name, "")) for name in _DECLARING]
    return [
        f"[{name}={value}]" if _NAME.fullmatch(value) else f'[{name}="{value}"]'
        for name, value in values
        if re.fullmatch(r"[\w :.-]+", value) and not is_made_up(value)
    ]


def _for_element(page: Page, row: Element, spot: Spot) -> Iterator[Selector]:
    node, attr = spot.node, spot.attr
    layers = [node] if attr else _layers(node, row)
    own, tag = [name for layer in layers for name in names_of(layer)], tag_of(node)
    own += [f"{tag}{name}" for name in names_of(node)]
    plain = [*dict.fromkeys(map(tag_of, layers)), *([f"{tag}[{attr}]"] if attr and _NAME.fullmatch(attr) else [])]
    if attr == "href" and (kind := re.search(r"^(mailto:|tel:)|(\.[a-z]{3,4})$", spot.text)):
        plain.append(f'a[href^="{kind[1]}"]' if kind[1] else f'a[href$="{kind[2]}"]')

    def by_css(*selectors: str) -> Iterator[Selector]:
        return (CssSelector.model_construct(strategy="css", selector=selector, attr=attr) for selector in selectors)

    def by_label(label: str) -> Iterator[Selector]:
        inners = (None, *own, *plain, *([f"{tag}:nth-of-type({_number(node)})"]))
        return (
            TextAnchor.model_construct(strategy="text_anchor", label=label, selector=inner, attr=attr)
            for inner in inners
        )

    if node is row:
        yield from by_css(":scope")
        return
    before = page.labels_at(node, row)[1]
    if header := header_over(page, row, node):
        yield from by_label(header)
    if row is page.root and any(layer.tag == "h1" for layer in layers):
        yield from by_css("h1")
    yield from by_css(*(name for layer in layers for name in _declared(layer) if "itemprop" in name))
    if before.text and before.firmness:
        yield from by_label(before.text)
    labelled = [
        XPathSelector.model_construct(strategy="xpath", selector=path, attr=attr)
        for path in _label_paths(page, row, spot)
    ]
    is_named = bool(before.text and before.firmness)
    yield from labelled if is_named and not own else ()
    yield from by_css(*own)
    yield from by_css(*(name for name in plain if name in (*HEADINGS, "time", "address") and row is not page.root))
    outers = [name for outer in islice(within(node, row), 1, _FARTHEST) for name in names_of(outer)[:3]]
    yield from by_css(*(f"{outer} {inner}" for outer in outers for inner in own[:4]))
    yield from labelled
    if before.text and not before.firmness and not re.search(r"\d", before.text):
        yield from by_label(before.text)
    yield from by_css(*(f"{outer} {inner}" for outer in outers for inner in plain if inner not in ("td", "th")))
    if tag not in ("td", "th") and (row is not page.root or tag in (*HEADINGS, "time")):
        yield from by_css(*plain, *(f"{tag_of(outer)} {tag}" for outer in islice(within(node, row), 1, 3)))
    yield from by_css(*_by_position(node, row))


def _for_bare_text(page: Page, row: Element, spot: Spot) -> Iterator[Selector]:
    if spot.label:
        yield TextAnchor.model_construct(strategy="text_anchor", label=spot.label)
        return
    for option in _for_element(page, row, Spot(spot.node, "")) if spot.piece == 1 else ():
        if not isinstance(option, XPathSelector):
            yield option.model_copy(update={"selector": f"{option.selector or ':scope'}::text"})
    places = [f'.//*[contains(@class, "{name[1:]}")]' for name in names_of(spot.node) if name[0] == "."]
    for place in (*places, path_to(spot.node, row)):
        if re.fullmatch(r"[^:]+", place):
            yield XPathSelector.model_construct(
                strategy="xpath", selector=f"{place}/text()[normalize-space()][{spot.piece}]"
            )


def _layers(node: Element, row: Element) -> list[Element]:
    """The node, and the wrappers in and around it that add no text."""
    text = readable_text(node)
    around = [*islice(within(node, row), 1, 4), *islice(node.iterdescendants("*"), 4)]
    return [node, *(other for other in around if len(other) < 8 and text and readable_text(other) == text)]


def _label_paths(page: Page, row: Element, spot: Spot) -> Iterator[str]:
    """Labels that a text anchor does not see: in an attribute, after the value, or within the same text."""
    node, label = spot.node, page.labels_at(spot.node, row)[1].text
    if label and '"' not in label:
        yield from (f'.//*[@{name}="{label}"]' for name in (*LABEL_ATTRIBUTES, "title") if node.get(name) == label)
        yield f'.//*[@alt="{label}"]/following-sibling::*[1]'
        yield f'.//*[normalize-space()="{label}"]/preceding-sibling::*[1]'
    for outer in islice(within(node, row), 3):
        start = re.match(r'[^\d:"\xa0]*:?', next(leaf_texts(outer), ""))
        lead = start[0].strip() if start else ""
        is_before_figure = outer is node and re.match(rf"{re.escape(lead)}\s*\d", spot.text)
        if len(lead) > 2 and is_label(lead) and (lead.endswith(":") or lead == label or is_before_figure):
            path = f'.//{tag_of(outer)}[starts-with(normalize-space(), "{lead}")]'
            inner = "" if outer is node else "/" + "/".join(reversed([tag_of(n) for n in within(node, outer)]))
            yield from (path + inner, f"{path}[not({tag_of(outer)})]{inner}")


def _by_position(node: Element, row: Element) -> Iterator[str]:
    """From the nearest element that has a name, and last from the row."""
    steps: list[str] = []
    for part in within(node, row):
        yield from (" > ".join([name, *steps]) for name in names_of(part)[:2] if steps)
        parent = part.getparent()
        is_alone = parent is not None and len(list(parent.iterchildren(part.tag))) == 1
        place = sum(1 for _ in part.itersiblings("*", preceding=True)) + 1
        steps.insert(0, tag_of(part) if is_alone and steps else f"{tag_of(part)}:nth-child({place})")
    yield " > ".join([":scope", *steps])


def _number(node: Element) -> int:
    return sum(1 for _ in node.itersiblings(node.tag, preceding=True)) + 1
