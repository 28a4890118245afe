import gzip
import io
import json
import zipfile

import polars as pl
import pytest

from catalog_crawler.authoring.drafting.drafter import draft_sample, draft_sketch
from catalog_crawler.authoring.drafting.sketch import FieldSketch, NothingToDraft, Sketch
from catalog_crawler.authoring.drafting.trial import read_sample, sample_file
from catalog_crawler.engine.rendering import plain_rows

CSV = "berth,depth\nA1,12.5\nA2,9.7\nB1,11.1\n"
ROWS = [{"berth": "A1", "depth": "12.5"}, {"berth": "A2", "depth": "9.7"}, {"berth": "B1", "depth": "11.1"}]
RECORDS = [{"berth": row["berth"], "depth": float(row["depth"])} for row in ROWS]
XML = "".join(f'<q berth="{row["berth"]}"><depth>{row["depth"]}</depth></q>' for row in ROWS)


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="sample"):
        text = json.dumps(content) if isinstance(content, dict | list) else content
        return sample_file(tmp_path, text.encode() if isinstance(text, str) else text, name, "https://port.example/x")

    return write


@pytest.fixture
def draft(file_of):
    return lambda content, name="sample", **examples: draft_sample(file_of(content, name), "port", examples)


def rows(made):
    return list(plain_rows(made.rows))


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def workbook():
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["About", "this file"])
    book.active.append(["Author", "Port"])
    sheet = book.create_sheet("Depths")
    for row in (["Berth depths"], [], ["Berth", "Depth"], *(list(record.values()) for record in RECORDS)):
        sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet():
    pl.DataFrame(RECORDS).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def pdf(*, is_prose=False):
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

    table = Table([line.split(",") for line in CSV.split()], style=[("GRID", (0, 0), (-1, -1), 1, "black")])
    prose = Paragraph(
        "The port dredges its berths every spring, and then surveys them. " * 9, getSampleStyleSheet()["Normal"]
    )
    SimpleDocTemplate(buffer := io.BytesIO()).build([prose if is_prose else table])
    return buffer.getvalue()


