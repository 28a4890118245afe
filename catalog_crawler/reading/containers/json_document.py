"""JSON and JSONP, and JSON or JavaScript literals inside a page."""

import re
from collections.abc import Iterator
from typing import Any

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.json_records import Record, RecordTables, find_rows
from catalog_crawler.reading.containers.json_values import (
    DECODER,
    EXACT,
    cell_text,
    refuse_deep_nesting,
    refusing_bad_json,
)
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import Json
from catalog_crawler.spec.errors import Held, quoted

_JSONP = re.compile(r"\s*(?:/\*\*/\s*)?[\w$.]+\s*\((.*)\)\s*+;?\s*", re.DOTALL)
_ANTI_HIJACKING = re.compile(r"^\s*(?:\)\]\}',?|while\(1\);|for ?\(;;\);)")
_MOST_LITERALS = 100


class JsonReader:
    def __init__(self, plan: Plan, spec: Json) -> None:
        self._plan, self._spec = plan, spec
        self._tables = RecordTables(plan)
        self._last_document: Any = None

    def document(self, body: Body) -> Any:
        spec = self._spec
        in_page = bool(spec.script or spec.after)
        text = body.text(spec.encoding, markup=in_page)
        advice = "If it is one document per line, use jsonl; if it is in a page, set after."
        with refusing_bad_json(body, "Only literals can be read, not computed values." if in_page else advice):
            document = self._literal(text, body) if in_page else whole_document(text)
            document = _unquoted(document) if spec.rows is None else _unquoted_towards(spec.rows, document)
            refuse_deep_nesting(document)
        return document

    def read(self, body: Body) -> Iterator[Table]:
        document = self.document(body)
        rows = None if document is None else find_rows(self._spec.rows, document)
        if rows is None:
            self._refuse_unless_plainly_empty(document, body)
        else:
            self._last_document = document
        records = [Record(value, keys, document, position) for position, (value, keys) in enumerate(rows or (), 1)]
        for table in self._tables.of(records):
            table.document = document
            yield table

    def _literal(self, text: str, body: Body) -> Any:
        script, after = self._spec.script, self._spec.after
        texts = [text]
        if script:
            from catalog_crawler.reading.containers.markup import parse_html, select_css

            found = select_css(parse_html(text, body), script)
            texts = [match if isinstance(match, str) else match.text or "" for match in found]
        places = [(holder, start) for holder in texts for start in _starts(holder, after)]
        literals = [decode_literal(holder, start) for holder, start in places[:_MOST_LITERALS]]
        # A script often starts a variable empty and fills it later, or makes the same call for several charts.
        with_rows = [literal for literal in literals if literal and find_rows(self._spec.rows, literal)]
        if any(literal != with_rows[0] for literal in with_rows):
            raise Held(f"{len(with_rows)} different literals of {body} fit. Make after or script more specific.")
        if not literals:
            raise Held(f"No {{ or [ follows {after or script} in {body}. Compare after and script with the page.")
        return (with_rows or literals)[0]

    def _refuse_unless_plainly_empty(self, document: Any, body: Body) -> None:
        """Many APIs leave the list out of their last page. An error has keys or words that the page before lacked."""
        last = self._last_document
        if self._plan.source.entry.checks.allow_empty or (last is not None and _says_nothing_new(document, last)):
            return
        raise Held(
            f"{body} has nothing at rows {self._spec.rows or '$'}. It reads {quoted(cell_text(document), most=160)}. "
            "Check the path; if that is normal for this source, set checks: {allow_empty: true}."
        )


def _starts(text: str, after: str | None) -> list[int]:
    """Where literals may start: after each match of `after`, else at the first bracket."""
    if after:
        return [match.end() for match in re.finditer(rf"(?:{after})\s*(?=[\[{{])", text)]
    bracket = re.search(r"[\[{]", text)
    return [bracket.start()] if bracket else []


def decode_literal(text: str, start: int) -> Any:
    import chompjs

    try:
        literal = DECODER.raw_decode(text, start)[0]
    except ValueError:
        literal = chompjs.parse_js_object(text[start:], loader_kwargs=EXACT)
    return literal


def whole_document(text: str) -> Any:
    wrapped = _JSONP.fullmatch(text)
    return DECODER.decode(wrapped[1] if wrapped else _ANTI_HIJACKING.sub("", text)) if text.strip() else None


def _unquoted(value: Any) -> Any:
    """Web services often send their JSON as a string within JSON."""
    return DECODER.decode(value) if isinstance(value, str) and value.lstrip().startswith(("[", "{")) else value


def _unquoted_towards(rows: str, document: Any) -> Any:
    """Opens such strings along the keys that the path starts with, and leaves all others as text."""
    node = document = _unquoted(document)
    for key in re.split(r"[.\[]", rows.removeprefix("$").removeprefix(".")):
        if not isinstance(node, dict) or key not in node:
            break
        node[key] = _unquoted(node[key])
        node = node[key]
    return document


def _says_nothing_new(value: Any, last: Any) -> bool:
    if isinstance(value, dict) and isinstance(last, dict):
        return all(key in last and _says_nothing_new(item, last[key]) for key, item in value.items())
    return value == last or (not value and last is not True) or (type(value) is int and not 400 <= value <= 599)
