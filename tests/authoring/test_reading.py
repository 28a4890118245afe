"""The container and fields of a draft, from marks or from a file, as the engine then reads them."""

import json
import re

import openpyxl
import pytest

from catalog_crawler.authoring.columns import Column
from catalog_crawler.authoring.downloads import reading_of_file
from catalog_crawler.authoring.marks import reading_of
from catalog_crawler.authoring.recording import MARK, Event
from catalog_crawler.operations.preview import preview
from catalog_crawler.storage.workspace import Workspace

CARD = '<div class="css-1x2y3z card"><h3{}>{}</h3><div><p>Depth: <b{}>{}</b></p><p>Open</p></div></div>'
PAGES = {
    "table": (
        "<table><tr><th>Berth<th>Depth (m)<tr><td @>North<td><b @>12.5</b><tr><td>South<td><b>9</b></table>",
        [{"berth": "North", "depth_m": "12.50"}, {"berth": "South", "depth_m": "9.00"}],
    ),
    "cards": (
        "<h1 @>Leith</h1><main>" + CARD.format(" @", "North", " @", 12) + CARD.format("", "South", "", 9) + "</main>",
        [{"title": "Leith", "title_2": "North", "depth": 12}, {"title": "Leith", "title_2": "South", "depth": 9}],
    ),
    "terms": ("<dl><dt>Flag<dd @>Malta<dt>Built<dd @>1999<dt>Yard<dd>Split</dl>", [{"flag": "Malta", "built": 1999}]),
    "table of facts": (
        "<table><tr><th>Flag<td @>Malta<tr><th>Built<td>1999<tr><th>Yard<td>Split</table>",
        [{"flag": "Malta"}],
    ),
    "list of facts": ("<ul><li><b>Flag:</b> <i @>Malta</i><li><b>Built:</b> <i>1999</i></ul>", [{"flag": "Malta"}]),
    "record": ('<h2 @>Aurora</h2><p class="tonnage" @>9200</p>', [{"title": "Aurora", "tonnage": 9200}]),
    "plain list": (
        "<nav><ul><li>Home<li>Help</ul></nav><ol><li @>Aurora<li>Boreas</ol>",
        [{"value": "Aurora"}, {"value": "Boreas"}],
    ),
    "no marks": (
        "<nav><a href=/a>A</a><a href=/b>B</a></nav><table><tr><th>Day<th>Code<tr><td>2026-07-04<td>007</table>",
        [{"day": "2026-07-04", "code": "007"}],
    ),
}


@pytest.mark.parametrize("case", PAGES)
def test_marks_give_rows_and_fields(space, case):
    html, rows = PAGES[case]
    numbers = iter(range(1, 9))
    marked = re.sub(" @", lambda _: f" {MARK}={next(numbers)}", html)
    reading = reading_of(marked, [Event(kind="mark", number=n + 1) for n in range(html.count("@"))])
    assert "css-" not in json.dumps([reading.container, reading.fields])
    assert space.preview(html.replace(" @", ""), reading.fields, reading.container).rows == rows


@pytest.mark.parametrize(
    ("values", "typing"),
    [
        (["1,201", "7"], {"type": "int"}),
        (["£1.5", None], {"type": "decimal(18,2)"}),
        (["9 MW", "12 MW"], {"type": "int", "unit": "MW"}),
        (["9 MW", "12 GW"], {"type": "string"}),
        (["1,5"], {"type": "string"}),
        (["03/04/2026"], {"type": "string"}),
        (["2026-07-04T10:00:00Z"], {"type": "timestamp"}),
    ],
)
def test_only_a_clear_spelling_gets_a_type(values, typing):
    assert Column("a", None, values).typing == typing


@pytest.mark.parametrize("name", ["d.csv", "semicolons.csv", "d.xlsx", "d.json", "d.jsonl"])
def test_a_download_gives_a_field_per_column(space, name):
    records = [{"Berth name": "North", "2026": 12}, {"Berth name": "South", "2026": 9}]
    texts = {
        "d.csv": "Berth name,2026\nNorth,12\nSouth,9\n",
        "semicolons.csv": "Depths at Leith\n\nBerth name;2026\nNorth;12\nSouth;9\n",
        "d.json": json.dumps({"data": {"rows": records}}),
        "d.jsonl": "".join(json.dumps(record) + "\n" for record in records),
    }
    path = space.write(name, texts.get(name, ""))
    if name == "d.xlsx":
        book = openpyxl.Workbook()
        for row in (["Depths"], list(records[0]), *(list(record.values()) for record in records)):
            book.active.append(row)
        book.save(path)

    def tabulate(reading):
        space.add("trial", "http://127.0.0.1/", reading.fields, reading.container, approve=False)
        return preview(Workspace(space.home), "trial", [path], step=0).rows

    reading = reading_of_file(path, name, tabulate)
    rows = space.preview(path.read_bytes(), reading.fields, reading.container).rows
    assert rows == [{"berth_name": "North", "value_2026": 12}, {"berth_name": "South", "value_2026": 9}]
