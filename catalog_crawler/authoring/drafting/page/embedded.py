"""The records that a page carries for machines: JSON-LD, and JSON in its scripts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.page.naming import unused
from catalog_crawler.authoring.drafting.sketch import FieldSketch, Sketch
from catalog_crawler.healing.embedded import embedded_prospects, json_prospects
from catalog_crawler.healing.prospects import Prospect
from catalog_crawler.healing.values import Values, as_number, essence
from catalog_crawler.reading.containers.json_ld import json_ld_scripts
from catalog_crawler.reading.containers.json_values import DECODER
from catalog_crawler.reading.containers.markup import Element

_ABOUT_THE_SITE = re.compile(r"Web\w+|\w*Page|\w*Organization|Breadcrumb\w+|\w+Action|ImageObject|Person|SiteNav\w+")


@dataclass
class Embedded:
    container: dict[str, Any]
    # By path: the label, and each record's value.
    columns: dict[str, tuple[str, Values]]

    @property
    def count(self) -> int:
        return max((len(values) for _, values in self.columns.values()), default=0)

    @property
    def title(self) -> str:
        kind = self.container.get("type")
        return f"JSON-LD of type {kind}" if kind else f"JSON in a script, at {self.container['rows']}"

    def paths_of(self, examples: Mapping[str, str]) -> dict[str, list[str]]:
        """Per example that is here, the paths that have it; one that bears the field's name comes first."""
        found = {}
        for name, example in examples.items():
            wanted = _plain(example)
            paths = [p for p, (_, values) in self.columns.items() if any(v and _plain(v) == wanted for v in values)]
            if named := [path for path in paths if name in name_of(path)] or paths:
                found[name] = named
        return found

    def sketch(self, paths: Mapping[str, str] | None = None) -> Sketch:
        taken: set[str] = set()
        paths = paths or {unused(name_of(label), taken): path for path, (label, _) in self.columns.items()}
        fields = [FieldSketch(n, self.columns[p][0], {"strategy": "path", "path": p}) for n, p in paths.items()]
        records = "one record" if self.count == 1 else f"{self.count:,} records"
        return Sketch({"container": self.container}, fields, notes=[f"The page has {self.title}, with {records}."])


def embedded_records(root: Element) -> list[Embedded]:
    entities: dict[str, list[dict[str, Any]]] = {}
    for script in json_ld_scripts(root):
        try:
            for kind, entity in _entities(DECODER.raw_decode(script.strip())[0]):
                entities.setdefault(kind, []).append(entity)
        except (ValueError, RecursionError):
            continue
    found = [
        _embedded({"kind": "json_ld", "type": kind}, next(json_prospects(records, {}, is_list=True)))
        for kind, records in entities.items()
    ]
    for prospect in embedded_prospects(root, is_list=True):
        if "ld+json" not in (container := next(iter(prospect.containers()))).get("script", ""):
            found.append(_embedded(container, prospect))
    return [each for each in found if len(each.columns) > 1]


def embedded_objects(root: Element) -> list[Embedded]:
    """Single objects are mostly settings, so only an example can tell that one is the page's record."""
    found = [_embedded(next(iter(p.containers())), p) for p in embedded_prospects(root, is_list=False)]
    return [each for each in found if "ld+json" not in each.container.get("script", "")]


def _plain(text: str) -> str:
    return essence(text) if as_number(essence(text)) is not None else " ".join(text.casefold().split())


def _entities(node: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The outermost objects that are about something else than the site, a list being about its items."""
    written = node.get("@type") if isinstance(node, dict) else None
    kind = re.split("[/:]", str(written[0] if isinstance(written, list) and written else written or ""))[-1]
    if kind and kind not in ("ItemList", "ListItem") and not _ABOUT_THE_SITE.fullmatch(kind):
        yield kind, node
    elif isinstance(node, list):
        for child in node:
            yield from _entities(child)
    elif isinstance(node, dict) and not kind.startswith("Breadcrumb"):
        for key in ("@graph", "mainEntity", "itemListElement", "item"):
            yield from _entities(node.get(key))


def _embedded(container: dict[str, Any], prospect: Prospect) -> Embedded:
    seen = [each for each in prospect.candidates if "@" not in each.look.label and "__" not in each.look.label]
    return Embedded(container, {next(iter(prospect.extracts_for(s)))["path"]: (s.look.label, s.values) for s in seen})
