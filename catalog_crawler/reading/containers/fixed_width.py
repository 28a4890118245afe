"""Text in columns of fixed width, or separated by blanks."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.delimited import Lines
from catalog_crawler.reading.containers.grid import read_grid
from catalog_crawler.reading.containers.header import Row
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import FixedWidth


class FixedWidthReader:
    def __init__(self, plan: Plan, spec: FixedWidth) -> None:
        self._plan, self._spec = plan, spec
        self._bounds = list(pairwise(accumulate(spec.widths, initial=0)))
        self._gap = re.compile(rf"\s*\t\s*|\s{{{spec.min_gap},}}")

    def read(self, body: Body) -> Iterator[Table]:
        with body.open_text(self._spec.encoding) as stream:
            rows = (self.row(position, line) for position, line in enumerate(Lines(stream, body), 1))
            yield from read_grid(rows, self._spec, self._plan, body)

    def row(self, position: int, line: str) -> Row:
        if not self._bounds:
            comment = self._spec.comment
            # The mark before a commented header is not a column.
            line = re.sub(rf"^\s*({re.escape(comment)})\s+", r"\1", line) if comment else line
            return Row(position, self._gap.split(line.strip()))
        overflows = line[self._bounds[-1][1] :].strip()
        problem = "the row is longer than the widths add up to; list the width of every column" if overflows else None
        return Row(position, [line[start:end] for start, end in self._bounds], problem)
