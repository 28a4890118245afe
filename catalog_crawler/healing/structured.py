"""What a page says about itself to machines: JSON-LD, microdata and meta tags."""

import html
import json
from collections.abc import Iterator
from typing import Any

from catalog_crawler.reading.containers.json_ld import json_ld_scripts
from catalog_crawler.reading.containers.markup import Element

_DEEPEST = 4
_LONGEST_VALUE = 300


def structured_data(root: Element) -> dict[str, list[str]]:
    """Values by keys such as `Product.offers.price` and `meta.og:title`."""
    found: dict[str, list[str]] = {}
    for key, value in (*_json_ld(root), *_meta(root)):
        if 0 < len(text := html.unescape(str(value)).strip()) <= _LONGEST_VALUE:
            found.setdefault(key, []).append(text)
    # A key with many values belongs to a list, such as reviews, and not to the page's own record.
    return {key: values for key, values in found.items() if len(set(values)) <= 2}


def _json_ld(root: Element) -> Iterator[tuple[str, Any]]:
    for script in json_ld_scripts(root):
        try:
            document = json.loads(script, strict=False, parse_float=str)
        except (ValueError, RecursionError):
            continue
        for top in document if isinstance(document, list) else [document]:
            graph = top.get("@graph", [top]) if isinstance(top, dict) else []
            for entity in graph if isinstance(graph, list) else [graph]:
                if isinstance(entity, dict):
                    kind = entity.get("@type", "Thing")
                    yield from _leaves(str(kind[0] if isinstance(kind, list) and kind else kind), entity, 0)


def _leaves(key: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        named = value.items() if isinstance(value, dict) else (("", item) for item in value[:5])
        for name, item in named if depth < _DEEPEST else ():
            if not name.startswith("@"):
                yield from _leaves(f"{key}.{name}" if name else key, item, depth + 1)
    elif value is not None and not isinstance(value, bool):
        yield key, value


def _meta(root: Element) -> Iterator[tuple[str, str]]:
    for element in root.iter("meta"):
        name = element.get("itemprop") or element.get("property") or element.get("name")
        if name and (content := element.get("content")):
            yield f"meta.{name}", content
