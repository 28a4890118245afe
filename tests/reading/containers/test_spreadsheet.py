import io
import random
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

from tests.reading.support import held, read, rows, zipped
from tests.support import field

TABLE = [["Harbour report"], [], ["Port", "Ships"], ["Faro", 1], ["Sines", 2]]
ROWS = [("Faro", 1), ("Sines", 2)]


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def book(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, lines in sheets.items():
        sheet = workbook.create_sheet(name)
        for line in lines:
            sheet.append(line)
    return workbook


def xlsx(lines):
    return saved(book(about=[["Read me"]], data=lines))


def xls(lines):
    sheet = (workbook := xlwt.Workbook()).add_sheet("data")
    for row, line in enumerate(lines):
        for column, value in enumerate(line):
            sheet.write(row, column, value)
    return saved(workbook)


def ods(lines):
    workbook, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="data")
    for line in lines:
        sheet.addElement(row := table.TableRow())
        for value in line:
            kind = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            row.addElement(cell := table.TableCell(**kind))
            cell.addElement(text.P(text=str(value)))
    workbook.spreadsheet.addElement(sheet)
    return saved(workbook)


def edited(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_each_kind_of_workbook(space, write):
    assert rows(space, write(TABLE), container="spreadsheet") == ROWS


def test_sheets_are_chosen_by_name_or_pattern_and_never_guessed(space):
    content = saved(book(y2025=TABLE, y2026=TABLE[:-1]))
    assert rows(space, content, container={"kind": "xlsx", "sheet": "Y2026"}) == ROWS[:1]
    assert rows(space, content, container={"kind": "xlsx", "sheet": "y*"}) == ROWS + ROWS[:1]
    assert "Set sheet" in held(space, content, container="xlsx")
    assert '"y2025"' in held(space, content, container={"kind": "xlsx", "sheet": "other"})


def test_a_hidden_copy_does_not_compete(space):
    workbook = book(old=TABLE[:-1], new=TABLE)
    workbook["old"].sheet_state, workbook.active = "hidden", 1
    assert rows(space, saved(workbook), container="xlsx") == ROWS


@pytest.mark.parametrize(("fill", "second"), [(True, "Faro"), (False, None)])
def test_merged_cells(space, fill, second):
    workbook = book(data=[["port", "ships"], ["Faro", 1], [None, 2]])
    workbook["data"].merge_cells("A2:A3")
    assert rows(space, saved(workbook), container={"kind": "xlsx", "fill_merged": fill}) == [("Faro", 1), (second, 2)]


def test_dates_times_and_truth_values(space):
    content = xlsx([["day", "at", "hour", "open"], [date(2026, 3, 4), datetime(2026, 3, 4, 5, 6), time(7, 30), True]])
    fields = [
        field("day", "date", format="%d/%m/%Y"),
        field("at", "timestamp", tz="UTC"),
        field("start", "timestamp", tz="UTC", clock="hour", extract={"column": "day"}),
        field("open", "bool"),
    ]
    assert rows(space, content, fields, "xlsx") == [
        ("2026-03-04", "2026-03-04T05:06:00Z", "2026-03-04T07:30:00Z", True)
    ]


@pytest.mark.parametrize(("cell", "shown"), [("#DIV/0!", "#DIV/0!"), ("=1+1", "#NOT_CALCULATED")])
def test_an_error_cell_is_not_an_empty_one(space, cell, shown):
    content = xlsx([*TABLE, ["Lagos", cell]])
    outcome = read(space, content, container="xlsx")
    assert outcome.rows == ROWS
    assert shown in outcome.rejects[6]
    assert rows(space, content, [field("port"), field("ships", "int", null_values=[shown])], "xlsx")[2] == (
        "Lagos",
        None,
    )


def test_a_formula_gives_its_saved_result(space):
    content = edited(xlsx([*TABLE, ["Lagos", 77]]), b"<v>77</v>", b"<f>1+2</f><v>3</v>")
    assert rows(space, content, container="xlsx")[2] == ("Lagos", 3)


def test_binary_noise_is_no_decimal(space):
    content = xls([["a"], [0.1 + 0.2], [1e-7], [123456789012345.0]])
    assert rows(space, content, [field("a", "decimal(24,7)")], "xls") == [
        ("0.3000000",),
        ("0.0000001",),
        ("123456789012345.0000000",),
    ]


@pytest.mark.parametrize("options", [{}, {"decimal_mark": ","}])
def test_a_number_cell_is_never_read_as_thousands(space, options):
    published = read(space, xlsx([["a"], [1.234], ["2,5"]]), [field("a", "decimal(9,3)", **options)], "xlsx").rows
    assert ("1234.000",) not in published
    assert not options or published == [("1.234",), ("2.500",)]


def ods_ending_with(cells, repeats=1):
    row = f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row></table:table>'
    return edited(ods(TABLE), b"</table:table>", row.encode())


def test_an_error_cell_in_ods(space):
    error = 'xmlns:calcext="urn:c" office:value-type="string" office:string-value="" calcext:value-type="error"'
    cells = f"<table:table-cell/><table:table-cell {error}><text:p>#REF!</text:p></table:table-cell>"
    assert "#REF!" in read(space, ods_ending_with(cells), container="ods").rejects[6]


def test_repeats_in_ods_count_only_where_they_hold_values(space):
    cells = '<table:table-cell table:number-columns-repeated="1000"{}/>'
    assert rows(space, ods_ending_with(cells.format(""), 60_000), container="ods") == ROWS
    filled = cells.format(' office:value-type="float" office:value="1"')
    assert "limit" in held(space, ods_ending_with(filled, 60_000), container="ods")


def test_a_vast_sheet_is_refused(space):
    workbook = book(data=TABLE)
    workbook["data"]["XFD1000000"] = 1
    assert "limit" in held(space, saved(workbook), container="xlsx")


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_file_that_is_cut_short_is_held(space, write):
    content = write(TABLE)
    assert held(space, content[: len(content) // 3], container="spreadsheet")


@pytest.mark.parametrize("write", [xlsx, ods])
def test_a_damaged_file_is_read_right_or_held(space, write):
    content, chance = write(TABLE), random.Random(1)
    for _ in range(15):
        place = chance.randrange(len(content))
        done = space.preview(content[:place] + b"\xff" * 4 + content[place + 4 :], [field("ships", "int")], "xlsx")
        assert done.code == 3 or done.rows == [{"ships": 1}, {"ships": 2}]
