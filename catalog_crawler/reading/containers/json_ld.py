"""The JSON-LD objects of a page, by their type."""

import json
import re
from collections.abc import Iterator
from typing import Any

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.json_records import Keys, Record, RecordTables, find_rows
from catalog_crawler.reading.containers.json_values import EXACT, refuse_deep_nesting, refusing_bad_json
from catalog_crawler.reading.containers.markup import Element, base_url, parse_html, select
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import JsonLd
from catalog_crawler.spec.errors import Held

# Old templates hide a script's text from XML parsers and old browsers.
_WRAPPING = re.compile(r"\A\s*+(?://|/\*)?\s*(?:<!\[CDATA\[|<!--)(?:\s*\*/)?|(?://\s*|/\*\s*)?(?:\]\]>|-->)[\s*/]*\Z")


def json_ld_scripts(root: Element) -> list[str]:
    return select(root, "//script[contains(translate(@type, 'LDJSON', 'ldjson'), 'ld+json')]/text()")


class JsonLdReader:
    def __init__(self, plan: Plan, spec: JsonLd) -> None:
        self._plan, self._spec = plan, spec
        self._tables = RecordTables(plan)

    def read(self, body: Body) -> Iterator[Table]:
        spec = self._spec
        root = parse_html(body.text(spec.encoding, markup=True), body)
        records: list[Record] = []
        # A broken script about something else is no reason to hold the run.
        for script in (script for script in json_ld_scripts(root) if spec.type in script):
            with refusing_bad_json(f"The JSON-LD of {body}", "Read the page with the html container instead."):
                document = json.loads(_WRAPPING.sub("", script), strict=False, **EXACT)
                refuse_deep_nesting(document)
            for found, keys in self._of_type(document, ()):
                for value, below in find_rows(spec.rows, found) or ():
                    records.append(Record(value, (*keys, *below), document, len(records) + 1))
        if not records and not self._plan.source.entry.checks.allow_empty:
            raise Held(f"{body} has no JSON-LD records of type {spec.type}. Check type and rows in the container.")
        for table in self._tables.of(records):
            table.header = [name for name in table.header if not name.startswith("@")]
            table.document, table.base_url = root, base_url(root, body.url)
            yield table

    def _of_type(self, node: Any, keys: Keys) -> Iterator[tuple[Any, Keys]]:
        if isinstance(node, dict):
            types = node.get("@type")
            names = {re.split("[/:]", str(name))[-1] for name in (types if isinstance(types, list) else [types])}
            if self._spec.type in names:
                yield node, keys
                return
        if isinstance(node, dict | list):
            for key, child in node.items() if isinstance(node, dict) else enumerate(node):
                yield from self._of_type(child, (*keys, key))
