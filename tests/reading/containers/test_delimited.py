import csv
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_crawler.reading.containers import delimited
from tests.checking.support import SEEDED
from tests.reading.support import found, held, invalid, read, rows
from tests.support import field

CLEAN = "port,ships\nFaro,1\nSão Roque,2\n"
ROWS = [("Faro", 1), ("São Roque", 2)]
THREE = [field("a"), field("b"), field("c")]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in (",", ";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Ships by port, 2026\n\n" + CLEAN,
        "port\n" + CLEAN,
        " PORT ,Ships:\nFaro,1\nSão Roque,2\n",
        "ships,x,port\n1,,Faro\n2,,São Roque\n",
        '"port","ships"\n"Faro" ,"1" \n "São Roque",2\n',
        "port,ships\nFaro,1,\nSão Roque,2,\n",
        "port,ships,\nFaro,1\nSão Roque,2\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(space, content):
    assert rows(space, content) == ROWS


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace(",", "::"), {"delimiter": "::"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ('# a "note\n# port,ships\nFaro,1\n# x,9\nSão Roque,2\n', {"comment": "#"}),
        ("Faro,1\nSão Roque,2\n", {"header": False, "names": ["port", "ships"]}),
        ("x,y\nFaro,1\nSão Roque,2\n", {"names": ["port", "ships"]}),
        ("port,ships\nold,9\n" + CLEAN, {"skip_rows": 2}),
        ("port,ships\nold,9\n" + CLEAN, {"header": 3}),
        ("port,ships\nold,9\n[new]\n" + CLEAN + "\nnext,9\n", {"start_after": r"^\[new", "stop_at": "^$"}),
        ("x,9\nFaro,1\nSão Roque,2\n", {"start_at": "^Faro", "header": False, "names": ["port", "ships"]}),
        (CLEAN + "Total,3\n\n", {"skip_footer": 1}),
    ],
)
def test_options_find_the_table(space, content, options):
    assert rows(space, content, container=options) == ROWS


def test_quotes_keep_delimiters_and_line_ends(space):
    assert rows(space, 'port,ships\n"a, ""b""\nc",1\n') == [('a, "b"\nc', 1)]


def test_quotes_can_be_ordinary(space):
    assert rows(space, 'port,ships\n"a,1\nb",2\n', container={"quote": None}) == [('"a', 1), ('b"', 2)]


@pytest.mark.parametrize("later", ["Sines,3", '"Sines",3'])
def test_a_stray_quote_costs_its_own_row_only(space, later):
    outcome = read(space, f'port,ships\nFaro,1\n"Lagos,2\n{later}\n')
    assert outcome.rows == [("Faro", 1), ("Sines", 3)]
    assert "quote: null" in outcome.rejects[3]


@pytest.mark.parametrize(
    ("header", "sound", "ragged"),
    [
        ("a,b,c", "1,2,3", "1,3"),
        ("a,b,c", "1,2,3", "1,2,5,3"),
        ("a,b,c", "1,2,3", "1,2,5,"),
        ("a,b,c,", "1,2,3", "1,2,5,3"),
        ("a,b,c", "1,2,3,", "1,3,"),
        ("a,b,c", "1,2,3,", "1,2,5,3"),
    ],
)
def test_a_ragged_row_is_rejected_not_shifted(space, header, sound, ragged):
    outcome = read(space, "\n".join([header, sound, ragged, sound, sound]), THREE)
    assert outcome.rows == [("1", "2", "3")] * 3
    assert list(outcome.rejects) == [3]


def test_rows_that_overflow_do_not_set_the_width(space):
    outcome = read(space, "a,b,c\n1,2,5,3\n1,2,5,3\n1,2,5,\n1,2,3\n", THREE)
    assert outcome.rows == [("1", "2", "3")]


def test_short_rows_are_padded_on_request(space):
    assert rows(space, "a,b,c\n1,2,3\n1\n", THREE, {"short_rows": "pad"}) == [("1", "2", "3"), ("1", None, None)]


def test_a_header_of_two_rows(space):
    fields = [field("port"), field("ships in", "int"), field("ships out", "int")]
    assert rows(space, "port,ships,\n,in,out\nFaro,1,2\n", fields, {"header_rows": 2}) == [("Faro", 1, 2)]


