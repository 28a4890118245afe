"""What is written can be read back, and our readings agree with those of other implementations."""

import base64
import csv
import io
import json
import quopri
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.header import Header
from pathlib import Path
from xml.sax.saxutils import escape

import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from catalog_crawler.authoring.drafting.trial import read_sample, source_of
from catalog_crawler.crawling.discovery.link_header import after_header
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.crawling.transports.ftp_listing import read_list, read_mlsd
from catalog_crawler.crawling.transports.mailbox_parts import decoded, words_of
from catalog_crawler.reading.containers import delimited
from catalog_crawler.reading.loose import read_table
from catalog_crawler.spec.base import parse_duration
from catalog_crawler.spec.cron import parse_cron
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.flow.templates import fill, literal
from catalog_crawler.spec.selectors import compile_json_path
from catalog_crawler.spec.sql import parse_sql
from catalog_crawler.storage.raw import RawFile
from tests.fuzzing.samples import URL
from tests.fuzzing.support import FUZZED
from tests.support import field


def texts(signs, **sizes):
    return st.lists(st.sampled_from([*"ab1é ", *signs]), **{"max_size": 6} | sizes).map("".join)


CELLS = texts([*",;|\t\"'\n<&\\.😀", "\r\n"])
TABLES = st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8)
FIELDS = [field("n", "int"), field("port"), field("note")]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file"