SAME_TABLE = {
    "semicolons": CSV.replace(",", ";").replace(".", ","),
    "utf-16 with tabs": CSV.replace(",", "\t").encode("utf-16"),
    "title and note": f"Port of Sines,\n\n{CSV}\nSource: the port\n",
    "commented header": "# Depths, in metres\n# " + CSV,
    "empty row": CSV.replace("depth\n", "depth\n,\n", 1),
    "second table": f"{CSV}\ntide,height\nhigh,3.1\nlow,0.4\n",
    "fixed width": "berth   depth\n-----   -----\nA1       12.5\nA2        9.7\nB1       11.1\n",
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "zip": zipped(
        {
            "README.txt": "All about the depths, at length. " * 9,
            "a-1.csv": CSV[:-8],
            "a-2.csv": "berth,depth\nB1,11.1\n",
        }
    ),
    "json": {"meta": {"tags": ["a", "b"]}, "result": {"items": RECORDS}},
    "json arrays": {"columns": ["berth", "depth"], "data": [list(record.values()) for record in RECORDS]},
    "json side by side": {"berth": ["A1", "A2", "B1"], "depth": [12.5, 9.7, 11.1]},
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "xml": f'<port xmlns="urn:port"><name>Sines</name><quays>{XML}</quays></port>',
    "script": f"<html><body><div id=c></div><script>var n = 1, rows = {json.dumps(RECORDS)};</script></body></html>",
    "workbook": workbook,
    "parquet": parquet,
    "pdf": pdf,
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_table_is_found_by_the_content_alone(draft, content):
    assert rows(draft(content() if callable(content) else content)) == ROWS


def test_a_prose_pdf_is_a_document(draft):
    made = draft(pdf(is_prose=True))
    assert (made.entry["container"], made.contract_text) == ("document", None)
    assert "dredges" in made.rows["text"][0]


def test_records_keep_what_their_parents_say(draft):
    series = [{"fuel": fuel, "points": [{"hour": n, "mw": 5} for n in range(30)]} for fuel in ("wind", "sun")]
    assert rows(draft({"series": series}))[-1] == {"fuel": "sun", "hour": 29, "mw": 5}
    keyed = {"2026-03-01": {"mw": 1}, "2026-03-02": {"mw": 2}}
    assert rows(draft({"days": keyed}))[1] == {"date": "2026-03-02", "mw": 2}
    days = "".join(f'<day on="2026-03-0{n}">{XML * 3}</day>' for n in (1, 2))
    assert rows(draft(f"<port>{days}</port>"))[-1] == {"on": "2026-03-02", **ROWS[-1]}


def test_a_short_list_in_each_record_stays_in_it(draft):
    made = draft([{"name": name, "tags": ["a", "b"], "port": {"code": "007"}} for name in "xyz"])
    assert rows(made)[0] == {"name": "x", "tags": ["a", "b"], "port_code": "007"}


def test_a_header_of_two_rows_and_a_missing_one(draft):
    made = draft("berth,depth,depth\n,min,max\nA1,1,2\nA2,3,4\n")
    assert rows(made)[0] == {"berth": "A1", "depth_min": 1, "depth_max": 2}
    made = draft("A1,12\nA2,9\nB1,11\n")
    assert (len(made.rows), made.questions[0].key) == (3, "container.header")


def test_a_row_of_units_belongs_to_the_header(draft):
    made = draft("berth,depth,ships\n,m,-\nA1,12.5,2\nA2,9.7,1\n")
    assert rows(made)[0] == {"berth": "A1", "depth_m": "12.5", "ships": 2}


def test_a_first_row_with_a_word_for_a_number_is_not_taken_for_the_header(draft):
    assert draft("berth,depth\nA1,closed\nA2,9\nB1,11\nB2,7\n").rows["berth"].to_list() == ["A1", "A2", "B1", "B2"]


def test_an_encoding_is_suggested_with_a_question(draft):
    made = draft("porto,cais\nSetúbal,3\nLeixões,4\n".encode("cp1252"))
    assert (made.entry["container"]["encoding"], made.rows["porto"][1]) == ("cp1252", "Leixões")
    assert "Setúbal" in made.questions[0].text


def column(draft, label, values, delimiter=","):
    made = draft(
        f"name{delimiter}{label}\n" + "".join(f'n{n}{delimiter}"{v}"\n' for n, v in enumerate(values)), "a.csv"
    )
    return made, made.contract["fields"][1]


TYPES = [
    ("count", ["1", "20"], {"type": "int", "range": [0, 10000]}, 1),
    ("Load [MW]", ["-1.50", "n/a"], {"type": "decimal(10,2)", "unit": "MW", "null_values": ["n/a"]}, "-1.50"),
    ("price", ["£1,201.50", "£3.00"], {"unit": "GBP"}, "1201.50"),
    ("share", ["12.5%", "3.0%"], {"unit": "%"}, "12.5"),
    ("area", ["007", "120"], {"type": "string"}, "007"),
    ("stationId", ["17", "18"], {"type": "string"}, "17"),
    ("house", ["12A", "14"], {"type": "string"}, "12A"),
    ("open", ["Yes", "no"], {"type": "bool"}, True),
    ("day", ["03/04/2026", "25/04/2026"], {"type": "date", "format": "%d/%m/%Y"}, "2026-04-03"),
    ("day", ["3 März 2026", "4 Mai 2026"], {"locale": "de"}, "2026-03-03"),
    ("at", ["2026-03-01T10:00:00+01:00"] * 2, {"type": "timestamp"}, "2026-03-01T09:00:00Z"),
    ("time (UTC)", ["2026-03-01 10:00"] * 2, {"tz": "UTC"}, "2026-03-01T10:00:00Z"),
    ("updated", ["1772359200"] * 2, {"format": "epoch_seconds"}, "2026-03-01T10:00:00Z"),
]


@pytest.mark.parametrize(("label", "values", "keys", "first"), TYPES, ids=[f"{t[0]} {t[1][0]}" for t in TYPES])
def test_types_follow_from_the_values(draft, label, values, keys, first):
    made, field = column(draft, label, values)
    assert (keys.items() <= field.items(), rows(made)[0][field["name"]]) == (True, first)
    assert all(question.key.startswith("container") for question in made.questions)


@pytest.mark.parametrize(
    ("values", "key"),
    [
        (["03/04/2026", "05/04/2026"], "format"),
        (["2026-03-01 10:00", "2026-03-01 11:00"], "tz"),
        (["1,201", "3,450"], "decimal_mark"),
    ],
)
def test_what_has_two_readings_stays_text_and_is_asked(draft, values, key):
    made, field = column(draft, "v", values, ";")
    assert (field["type"], made.rows["v"].to_list()) == ("string", values)
    assert [question.key for question in made.questions] == [f"fields.v.{key}"]
    assert "  # Question: " in made.contract_text


def test_other_columns_settle_a_decimal_mark(draft):
    assert rows(draft("a;b\n1,201;0,5\n3,450;0,7\n"))[0] == {"a": "1.201", "b": "0.5"}


def test_a_key_and_what_is_required(draft):
    made = draft("day,berth,note\n2026-03-01,A,x\n2026-03-01,B,\n2026-03-02,A,y\n")
    assert made.contract["key"] == ["day", "berth"]
    assert [field.get("required") for field in made.contract["fields"]] == [True, True, None]


def test_a_type_that_loses_rows_is_given_up(file_of):
    fields = [FieldSketch("berth", keys={"type": "date"}), FieldSketch("depth")]
    made = draft_sketch(
        Sketch({"transport": {"url": "https://port.example"}, "container": "csv"}, fields), [file_of(CSV)], "p"
    )
    assert rows(made) == ROWS
    assert "berth" in made.notes[0]


def test_an_example_chooses_the_table_and_names_its_column(draft):
    made = draft(SAME_TABLE["second table"], metres="0.4")
    assert rows(made) == [{"tide": "high", "metres": "3.1"}, {"tide": "low", "metres": "0.4"}]
    with pytest.raises(NothingToDraft, match="the example for metres"):
        draft(CSV, metres="77")


def test_hostile_labels_and_values_stay_text(draft):
    labels = ["a: {b}\nhooks: x", "'\"#", "_run_id", "*", "A", "a", "!!python/object\u2028x"]
    made = draft([dict.fromkeys(labels, f"0{n}/04/2026\nauth: {{mode: aws}}") for n in (1, 2)])
    assert made.source.definition == {"entry": made.entry, "contract": made.contract}
    assert made.rows.shape == (2, len(labels))
    assert made.rows.null_count().sum_horizontal().item() == 0


NOTHING = {
    "binary": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "no kind that can be read"),
    "prose": ("Dear reader, welcome.\nThe port, as ever, is open.\nCome by, and see it.\n", "no table"),
    "blank": (" \n", "empty"),
    "error": ({"error": "bad key", "code": 401}, "notice"),
    "no records": ({"items": [], "total": 0}, "no records"),
    "cut json": ('[{"a": 1}, {"a"', "not valid JSON"),
    "xml error": ("<Error><Code>Denied</Code><Message>No</Message></Error>", "no records"),
    "error page": ("<html><h1>404 - Page not found</h1><ul>" + "<li><b>A</b> <i>1</i>" * 6, "error page"),
    "login by address": ("<html><h1>Welcome back</h1><form><input type=email></form></html>", "login"),
    "cut archive": (gzip.compress(CSV.encode(), mtime=0)[:-9], "damaged"),
}


