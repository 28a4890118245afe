"""HTML: repeating blocks by selector, tables by header, or the page as one record."""

import re
from collections.abc import Iterator

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.grid import GridBody
from catalog_crawler.reading.containers.header import Layout, Row, find_layout
from catalog_crawler.reading.containers.html_fields import FieldSelectors
from catalog_crawler.reading.containers.html_tables import rows_of, text_rows
from catalog_crawler.reading.containers.markup import Element, base_url, parse_html, readable_text, select, select_css
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import POSITION, Table, located
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.extract import ColumnIndex


class HtmlReader:
    def __init__(self, plan: Plan, spec: Html) -> None:
        self._plan, self._spec = plan, spec
        self._fields = FieldSelectors(plan.located, plan.lists)
        by_cell = plan.wants_header or any(isinstance(e, ColumnIndex) for e in plan.located.values())
        self._by_header = bool(spec.table) or (by_cell and not self._fields.selectors)
        self._by_header_too = by_cell and bool(spec.rows)
        self._last_row: Element | None = None

    def read(self, body: Body) -> Iterator[Table]:
        root = parse_html(body.text(self._spec.encoding, markup=True), body)
        rows = self._rows(root)
        in_table = self._by_header or (self._by_header_too and all(row.tag == "tr" for row in rows))
        tables = list(self._tables(root, rows, body)) if in_table and rows else [self._blocks(rows)]
        if not any(map(len, tables)) and not any(table.header for table in tables):
            self._refuse_unless_plainly_empty(root, body)
            tables = [Table({POSITION: []})]
        elif rows and self._spec.rows:
            self._last_row = rows[-1]
        for table in tables:
            table.document, table.base_url = root, base_url(root, body.url)
            yield table

    def _rows(self, root: Element) -> list[Element]:
        if self._spec.rows is None:
            return [root]
        rows = select_css(root, self._spec.rows)
        if rows and isinstance(rows[0], str):
            raise Held(f"rows {self._spec.rows} selects text. Make it select elements.")
        return rows

    def _blocks(self, rows: list[Element]) -> Table:
        columns = self._fields.read(rows)
        # A block in which no field resolves, such as a header row, is not a record.
        kept = [index for index, values in enumerate(zip(*columns.values(), strict=True)) if any(values)]
        if len(kept) < len(rows):
            columns = {name: [values[index] for index in kept] for name, values in columns.items()}
        return Table({located(name): values for name, values in columns.items()} | {POSITION: [n + 1 for n in kept]})

    def _tables(self, root: Element, chosen: list[Element], body: Body) -> Iterator[Table]:
        wanted = set(chosen) if self._spec.rows else None
        offset = 0
        for rows, layout, rest in self._layouts(root, chosen, body):
            if wanted is not None:
                texts = [row for row in (*layout.first_rows, *rest) if rows[row.position - 1] in wanted]
                layout.first_rows, rest = [], iter(texts)
            for table in GridBody(layout, self._spec, self._plan).tables(rest):
                values = self._fields.read([rows[position - 1] for position in table.columns[POSITION]])
                table.columns |= {located(name): column for name, column in values.items()}
                table.columns[POSITION] = [offset + position for position in table.columns[POSITION]]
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
        for table in dict.fromkeys(tables):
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
        """A list that has run out looks like the page before it; a notice or a redesign does not."""
        if self._plan.source.entry.checks.allow_empty or (self._last_row is not None and self._resembles(root)):
            return
        spec = self._spec
        nothing = f"no record matches {spec.rows or spec.table}" if spec.rows or spec.table else "no field is found"
        page = root.find("body")
        raise Held(
            f"In {body}, {nothing}. The page reads {quoted('' if page is None else readable_text(page), most=120)}. "
            "Check the selectors; if an empty page is normal for this source, set checks: {allow_empty: true}."
        )

    def _resembles(self, root: Element) -> bool:
        assert self._last_row is not None
        holder, earlier = self._last_row.getparent(), self._last_row.getroottree().getroot()
        if holder is not None and holder.tag not in ("html", "body", "main"):
            same_place = (found for found in root.iter(holder.tag) if _lineage(found) == _lineage(holder))
            is_specific = holder.tag != "div" or holder.get("class") or holder.get("id")
            if is_specific and any(len(found) <= 1 for found in same_place):
                return True
        words = [set(re.findall(r"[^\W\d]+", readable_text(page))) for page in (root, earlier)]
        return len(root) > 0 and words[0] <= words[1]


def _lineage(element: Element) -> list[tuple[object, ...]]:
    return [(node.tag, node.get("id"), node.get("class")) for node in (element, *element.iterancestors())]
