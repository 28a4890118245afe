import io
from collections import Counter

import pdfplumber
import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, FrameBreak, PageBreak, PageTemplate, Spacer, Table

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.documents.pdf import partition_pdf
from catalog_crawler.spec.errors import Held
from tests.documents.samples import DUES, GRID, drawn, handbook, paragraph, typeset

COLUMNS = ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black")


@pytest.fixture
def read(tmp_path):
    def partition(content, keeps_boilerplate=False):
        (path := tmp_path / "a.pdf").write_bytes(content)
        return partition_pdf(Body(path, "a.pdf", "a.pdf"), keeps_boilerplate=keeps_boilerplate).elements

    return partition


def sentences(word, count):
    return " ".join(f"The {word} gate opens for convoy number {n} when the tide allows it." for n in range(count))


def in_columns(count, story):
    width = 480 / count
    frames = [Frame(57, 720, 480, 70), *(Frame(57 + n * width, 200, width, 520) for n in range(count))]
    templates = [PageTemplate(frames=[*frames, Frame(57, 100, 480, 90)])]
    BaseDocTemplate(out := io.BytesIO(), pageTemplates=templates).build(story)
    return out.getvalue()


def test_a_report_is_typed_and_loses_its_running_lines(read):
    found = read(handbook())

    assert [(e.kind, e.level, e.page) for e in found] == [
        *(("title", 1, 1), ("title", 2, 1), ("narrative", None, 1), ("list", None, 1)),
        *(("title", 2, 2), ("narrative", None, 2), ("table", None, 2)),
    ]
    assert found[3].text == "- Call on channel 12\n- Rig the ladder to leeward"
    assert found[-1].cells == DUES


def test_with_its_boilerplate_kept_no_letter_is_lost_or_doubled(read):
    with pdfplumber.open(io.BytesIO(handbook())) as document:
        printed = "".join(char["text"] for page in document.pages for char in page.chars if len(char["text"]) == 1)
    text = "".join(element.text for element in read(handbook(), keeps_boilerplate=True))
    assert Counter(filter(str.isalnum, text)) == Counter(filter(str.isalnum, printed))


@pytest.mark.parametrize("count", [2, 3])
def test_columns_are_read_one_after_the_other(read, count):
    texts = [sentences(word, 4 + n) for n, word in enumerate(("north", "south", "east")[:count])]
    story = [paragraph("The gates of the harbour and the hours that they keep", "Title"), FrameBreak()]
    story += [part for text in texts for part in (paragraph(text), FrameBreak())]
    story += [paragraph("Closing", "Heading2"), paragraph(closing := sentences("last", 3))]

    assert [element.text for element in read(in_columns(count, story))][1:] == [*texts, "Closing", closing]


def test_a_paragraph_goes_on_in_the_next_column_and_a_table_stays_in_its_own(read):
    story = [paragraph("Gates", "Title"), FrameBreak(), paragraph(text := sentences("north", 38)), Spacer(1, 12)]
    found = read(in_columns(2, [*story, Table(DUES), Spacer(1, 12), paragraph("That is all for the north side.")]))

    assert " ".join(element.text for element in found[1:-2]) == text
    assert found[-2].cells == DUES


