"""One JSON document per line, read as a stream."""

from collections.abc import Iterator

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.delimited import Lines
from catalog_crawler.reading.containers.json_records import Record, RecordTables, find_rows
from catalog_crawler.reading.containers.json_values import DECODER, refuse_deep_nesting, refusing_bad_json
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import POSITION, PROBLEM, Table
from catalog_crawler.spec.containers import JsonLines
from catalog_crawler.spec.errors import Held

_RECORDS_PER_TABLE = 20_000


class JsonLinesReader:
    def __init__(self, plan: Plan, spec: JsonLines) -> None:
        self._spec = spec
        self._tables = RecordTables(plan)

    def read(self, body: Body) -> Iterator[Table]:
        records: list[Record] = []
        problems: dict[int, str] = {}
        with body.open_text(self._spec.encoding) as stream:
            for position, line in enumerate(Lines(stream, body), 1):
                if len(records) + len(problems) >= 2 * _RECORDS_PER_TABLE:
                    # Some stay behind, so that a short last table does not seem to lack a sparse key.
                    yield from self._of(records[:_RECORDS_PER_TABLE], problems)
                    records, problems = records[_RECORDS_PER_TABLE:], {}
                try:
                    records += self._records(line, position) if line.strip() else []
                except Held as refusal:
                    problems[position] = str(refusal)
        yield from self._of(records, problems)

    def _records(self, line: str, position: int) -> list[Record]:
        with refusing_bad_json("The line", "If the file is one document, use the json container."):
            document = DECODER.decode(line)
            if len(line) > 400:
                refuse_deep_nesting(document)
        rows = find_rows(self._spec.rows, document) if self._spec.rows else [(document, ())]
        if rows is None:
            raise Held(f"The line has nothing at rows {self._spec.rows}.")
        return [Record(value, keys, document, position) for value, keys in rows]

    def _of(self, records: list[Record], problems: dict[int, str]) -> Iterator[Table]:
        yield from self._tables.of(records)
        if problems:
            yield Table({POSITION: list(problems), PROBLEM: list(problems.values())})
