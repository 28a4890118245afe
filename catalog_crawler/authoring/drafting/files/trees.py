"""The records of an XML document: the element that repeats, with what its ancestors say about it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import etree

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.files.columns import fields_for
from catalog_crawler.authoring.drafting.files.record_fields import DAY
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.sketch import FieldSketch, NothingToDraft, Sketch
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import Element
from catalog_crawler.reading.containers.xml import parse_xml
from catalog_crawler.spec.errors import quoted

_FEEDS = {"rss": ("rss", "channel", "item"), "feed": ("feed", "entry"), "RDF": ("rdf:RDF", "item")}
_NOTICES = ("error", "errors", "fault", "exception", "exceptionreport", "serviceexceptionreport")
_MOST_RECORDS, _MOST_LEVELS, _MOST_INHERITED = 2000, 3, 12
_NESTING_PENALTY = 4

Names = tuple[str, ...]


def of_xml(body: Body, encoding: str | None) -> list[Sketch]:
    root = parse_xml(body.text(encoding, markup=True), body)
    groups: dict[Names, list[Element]] = {}
    _gather(root, (), groups)
    kind = etree.QName(root).localname
    if items := groups.get(_FEEDS.get(kind, ())):
        return [Sketch({"container": {"kind": "feed"}}, _own_fields(items, is_feed=True))]
    weights = {names: _weight(names, groups) for names in groups}
    ranked = sorted((names for names in groups if weights[names]), key=lambda names: -weights[names])
    is_notice = any(names[-1].rpartition(":")[2].lower() in _NOTICES for names in groups if len(names) < 4)
    if kind in (*_FEEDS, "svg") or not ranked or (is_notice and len(groups[ranked[0]]) == 1):
        words = quoted(" ".join(" ".join(map(str, root.itertext())).split()), 120)
        raise NothingToDraft(f"{body} is XML with no records. It reads {words}. Propose a sample that has some.")
    return [_sketch(names, groups) for names in ranked[:6]]


def _gather(element: Element, above: Names, groups: dict[Names, list[Element]]) -> None:
    names = (*above, _name(element))
    groups.setdefault(names, []).append(element)
    for child in element.iterchildren("*"):
        _gather(child, names, groups)


def _name(element: Element) -> str:
    local = etree.QName(element).localname
    return f"{element.prefix}:{local}" if element.prefix else local


def _repeats(names: Names, groups: dict[Names, list[Element]]) -> bool:
    return len(groups[names]) > len({element.getparent() for element in groups[names]})


def _weight(names: Names, groups: dict[Names, list[Element]]) -> float:
    elements = groups[names]
    cells = sum(len(dict(_values(element))) for element in elements[:50]) / len(elements[:50])
    if not _repeats(names, groups):
        # The only record of a document, or of a list that is short today.
        direct = sum("/" not in path for path, _ in _values(elements[0]))
        return direct / 10 if len(elements) == 1 and direct > 1 else 0
    outer = sum(_repeats(names[:n], groups) for n in range(2, len(names)))
    return float(len(elements) * cells / _NESTING_PENALTY**outer)


def _values(element: Element, level: int = 0, *, with_lists: bool = False) -> Iterator[tuple[str, str]]:
    """Each with its XPath from the element. Children that repeat are records of their own, or a list."""
    for key, text in element.items():
        if not str(key).startswith("{"):
            yield f"@{key!s}", str(text)
    children = list(element.iterchildren("*"))
    if not children and ((element.text or "").strip() or (level and not element.keys())):
        yield ".", (element.text or "").strip()
    counts = Counter(map(_name, children))
    for child in children if level < _MOST_LEVELS else ():
        if counts[name := _name(child)] == 1:
            for path, text in _values(child, level + 1):
                yield name if path == "." else f"{name}/{path}", text
        elif with_lists and len(child) == 0 and (child.text or "").strip():
            yield f"{name}[]", child.text or ""


def _own_fields(elements: Sequence[Element], *, is_feed: bool = False) -> list[FieldSketch]:
    found = dict.fromkeys(path for one in elements[:_MOST_RECORDS] for path, _ in _values(one, with_lists=True))
    if is_feed:
        # The container gives an Atom link as `link`, as RSS has it.
        links = {"link": None} if any(_name(child) == "link" for child in elements[0].iterchildren("*")) else {}
        found = {path: None for path in found if not path.startswith("link/") and "/@isPermaLink" not in path} | links
    paths = list(dict.fromkeys(path.removesuffix("[]") for path in found))
    fields = fields_for([_name(elements[0]) if path == "." else path.removeprefix("@") for path in paths])
    for field, path in zip(fields, paths, strict=True):
        if "/" in path or path == "." or (path.startswith("@") and path[1:] in paths) or f"@{path}" in paths:
            field.extract = _xpath(path)
        if f"{path}[]" in found:
            field.keys["type"] = "list<string>"
    return fields


def _sketch(names: Names, groups: dict[Names, list[Element]]) -> Sketch:
    elements = groups[names]
    own, inherited = _own_fields(elements), []
    taken = {field.name for field in own}
    has_day = any(DAY.match(text) for _, text in _values(elements[0]))
    is_within_repeats = [any(_repeats(names[:k], groups) for k in range(2, n + 1)) for n in range(len(names))]
    for length in range(len(names) - 1, 0, -1):
        values = {path: text for one in groups[names[:length]][:200] for path, text in _values(one) if text}
        values = {path: text for path, text in values.items() if path.partition("/")[0] != names[length]}
        if not is_within_repeats[length]:
            values = {path: text for path, text in values.items() if not has_day and DAY.match(text)}
        has_day |= any(map(DAY.match, values.values()))
        for path in reversed(list(values)[:_MOST_INHERITED]):
            name = unique(
                name_of(path) if name_of(path) not in taken else name_of(f"{names[length - 1]} {path}"), taken
            )
            inherited.append(FieldSketch(name, path, _xpath("../" * (len(names) - length) + path)))
    tails = (names[-n:] for n in range(1, len(names)))
    tail = next((one for one in tails if sum(other[-len(one) :] == one for other in groups) == 1), None)
    rows = "//" + "/".join(tail) if tail else "/" + "/".join(names)
    return Sketch({"container": {"kind": "xml", "rows": rows}}, [*reversed(inherited), *own])


def _xpath(path: str) -> dict[str, Any]:
    return {"strategy": "xpath", "selector": path}