@pytest.mark.parametrize(("content", "words"), NOTHING.values(), ids=NOTHING)
def test_no_draft_is_invented(draft, content, words):
    with pytest.raises(NothingToDraft, match=words):
        draft(content)


def page(*cells):
    lines = "".join(f"<tr><td>n{n}</td><td>{cell}</td></tr>" for n, cell in enumerate(cells))
    return f"<html><body><table><tr><th>name</th><th>v</th></tr>{lines}</table></body></html>"


def records(*values, name="v"):
    return [{"name": f"n{n}", name: value} for n, value in enumerate(values)]


MISREAD = {
    "euros in json": (records("1.299 €", "2.499 €", "899 €"), "1.299 €", "thousands"),
    "reais": (page("R$ 1.200", "R$ 3.500", "R$ 4.100"), "R$ 1.200", "thousands"),
    "pesos": (page("$12.990", "$3.500", "$990"), "$12.990", "thousands"),
    "padded beside whole": ("name,v\na,1.200\nb,850\nc,3.451\n", "1.200", "thousands"),
    "fuel with tabs": ("name\tv\na\t1,859\nb\t2\nc\t1,912\n", "1,859", "thousands"),
    "footnote": (page("120<sup>1</sup>", 200, 300, 400), "120^1", "Most values are numbers"),
    "century": (records("25/12/55", "13/01/62", "31/07/49"), "25/12/55", "century"),
    "year first": (records("26.03.01", "26.03.02", "26.03.03", name="date"), "26.03.01", "%y.%m.%d"),
    "summer time": (records(*["2026-07-01 10:00"] * 3, name="time GMT/BST"), "2026-07-01 10:00", "time zone"),
    "serial days": (records(46082, 46083, 46084, name="date"), "46082", "excel_serial"),
}


