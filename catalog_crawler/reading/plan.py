"""What a source wants from its files, and how its names are matched with a publisher's headers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from catalog_crawler.reading.table import is_hidden, located
from catalog_crawler.spec.errors import Held, listed, quoted
from catalog_crawler.spec.extract import Ai, Column, Extract, SqlExpression
from catalog_crawler.spec.field import Cleaning, ContractField
from catalog_crawler.spec.source import Source
from catalog_crawler.spec.sql import parse_sql
from catalog_crawler.spec.steps import Unpivot


@lru_cache(maxsize=4096)
def comparable(label: str) -> str:
    """A header less what varies with how the file was saved. Signs such as % and € stay: they are units."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return re.sub(r"[\s_()\[\]:\ufeff\u200b]|(?<=\w)-(?=\w)|\.(?!\d)", "", folded)


def time_columns(field: ContractField) -> dict[str, str]:
    """The columns that a timestamp is put together from, by the key that names them."""
    named = {"clock": field.clock, "hour_ending": field.hour_ending}
    if field.interval:
        named |= {"interval.number": field.interval.number, "interval.length_column": field.interval.length_column}
    return {key: name for key, name in named.items() if name is not None}


class Plan:
    def __init__(self, source: Source) -> None:
        self.source, self.container = source, source.entry.container
        readings: dict[str, Cleaning] = {field.name: field for field in source.fields} | source.entry.columns
        self.extracts: dict[str, Extract] = {}
        for name, reading in readings.items():
            place = reading.extract.text if isinstance(reading.extract, Ai) else reading.extract
            extract = place or Column(strategy="column")
            if isinstance(extract, Column) and extract.column is None and extract.match is None:
                extract = extract.model_copy(update={"column": name})
            self.extracts[name] = extract
        # These are found in the file itself; columns and SQL are looked up in the table, after the steps.
        self.located: dict[str, Extract] = {
            name: e for name, e in self.extracts.items() if not isinstance(e, Column | SqlExpression)
        }
        self.lists = {
            field.name for field in source.fields if field.data_type.item and not isinstance(field.extract, Ai)
        }
        self.lists |= {path for field in source.fields for path in _inner_lists(field, field.name)}
        self.labels, self.patterns = self._wanted()
        self._comparable = {comparable(label) for label in self.labels}

    @property
    def wants_header(self) -> bool:
        return bool(self.labels or self.patterns)

    def header_score(self, labels: Sequence[str]) -> int:
        """How many of the wanted columns a row would name if it were the header."""
        named = len(self._comparable & {comparable(label) for label in labels if 0 < len(label) < 500})
        return named + sum(any(re.search(pattern, label) for label in labels) for pattern in self.patterns)

    def column_of(self, extract: Column, columns: Sequence[str]) -> str | None:
        headers = [column for column in columns if not is_hidden(column)]
        if extract.match is not None:
            return _only(extract.match, [header for header in headers if re.search(extract.match, header)])
        assert extract.column is not None
        if extract.column in headers:
            return extract.column
        if extract.column in self.source.entry.columns and located(extract.column) in columns:
            return located(extract.column)
        wanted = comparable(extract.column)
        return _only(extract.column, [header for header in headers if comparable(header) == wanted])

    def find(self, name: str, columns: Sequence[str]) -> str | None:
        """A name in a step or in SQL: a helper column, a header, or a field, which stands for its text."""
        if located(name) in columns:
            return located(name)
        if found := self.column_of(Column.model_construct(column=name), columns):
            return found
        extract = self.extracts.get(name)
        return self.column_of(extract, columns) if isinstance(extract, Column) else None

    def _wanted(self) -> tuple[list[str], list[str]]:
        steps, columns = self.source.entry.steps, [e for e in self.extracts.values() if isinstance(e, Column)]
        expressions = [e.expression for e in self.extracts.values() if isinstance(e, SqlExpression)]
        expressions += [field.second_hour_when for field in self.source.fields if field.second_hour_when]
        names = [name for sql in expressions for name in parse_sql(sql).columns]
        names += [name for step in steps for name in step.reads]
        names += [name for field in self.source.fields for name in time_columns(field).values()]
        labels = [name for name in names if name not in self.located]
        labels += [e.column for e in columns if e.column is not None and e.column not in self.located]
        made = {name for step in steps for name in step.makes} - {name for step in steps[:1] for name in step.reads}
        patterns = [e.match for e in columns if e.match]
        patterns += [step.match for step in steps if isinstance(step, Unpivot) and step.match]
        return [label for label in dict.fromkeys(labels) if label not in made], patterns


def _inner_lists(field: ContractField, path: str) -> Iterator[str]:
    for member in field.fields:
        yield from [f"{path}.{member.name}"] if member.data_type.item else []
        yield from _inner_lists(member, f"{path}.{member.name}")


def _only(wanted: str, headers: list[str]) -> str | None:
    if len(headers) > 1:
        raise Held(f"{quoted(wanted)} fits several columns: {listed(list(map(quoted, headers)))}. Name one exactly.")
    return headers[0] if headers else None