def published(path, text, container, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    result = read_sample(source_of({"container": container}, FIELDS), [RawFile.local(path, URL)])
    assert not result.objections and not sum(map(len, result.rejects))
    return result.rows.rows()


def numbered(table):
    return [(n, *(cell.strip() or None for cell in row)) for n, row in enumerate(table)]


@FUZZED
@given(
    TABLES,
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Ships in port\n\n"]),
)
def test_a_csv_file_reads_as_it_was_written(path, table, delimiter, ending, quoting, encoding, title):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([("n", "port", "note"), *((n, *row) for n, row in enumerate(table))])
    assert published(path, title + text.getvalue(), "csv", encoding) == numbered(table)


@FUZZED
@given(
    st.lists(texts([*',,,""\r\t\x0b\xa0\ufeff#', "x,y", '"a,b"']), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_long_stretches_of_csv_read_as_they_do_row_by_row(path, odd_lines, ending):
    regular = ["a,b"] * 600
    path.write_bytes(ending.join(["port,note", *regular, *odd_lines, *regular[:20], ""]).encode())
    readings = []
    for most_columns in (300, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "_TAIL_CHARACTERS", 20)
            patch.setattr(delimited, "_MOST_FAST_COLUMNS", most_columns)
            table = read_table(path, ["port", "note"])
        readings.append((table.cells.rows(), table.positions, table.problems))
    assert readings[0] == readings[1]


@FUZZED
@given(TABLES, st.sampled_from(["json", "jsonl", "xml"]))
def test_records_read_as_they_were_written(path, table, kind):
    records = [{"n": n, "port": port, "note": note} for n, (port, note) in enumerate(table)]
    elements = ("".join(f"<{k}>{escape(str(v), {chr(13): '&#13;'})}</{k}>" for k, v in one.items()) for one in records)
    text, container = {
        "json": (json.dumps(records), "json"),
        "jsonl": ("\n".join(map(json.dumps, records)), "jsonl"),
        "xml": (f"<all><r>{'</r><r>'.join(elements)}</r></all>", {"kind": "xml", "rows": "r"}),
    }[kind]
    assert published(path, text, container) == numbered(table)


ARITHMETIC = st.recursive(
    st.sampled_from(["a", '"b c"', "2", "7"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{} + {}", "{} - {}", "{} * {}", "({} + {})", "- ({}) + {}", "ABS({} - {})", "COALESCE({}, {})"]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


@FUZZED
@given(ARITHMETIC, st.integers(-9, 9), st.integers(-9, 9))
def test_sql_computes_what_sqlite_does(sql, a, b):
    rendered = parse_sql(sql).render(lambda name, as_number: name)
    with closing(sqlite3.connect(":memory:")) as database:
        (expected,) = database.execute(f'SELECT {sql} FROM (SELECT ? AS a, ? AS "b c")', (a, b)).fetchone()
    assert pl.DataFrame({"a": [a], "b c": [b]}).select(pl.sql_expr(rendered)).item() == expected


@st.composite
def cron_fields(draw, low, high):
    """As it is written, and the values that it means."""
    first, last, step = draw(st.tuples(st.integers(low, high), st.integers(low, high), st.integers(1, 7)))
    span = [*range(first, last + 1)] if first <= last else [*range(first, high + 1), *range(low, last + 1)]
    every = range(low, high + 1)
    forms = {
        "*": every,
        f"*/{step}": every[::step],
        f"{first},{last}": (first, last),
        f"{first}-{last}/{step}": span[::step],
    }
    return draw(st.sampled_from(list(forms.items())))


@FUZZED
@given(cron_fields(0, 59), cron_fields(0, 23), cron_fields(0, 6), st.booleans(), st.integers(0, 2 * 10**9))
def test_cron_finds_the_minute_that_counting_finds(minutes, hours, weekdays, as_eventbridge, moment):
    text = f"{minutes[0]} {hours[0]} * * {weekdays[0]}"
    if as_eventbridge:
        text = f"{minutes[0]} {hours[0]} ? * {','.join(str(day + 1) for day in weekdays[1])} *"
    slot = datetime.fromtimestamp(moment // 60 * 60 + 60, UTC)
    while not (slot.minute in minutes[1] and slot.hour in hours[1] and slot.isoweekday() % 7 in weekdays[1]):
        slot += timedelta(minutes=1)
    assert parse_cron(text).after(moment, UTC) == slot.timestamp()


@FUZZED
@given(st.tuples(*[st.integers(0, 9999)] * 4))
def test_a_duration_is_the_sum_of_its_parts(parts):
    alone = (parse_duration(f"{count}{unit}") for count, unit in zip(parts, "dhms", strict=True))
    expected = timedelta(days=parts[0], hours=parts[1], minutes=parts[2], seconds=parts[3])
    assert parse_duration("P{}DT{}H{}M{}S".format(*parts)) == sum(alone, timedelta()) == expected


@FUZZED
@given(st.lists(texts("@-'\"\\:/😀\t\xa0?(", min_size=1), min_size=1, max_size=3))
def test_dotted_keys_find_their_value(keys):
    document = 7
    for key in reversed(keys):
        document = {key: document}
    assert compile_json_path(".".join(keys))[1].findall(document) == [7]


@FUZZED
@given(
    st.recursive(
        CELLS | st.integers() | st.booleans() | st.none(),
        lambda v: st.lists(v) | st.dictionaries(CELLS, v),
        max_leaves=8,
    )
)
def test_json_is_yaml(data):
    assert Document.parse("", json.dumps({"a": data}, ensure_ascii=False)).data == {"a": data}


@FUZZED
@given(texts("{{}}:.", max_size=10))
def test_a_literal_has_no_placeholder(text):
    assert fill(literal(text), lambda slot: "filled") == text


@FUZZED
@given(texts([*";=-.<>", "Feb 11 2020 ", "12 ", " -> "], min_size=1), st.integers(0, 10**12))
def test_a_listing_gives_the_name_and_the_size(name, size):
    assume(name == name.strip())
    lines = [
        (read_mlsd, f"type=file;size={size}; {name}"),
        (read_list, f"-rw-r--r--   1 1001  users {size:8} Feb  1 08:15 {name}"),
        (read_list, f"03-14-25  09:05AM {size:14} {name}"),
    ]
    assert [(node.name, node.size) for read, line in lines for node in read(f"{line}\r\n")] == [(name, size)] * 3


@FUZZED
@given(texts(",;=", min_size=1), texts([*",;<>", '\\"', "rel=next"]), st.permutations(range(3)), st.booleans())
def test_the_next_link_is_found_among_others(query, title, order, is_quoted):
    target, relation = f"{URL}?q={query}.", '"last next"' if is_quoted else "next"
    links = [f'<{target}>; title="{title}"; rel={relation}', f'</a>; title="{title}"; rel="prev"', "</b>;rel=first"]
    file = RawFile(Path("unread"), URL, URL, headers={"link": ", ".join(links[n] for n in order)})
    assert after_header(file, Ask(URL)).url == target


@FUZZED
@given(st.binary(max_size=200), st.integers(1, 90))
def test_an_attachment_is_the_same_however_it_is_split(content, step):
    text = content.replace(b"\r", b"")
    for plain, sent, encoding in (
        (content, base64.encodebytes(content), "base64"),
        (text, quopri.encodestring(text), "quoted-printable"),
    ):
        assert b"".join(decoded([sent[at : at + step] for at in range(0, len(sent), step)], encoding)) == plain


@FUZZED
@given(texts("=?_😀(", max_size=90))
def test_a_subject_reads_as_it_was_written(subject):
    assert words_of(Header(subject, "utf-8").encode()) == subject.strip()