@pytest.mark.parametrize(
    "style",
    [
        [],
        [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
        [("BOX", (0, 0), (-1, -1), 0.5, "black"), ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black")],
        [("ROWBACKGROUNDS", (0, 0), (-1, -1), ["lightgrey", "white"]), ("ALIGN", (1, 1), (-1, -1), "RIGHT")],
        [("BOX", (0, 0), (-1, -1), 0.5, "black"), ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black"), COLUMNS],
    ],
    ids=["bare", "underlined", "framed", "striped", "banded"],
)
def test_a_table_stays_a_table_however_it_is_ruled(read, style):
    rows = [*DUES[:2], ["Barge", "", "77.00"], *DUES[2:]]
    found = read(typeset([paragraph(sentences("west", 3)), Spacer(1, 9), Table(rows, 90, style=style)]))
    assert [element.cells for element in found] == [None, rows]


def test_merged_cells_are_spelled_out_and_wrapped_ones_stay_whole(read):
    rows = [["Quay", "Depth", ""], ["", "Low", "High"], ["North\nside", "4", "9"], ["", "5", "8"], ["A\nB", "1", "2"]]
    spans = [("SPAN", (1, 0), (2, 0)), ("SPAN", (0, 0), (0, 1)), ("SPAN", (0, 2), (0, 3))]
    (table,) = read(typeset([Table(rows, 70, style=GRID + spans)]))
    assert table.cells == [
        ["Quay", "Depth Low", "Depth High"],
        ["North side", "4", "9"],
        ["North side", "5", "8"],
        ["A B", "1", "2"],
    ]


@pytest.mark.parametrize("style, repeats", [(GRID, 0), ([], 1)], ids=["ruled", "bare"])
def test_a_table_over_several_pages_keeps_every_row_and_its_header(read, style, repeats):
    rows = [["Berth", "Depth"], *([f"Berth {n}", f"{n}.5"] for n in range(85))]
    found = read(typeset([Table(rows, style=style, repeatRows=repeats)], topMargin=30, bottomMargin=140))

    assert len(found) == 3 and all(element.cells[0] == rows[0] for element in found)
    assert [row for element in found for row in element.cells[1:]] == rows[1:]


def test_chapter_titles_are_no_running_header_but_a_watermark_is(read):
    def watermark(canvas, document):
        canvas.saveState()
        canvas.rotate(45)
        canvas.drawString(500, 100, "DRAFT COPY")
        canvas.restoreState()

    chapters = [(paragraph(f"Chapter {n}", "Title"), Spacer(1, 30), paragraph(sentences(n, 2))) for n in (1, 2, 3)]
    found = read(typeset([part for parts in chapters for part in (*parts, PageBreak())], watermark))
    assert [element.text for element in found] == [t for n in (1, 2, 3) for t in (f"Chapter {n}", sentences(n, 2))]


def test_a_raised_figure_does_not_join_the_one_before_it(read):
    assert read(typeset([paragraph("It holds 10<super>3</super> litres.")]))[0].text == "It holds 10^3 litres."


def with_hole(content):
    start = content.rindex(b"stream\n", 0, content.rindex(b"endstream")) + 60
    return content[:start] + b"!" * 40 + content[start + 40 :]


@pytest.mark.parametrize(
    "make, reason",
    [
        (lambda: drawn([(72, 700, "Secret")], encrypt="word"), "is encrypted"),
        (lambda: handbook()[:-300], "is damaged"),
        (lambda: with_hole(handbook()), "is damaged"),
        (lambda: b"%PDF-1.7\nnothing more\n%%EOF", "is damaged"),
    ],
    ids=["encrypted", "cut", "holed", "hollow"],
)
def test_a_file_that_cannot_be_read_whole_is_refused(read, make, reason):
    with pytest.raises(Held, match=reason):
        read(make())


def test_a_file_that_opens_with_no_password_is_read(read):
    content = drawn([(72, 600, "Open to all.")], encrypt=StandardEncryption("", ownerPassword="word"))
    assert read(content)[0].text == "Open to all."


def painted(paint, pages=1):
    canvas = Canvas(out := io.BytesIO())
    for number in range(pages):
        paint(canvas, number)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


@pytest.mark.parametrize("style", [GRID, []], ids=["ruled", "unruled"])
@pytest.mark.parametrize("angle", [90, 270])
def test_a_table_that_is_printed_sideways_keeps_its_rows(read, angle, style):
    def paint(canvas, _):
        canvas.drawString(290, 30, "1")
        canvas.translate(300, 400), canvas.rotate(angle)
        (table := Table(DUES, style=style)).wrapOn(canvas, 300, 200)
        table.drawOn(canvas, 0, 0)

    assert [element.cells for element in read(painted(paint)) if element.cells] == [DUES]


def test_what_was_filled_into_a_form_is_read_beside_its_label(read):
    def paint(canvas, _):
        for y, label in ((700, "Vessel"), (680, "Dangerous goods"), (660, "Pilot"), (640, "Flag"), (500, "Code")):
            canvas.drawString(72, y, label)
        form, place = canvas.acroForm, {"x": 200, "height": 16, "width": 200}
        form.textfield(name="vessel", value="Aurora Borealis", y=696, **place)
        form.checkbox(name="goods", checked=True, x=200, y=677, size=14)
        form.checkbox(name="pilot", x=200, y=657, size=14)
        form.choice(name="flag", value="MT", options=[("Malta", "MT")], y=636, **place)
        form.textfield(name="code", value="planted", fieldFlags="password", y=496, **place)

    assert [element.text for element in read(painted(paint))] == [
        "Vessel | Aurora Borealis\nDangerous goods | [x]\nPilot | [ ]\nFlag | Malta",
        "Code",
    ]


@pytest.mark.parametrize(
    "top, size, kept",
    [
        ("Winter tariff", 22, ["Winter tariff"]),
        ("Notice No. {n}", 12, ["Notice No. 41", "Notice No. 42", "Notice No. 43"]),
        ("Amounts in thousands", 9, ["Amounts in thousands"] * 3),
        ("Case 114, page {page} of 3, sheet {n}", 9, []),
    ],
    ids=["title", "counted", "scale", "stamp"],
)
def test_a_line_at_the_top_of_each_page_stays_if_it_says_something(read, top, size, kept):
    def paint(canvas, number):
        canvas.drawString(72, 600, "The quay closes in the winter for dredging work.")
        canvas.setFontSize(size)
        canvas.drawString(72, 790, top.format(n=41 + number, page=1 + number))

    assert [element.text for element in read(painted(paint, 3)) if "quay" not in element.text] == kept


def test_a_long_stamp_does_not_hide_that_a_page_is_a_scan(tmp_path):
    def paint(canvas, _):
        canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 0, 0, 595, 842)
        canvas.drawString(72, 820, "Received by the registry of the harbour court on 3 March 2026, document 7")

    (path := tmp_path / "a.pdf").write_bytes(painted(paint))
    assert list(partition_pdf(Body(path, "a.pdf", "a.pdf"), keeps_boilerplate=False).unread) == [1]