def test_values_from_around_the_table(space):
    fields = [
        found("day", "title", "date", options={"regex": r"on (\S+)"}),
        found("unit", "cell", row=2, index=1),
        found("last", "column_index", "int", index=-1),
        found("file", "file_name"),
        found("url", "url"),
        found("fixed", "constant", value="x"),
        field("port"),
    ]
    assert rows(space, "Ships on 2026-03-01\nunit,hulls\nport,ships\nFaro,1\n", fields, file_name="a.csv") == [
        ("2026-03-01", "hulls", 1, "a.csv", "http://127.0.0.1/sample", "x", "Faro")
    ]


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        (CLEAN.encode("cp1252"), {}, "encoding"),
        (CLEAN.replace("ã", "a").encode("utf-16-le"), {}, "encoding"),
        ("", {}, "allow_empty"),
        ("<html><p>Come back later</p></html>", {}, "HTML came instead"),
        (CLEAN.replace(",", "~"), {}, "delimiter"),
        (CLEAN, {"start_at": "^nothing"}, "start_at"),
        (CLEAN, {"header": 9}, "header"),
        ("port,ships,ships\nFaro,1,2\n", {}, "ships [2]"),
        ("port,ships" + ",x" * 10_001 + "\n", {}, "limit"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_names_the_cause(space, content, options, advice):
    assert advice in held(space, content, [field("port"), field("ships", "int", required=True)], options)


def test_a_header_is_not_guessed_among_words(space):
    assert "header: false" in held(space, "a,b\nc,d\n", [found("x", "column_index", index=0)])


def test_a_tab_in_single_quotes_is_explained(space):
    assert "double quotes" in invalid(space, container={"delimiter": r"\t"})


@pytest.mark.parametrize("seed", range(6))
def test_regular_stretches_read_as_they_do_row_by_row(space, monkeypatch, seed):
    chance = random.Random(seed)
    delimiter, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n"])
    cells = ["1", "x y", "", "é", 'q"q', f"d{delimiter}d", "x^", "NULL", "007", "'"]
    oddities = ["", "1", "a,b,c", "# note", " 1 ,2,3", '"1,2,3', '"l\nl",2,3', "1,2,3,4", ",,", "---,---,---"]
    text = io.StringIO(f"a{delimiter}b{delimiter}c{end}", newline="")
    text.seek(0, io.SEEK_END)
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=seed % 2)
    for number in range(1500):
        writer.writerow([chance.choice(cells), chance.choice(cells), number])
        if number % 150 == 149:
            text.write(oddities[number // 150].replace(",", delimiter) + end)
    content, container = text.getvalue() + "Source: the port" + end, {"comment": "#"}
    row_by_row = read(space, content, THREE, container | {"stop_at": "^never"})

    stretches, read_regular = [], delimited._read_regular
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(delimited, "_TAIL_CHARACTERS", 100)
    monkeypatch.setattr(delimited, "_read_regular", lambda *a: stretches.append(read_regular(*a)) or stretches[-1])
    assert read(space, content, THREE, container) == row_by_row
    assert sum(len(stretch) for stretch in stretches if stretch is not None) > 500
    assert len(row_by_row.rows) == 1502


def test_a_large_file_keeps_every_row_and_its_position(space):
    lines = [f"p{number},{number}" for number in range(30_000)]
    assert rows(space, "\n".join(["port,ships", *lines])) == [(f"p{number}", number) for number in range(30_000)]
    lines[20_000] = "p,many"
    assert list(read(space, "\n".join(["port,ships", *lines])).rejects) == [20_002]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "odd", ["1", "1,2,3", "1,2,", "1|1,2,3", "", " 1,2", "1 ,2", "1,2 ", "\r,2", "1\r1,2", "1,2\r\r", "1,\t2"]
)
def test_one_odd_line_keeps_a_block_without_quotes_from_being_read_whole(odd, end):
    assert delimited._read_regular(f"a b,c{end}1,2{end}", ",", 2).rows() == [("a b", "c"), ("1", "2")]
    assert delimited._read_regular(f"a b,c|{odd}|1,2|".replace("|", end), ",", 2) is None


@SEEDED
@given(
    st.lists(st.lists(st.text("ab1 \r,", max_size=3) | st.just("a b"), min_size=2, max_size=2), min_size=1, max_size=3),
    st.sampled_from(",;\t|^-]"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_block_that_is_read_whole_has_the_cells_that_the_csv_module_finds(lines, delimiter, end):
    block = "".join(",".join(line).replace(",", delimiter) + end for line in lines)
    if (cells := delimited._read_regular(block, delimiter, 2)) is not None:
        records = csv.reader(io.StringIO(block, newline=""), delimiter=delimiter)
        assert cells.rows() == [tuple(cell.strip() or None for cell in record) for record in records]