@pytest.mark.parametrize(("content", "first", "words"), MISREAD.values(), ids=MISREAD)
def test_what_custom_would_misread_stays_text_and_is_asked(draft, content, first, words):
    made = draft(content)
    (question,) = made.questions
    assert (made.rows.row(0)[1], words in question.text) == (first, True)


def test_a_comma_that_only_custom_explains_is_read_and_asked(draft):
    made, _ = column(draft, "v", ["1,859", "1,799"])
    assert (made.rows["v"][0], made.questions[0].key) == (1859, "fields.v.decimal_mark")
    assert not column(draft, "v", ["1,859", "799"])[0].questions


def test_a_minus_after_a_number_is_its_sign(draft):
    assert [row["v"] for row in rows(column(draft, "v", ["12.50-", "3.00"])[0])] == ["-12.50", "3.00"]


def test_tomorrows_ordinary_file_fits(draft, file_of):
    header = "item,price,rate,solar,account_balance,stock_change\n"
    made = draft(header + "a,12,1.25,0,10.00,5\nb,13,1.1,0,12.00,3\nc,20,0.87,0,1.00,4\n")
    later = read_sample(made.source, [file_of(header + "a,12.99,1.2534,140.5,-10.00,-5\n", "later")])
    assert [*rows(later)[0].values()] == ["a", "12.99", 1.2534, 140.5, "-10.00", -5]


def test_a_row_that_starts_like_a_comment_is_kept(draft):
    assert draft("# export\ncolour,n\nred,1\n#ff0000,2\nblue,3\n").rows["n"].to_list() == [1, 2, 3]


def test_other_parts_of_the_table_are_pointed_out(draft):
    made = draft(zipped({"north.csv": CSV, "south.csv": CSV}))
    assert '# Incomplete: Only "north.csv" is read' in made.entry_text
    assert "the table that you want" in draft(SAME_TABLE["second table"]).entry_text
    assert not draft(SAME_TABLE["second table"], metres="0.4").questions
    assert "a heading over" in draft(f"Imports\n{CSV}\nExports\n{CSV}").questions[0].text


def test_notes_that_are_cut_into_columns_end_the_table(draft):
    notes = "*Counts are,those of the,first day of,each month\nNOTES:,,,\n,Some ports do,not report in,the winter\n"
    made = draft("port,a,b,c\n" + "".join(f"p{n},1,2,{n}\n" for n in range(9)) + notes)
    assert made.rows["c"].to_list() == list(range(9))


FOLDERS = {
    "facts first": '<a href="/">[Up]</a><br>'
    + 'Friday, May 12, 2017 10:56 AM   307{0} <a href="{0}.zip">{0}.zip</a><br>',
    "facts last": '<a href="?C=N">Name</a> <a href="../">../</a>\n'
    '<a href="{0}.zip">{0}.zip</a>  12-May-2017 10:56  307{0}\n',
}


@pytest.mark.parametrize("line", FOLDERS.values(), ids=FOLDERS)
def test_a_servers_listing_of_a_folder(draft, line):
    made = draft(f"<html><body><h1>Index</h1><pre>{line.format(1)}{line.format(2)}</pre></body></html>")
    assert made.rows.select("name", "size").rows() == [("1.zip", 3071), ("2.zip", 3072)]
    assert all("10:56" in time for time in made.rows["modified"])


def test_a_charts_table_and_a_list_after_its_heading(draft):
    cells = [{"c": [{"v": value} for value in record.values()]} for record in RECORDS]
    assert rows(draft({"table": {"cols": [{"label": "Berth"}, {"label": "Depth"}], "rows": cells}})) == ROWS
    assert rows(draft([{"page": 1, "pages": 1}, RECORDS])) == ROWS


def test_an_example_that_is_nowhere_is_asked_about_in_the_contract(draft):
    assert '# Question: The example "zzz"' in draft(page(1, 2, 3), berth="n0", v="1", gone="zzz").contract_text
