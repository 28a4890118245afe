"""HTML: repeating blocks by selector, tables by header, or the page as one record."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.grid import GridBody
from catalog_crawler.reading.containers.header import Layout, Row, find_layout
from catalog_crawler.reading.containers.html_fields import FieldSelectors, Selector
from catalog_crawler.reading.containers.html_labels import heading_over, under_heading
from catalog_crawler.reading.containers.html_tables import rows_of, text_rows
from catalog_crawler.reading.containers.markup import (
    Element,
    base_url,
    parse_html,
    parse_tables,
    readable_text,
    select,
    select_css,
)
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import POSITION, Table, located
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.extract import ColumnIndex, Extract


class HtmlReader:
    def __init__(self, plan: Plan, spec: Html) -> None:
        self._plan, self._spec = plan, spec
        self._fields = selectors_for(spec, plan.located, plan.lists)
        self._last_rows: list[Element] = []
        self._last_unparsed: Body | None = None

    def read(self, body: Body) -> Iterator[Table]:
        root = self.parse(body)
        rows = rows_in(root, self._spec)
        is_table = not self._spec.rows or not self._fields.selectors or all(row.tag == "tr" for row in rows)
        in_table = is_table and not reads_by_selectors(self._plan)
        tables = (
            list(self._tables(root, rows, body)) if in_table and rows else [records(self._fields.read(rows).values)]
        )
        yield from self.finish(root, rows, tables, body)

    def parse(self, body: Body) -> Element:
        parse = parse_html if self._spec.rows or self._fields.selectors else parse_tables
        return parse(body.text(self._spec.encoding, markup=True), body)

    def finish(self, root: Element, rows: list[Element], tables: list[Table], body: Body) -> Iterator[Table]:
        if not any(map(len, tables)) and not any(table.header for table in tables):
            self._refuse_unless_plainly_empty(root, body)
            tables = [Table({POSITION: []})]
        elif rows and rows[-1] is not root:
            self._last_rows, self._last_unparsed = rows, None
        for table in tables:
            table.document, table.base_url = root, base_url(root, body.url)
            yield table

    def _tables(self, root: Element, chosen: list[Element], body: Body) -> Iterator[Table]:
        wanted = set(chosen) if self._spec.rows else None
        offset = 0
        for rows, layout, rest in self._layouts(root, chosen, body):
            heading = heading_over(rows[0])
            if wanted is not None:
                texts = [row for row in (*layout.first_rows, *rest) if rows[row.position - 1] in wanted]
                layout.first_rows, rest = [], iter(texts)
            for table in GridBody(layout, self._spec, self._plan).tables(rest):
                values = self._fields.read([rows[position - 1] for position in table.columns[POSITION]]).values
                table.columns |= {located(name): column for name, column in values.items()}
                table.columns[POSITION] = [offset + position for position in table.columns[POSITION]]
                table.heading = heading
                yield table
            offset += len(rows)

    def _layouts(
        self, root: Element, chosen: list[Element], body: Body
    ) -> list[tuple[list[Element], Layout, Iterator[Row]]]:
        spec, found, refusals = self._spec, [], []
        if spec.rows:
            tables = [table for row in chosen for table in select(row, "ancestor::table[1]")]
        else:
            scopes = select_css(root, spec.table) if spec.table else [root]
            tables = [t for scope in scopes for t in ([scope] if scope.tag == "table" else scope.iter("table"))]
        for table in under_heading(list(dict.fromkeys(tables)), spec.section):
            rows = rows_of(table)
            texts = iter(text_rows(table, rows, unless_in_footer=not spec.rows))
            try:
                if layout := find_layout(texts, spec, self._plan, body):
                    found.append((rows, layout, texts))
            except Held as refusal:
                refusals.append(refusal)
        if refusals and not found:
            raise refusals[0]
        best = max((layout.score for _, layout, _ in found), default=0)
        if spec.rows or spec.table:
            return [table for table in found if table[1].score > 0 or not best]
        fitting = [table for table in found if table[1].score == best]
        if len(fitting) > 1 and (best or not self._plan.wants_header):
            raise Held(f"{len(fitting)} tables of {body} fit the fields. Choose with table: CSS in the container.")
        return fitting[:1]

    def _refuse_unless_plainly_empty(self, root: Element, body: Body) -> None:
        if self._plan.source.entry.checks.allow_empty or self.has_run_out(root):
            return
        spec = self._spec
        nothing = f"no record matches {spec.rows or spec.table}" if spec.rows or spec.table else "no field is found"
        page = root.find("body")
        raise Held(
            f"In {body}, {nothing}. The page reads {quoted('' if page is None else readable_text(page), most=120)}. "
            "Check the selectors; if an empty page is normal for this source, set checks: {allow_empty: true}."
        )

    def note_unparsed(self, body: Body) -> None:
        """A page whose rows were read elsewhere."""
        self._last_unparsed = body

    def has_run_out(self, root: Element) -> bool:
        """A list that has run out looks like the page before it; a notice or a redesign does not."""
        if self._last_unparsed:
            self._last_rows, self._last_unparsed = rows_in(self.parse(self._last_unparsed), self._spec), None
        if not self._last_rows:
            return False
        holder, earlier = self._last_rows[-1].getparent(), self._last_rows[-1].getroottree().getroot()
        if holder is not None and holder.tag not in ("html", "body", "main"):
            same_place = (found for found in root.iter(holder.tag) if _lineage(found) == _lineage(holder))
            is_specific = holder.tag != "div" or holder.get("class") or holder.get("id")
            if is_specific and any(map(_is_vacant, same_place)):
                return True
        around_the_rows = _words(earlier) - sum(map(_words, self._last_rows), Counter())
        return len(root) > 0 and _words(root) <= around_the_rows


def reads_by_selectors(plan: Plan) -> bool:
    """Whether no header has to be found."""
    spec = plan.container
    if not isinstance(spec, Html) or spec.table:
        return False
    by_cell = plan.wants_header or any(isinstance(extract, ColumnIndex) for extract in plan.located.values())
    has_selectors = any(isinstance(extract, Selector) for extract in plan.located.values())
    return not by_cell or (has_selectors and not spec.rows)


def rows_in(root: Element, spec: Html) -> list[Element]:
    if spec.rows is None:
        return [root]
    rows = select_css(root, spec.rows)
    if rows and isinstance(rows[0], str):
        raise Held(f"rows {spec.rows} selects text. Make it select elements.")
    return under_heading(rows, spec.section)


def selectors_for(spec: Html, extracts: Mapping[str, Extract | None], lists: set[str]) -> FieldSelectors:
    """Where the page is one record, the section narrows its fields rather than its rows."""
    return FieldSelectors(extracts, lists, None if spec.rows or spec.table else spec.section)


def records(columns: Mapping[str, Sequence[str | None]]) -> Table:
    """A block in which no field resolves, such as a header row, is not a record."""
    kept = [index for index, values in enumerate(zip(*columns.values(), strict=True)) if any(values)]
    cells = {located(name): v if len(kept) == len(v) else [v[n] for n in kept] for name, v in columns.items()}
    return Table({**cells, POSITION: [index + 1 for index in kept]})


def _lineage(element: Element) -> list[tuple[object, ...]]:
    return [(node.tag, node.get("id"), node.get("class")) for node in (element, *element.iterancestors())]


def _is_vacant(holder: Element) -> bool:
    """It has at most a header, or one remark such as "No results"."""
    inside = [child for child in holder.iterchildren("*") if child.find("th") is None or child.find("td") is not None]
    return len(inside) <= 1 and sum(bool(text.strip()) for child in inside for text in child.itertext()) <= 1


def _words(element: Element) -> Counter[str]:
    return Counter(re.findall(r"[^\W\d]+|9", re.sub(r"\d+", "9", readable_text(element))))
