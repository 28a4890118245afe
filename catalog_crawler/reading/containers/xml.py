"""XML, RSS and Atom."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import Element, as_matches
from catalog_crawler.reading.plan import Plan, comparable
from catalog_crawler.reading.table import BATCH_ROWS, MAX_COLUMNS, POSITION, Table, located, safe_name
from catalog_crawler.spec.containers import Feed, Xml
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.extract import Column, XPathSelector
from catalog_crawler.spec.selectors import XPATH_NAMESPACES
from catalog_crawler.spec.steps import Explode

NO_MATCH = "nothing matches rows"
MAX_DEPTH = 256
_FEED_ROWS = "/rss/channel/item | /*/item | /feed/entry"
_DOCTYPE = re.compile(r"(?>(?>\s+|<\?.*?\?>|<!--.*?-->)*)<!DOCTYPE", re.DOTALL)
_TOO_DEEP = etree.XPath("/*" * (MAX_DEPTH + 1))


class XmlReader:
    def __init__(self, plan: Plan, spec: Xml | Feed) -> None:
        self._plan, self._spec = plan, spec
        self._rows = _FEED_ROWS if isinstance(spec, Feed) else spec.rows or "."
        self._selectors = {name: e for name, e in plan.located.items() if isinstance(e, XPathSelector)}
        # An element that may repeat is a list even where it occurs once.
        exploded = [step for step in plan.source.entry.steps if isinstance(step, Explode) and not step.separator]
        self._lists = plan.lists | {name for step in exploded for name in step.columns}
        columns = [plan.extracts.get(name) for name in self._lists]
        labels = [*self._lists, *(extract.column for extract in columns if isinstance(extract, Column))]
        self._list_labels = {comparable(label) for label in labels if label}
        self._wanted = {comparable(label) for label in plan.labels}
        self._mentioned = {word for e in self._selectors.values() for word in re.findall(r"[\w.:-]+", e.selector)}
        self._mentioned |= {extract.attr for extract in self._selectors.values() if extract.attr}

    def read(self, body: Body) -> Iterator[Table]:
        root = parse_xml(body.text(self._spec.encoding, markup=True), body)
        prefixes = XPATH_NAMESPACES | _declared_prefixes(root) | self._spec.namespaces
        named = set(self._spec.namespaces.values())
        _drop_namespaces([e for e in root.iter("{*}*") if not e.prefix and _namespace(e) not in named])
        rows = _Selector(self._rows, prefixes, body)(root)
        if not rows:
            # Some writers give every element a prefix.
            _drop_namespaces(list(root.iter("*")))
            rows = _Selector(self._rows, prefixes, body)(root)
        if any(isinstance(row, str) for row in rows):
            raise Held(f"rows {self._rows} selects text. Make it select elements.")
        is_feed = isinstance(self._spec, Feed) and root.tag in ("rss", "feed", "RDF")
        if not rows and not is_feed and not self._plan.source.entry.checks.allow_empty:
            raise Held(
                f"In {body}, {NO_MATCH} {self._rows}; its root is <{root.tag}> and it reads "
                f"{quoted(' '.join(_text(root).split()), most=120)}. Check the path; if that is normal for this "
                "source, set checks: {allow_empty: true}."
            )
        selectors = {name: _Selector(e.selector, prefixes, body) for name, e in self._selectors.items()}
        for start in range(0, len(rows) or 1, BATCH_ROWS):
            yield self._table(rows[start : start + BATCH_ROWS], selectors, start)

    def _table(self, rows: list[Element], selectors: dict[str, "_Selector"], offset: int) -> Table:
        members = [self._members(row) for row in rows]
        names = dict.fromkeys(name for found in members for name in found)
        if len(names) > MAX_COLUMNS:
            raise Held(f"The rows have more than {MAX_COLUMNS:,} different children, which is the limit. Check rows.")
        columns: dict[str, Any] = {safe_name(name): [found.get(name) for found in members] for name in names}
        for name, selector in selectors.items():
            attr, as_list = self._selectors[name].attr, name in self._lists
            columns[located(name)] = [_cell([_value(match, attr) for match in selector(row)], as_list) for row in rows]
        header = [safe_name(name) for name in names if name not in self._mentioned]
        return Table(columns | {POSITION: range(offset + 1, offset + len(rows) + 1)}, header)

    def _members(self, row: Element) -> dict[str, str | None]:
        values: dict[str, list[str]] = {etree.QName(key).localname: [str(text).strip()] for key, text in row.items()}
        for child in row.iterchildren("*"):
            name = f"{child.prefix}:{etree.QName(child).localname}" if child.prefix else etree.QName(child).localname
            # Atom gives a link as an attribute where RSS gives it as text.
            is_link = isinstance(self._spec, Feed) and name == "link" and child.get("href")
            if not is_link or child.get("rel", "alternate") == "alternate":
                values.setdefault(name, []).append(_value(child, "href" if is_link else None))
        own_name = etree.QName(row).localname
        if comparable(own_name) in self._wanted and next(row.iterchildren("*"), None) is None:
            values.setdefault(own_name, [_value(row, None)])
        lists = self._list_labels
        return {name: _cell(texts, len(texts) > 1 or comparable(name) in lists) for name, texts in values.items()}


class _Selector:
    def __init__(self, selector: str, prefixes: dict[str, str], body: Body) -> None:
        self._xpath, self._body = etree.XPath(selector, namespaces=prefixes, smart_strings=False), body

    def __call__(self, scope: Element) -> list[Any]:
        try:
            return as_matches(self._xpath(scope))
        except (etree.XPathError, re.error, TypeError) as error:
            advice = "A prefix that the document does not declare goes under namespaces."
            raise Held(f"{self._xpath.path} cannot be evaluated in {self._body}: {error}. {advice}") from None


def parse_xml(text: str, body: Body) -> Element:
    if _DOCTYPE.match(text) and "<!ENTITY" in text:
        raise Held(f"{body} declares XML entities, which are refused: they can read files or fill the memory.")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, huge_tree=True)
    too_deep = Held(f"{body} is nested more than {MAX_DEPTH} levels deep, which is the limit.")
    try:
        root = etree.fromstring(text.strip().encode(), parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise too_deep from None
        raise Held(f"{body} is not well-formed XML: {quoted(error.msg, most=160)}. Ask the publisher.") from None
    if _TOO_DEEP(root):
        raise too_deep
    if next(root.iter(etree.Entity), None) is not None:
        raise Held(f"{body} uses XML entities from outside, which are refused: they can read files.")
    return root


def _declared_prefixes(root: Element) -> dict[str, str]:
    return {prefix: uri for _, (prefix, uri) in etree.iterwalk(root, events=("start-ns",)) if prefix}


def _namespace(element: Element) -> str | None:
    return element.tag[1:].partition("}")[0] if element.tag.startswith("{") else None


def _drop_namespaces(elements: list[Element]) -> None:
    for element in elements:
        element.tag = element.tag.rpartition("}")[2]


def _text(element: Element) -> str:
    if len(element) == 0:
        return element.text or ""
    if element.xpath("text()[normalize-space()]"):
        return str(element.xpath("string()"))
    # Children with no text between them are values of their own: 1 and 5 are not 15.
    return " ".join(filter(None, (_text(child).strip() for child in element.iterchildren("*"))))


def _value(match: Element | str, attr: str | None) -> str:
    return (match if isinstance(match, str) else match.get(attr, "") if attr else _text(match)).strip()


def _cell(values: list[str], as_list: bool) -> str | None:
    if not values:
        return None
    return json.dumps(values, ensure_ascii=False) if as_list else values[0] or None
