import io

import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from tests.reading.support import PORT_AND_SHIPS, found, held, rows

GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
LINES = [["Port", "Ships"], ["São Roque", "1"], ["Faro", "2"]]
ROWS = [("São Roque", 1), ("Faro", 2)]


def pdf(*parts):
    SimpleDocTemplate(file := io.BytesIO()).build(list(parts))
    return file.getvalue()


@pytest.mark.parametrize("cells", ["ruled", "lines", "words"])
def test_a_table_over_pages_with_its_header_again(space, cells):
    content = pdf(Table(LINES, style=GRID), PageBreak(), Table(LINES, style=GRID))
    assert rows(space, content, container={"kind": "pdf", "cells": cells}) == ROWS * 2
    assert rows(space, content, container={"kind": "pdf", "cells": cells, "pages": [2]}) == ROWS


def test_a_title_and_merged_cells(space):
    title = Paragraph("Report for 2026", getSampleStyleSheet()["Title"])
    content = pdf(title, Table([*LINES, ["", "3"]], style=[*GRID, ("SPAN", (0, 2), (0, 3))]))
    fields = [*PORT_AND_SHIPS, found("year", "title", "int", options={"regex": r"\d{4}"})]
    assert rows(space, content, fields, "pdf") == [("São Roque", 1, 2026), ("Faro", 2, 2026), ("Faro", 3, 2026)]


def test_rows_on_a_page_without_rules_are_not_passed_over(space):
    ruled = [Table(LINES, style=GRID), PageBreak()]
    assert "Page 2" in held(space, pdf(*ruled, Table(LINES[1:])), container="pdf")
    ruled = [Table(LINES, style=GRID), PageBreak()]
    assert rows(space, pdf(*ruled, Paragraph("The end", getSampleStyleSheet()["Title"])), container="pdf") == ROWS


def test_a_damaged_page_is_not_taken_for_an_empty_one(space):
    content = pdf(Table(LINES, style=GRID), PageBreak(), Table(LINES, style=GRID))
    start = content.rindex(b">>\nstream\n") + 12
    assert "damaged" in held(space, content[:start] + b"!" * 20 + content[start + 20 :], container="pdf")


def test_what_cannot_be_read_names_the_cause(space):
    content = pdf(Table(LINES))
    assert "container: pdf" in held(space, content)
    assert "cells: words" in held(space, content, container="pdf")
    assert "no page 2" in held(space, content, container={"kind": "pdf", "pages": [2]})
    assert "damaged" in held(space, content[:700], container="pdf")
    assert "not a PDF" in held(space, "port,ships\n", container="pdf")
