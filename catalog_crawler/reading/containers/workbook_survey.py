"""What the workbook reader does not tell about xlsx and ods: how far the sheets reach, and which cells are errors."""

import html
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath

from lxml import etree

from catalog_crawler.reading.body import Body
from catalog_crawler.spec.errors import Held

MAX_CELLS = 50_000_000
NOT_CALCULATED = "#NOT_CALCULATED"
_CHUNK_BYTES = 2**24
_PLACE = re.compile(rb"""c (?>[^>]{0,200}?\br=["']([A-Z]{1,3})([0-9]{1,9})["'])[^>]{0,2000}+(?<!/)>""")
_FORMULA = rb"<(?:\w+:)?f\b[^<]*+(?:</(?:\w+:)?f>)?\s*+"
_ERROR = re.compile(rb"""(c (?>[^<>]{0,200}?\bt=["']e["'])[^<>]{0,2000}+>)\s*(?:%s)?<(?:\w+:)?v>([^<]+)""" % _FORMULA)
# A formula that gave an empty text is marked t="str"; one that a program wrote and nothing calculated is not.
_NO_RESULT = re.compile(
    rb"""(c (?![^<>]{0,200}\bt=["']str)[^<>]{0,2000}+>)\s*%s(?:<(?:\w+:)?v\s*(?:/>|></(?:\w+:)?v>)\s*)?</(?:\w+:)?c>"""
    % _FORMULA
)

_ODS_TAG = re.compile(rb"<\w+:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>(?:\s*<\w+:p>([^<]*))?")
_ODS_REPEATS = re.compile(rb"""-repeated=["']([0-9]{1,18})""")
_ODS_NAME = re.compile(rb""":name=(["'])(.*?)\1""")

# Texts by row and column, both from 0.
ErrorCells = dict[tuple[int, int], str]


def survey(body: Body) -> dict[str, ErrorCells]:
    """The error cells of each sheet, which would else read as empty. Refuses a sheet that is too vast to load."""
    if not body.head.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(body.path) as archive:
        if "content.xml" in archive.namelist():
            return _survey_ods(_chunks(archive, "content.xml"), body)
        parts = [name for name in archive.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)]
        errors = {PurePosixPath(part).name: _survey_sheet(_chunks(archive, part), body) for part in parts}
        return {name: errors.get(part, {}) for name, part in _sheet_parts(archive)} if any(errors.values()) else {}


def _survey_sheet(chunks: Iterator[bytes], body: Body) -> ErrorCells:
    errors: ErrorCells = {}
    rows = columns = 0
    for chunk in chunks:
        places = _PLACE.findall(chunk)
        rows = max([rows, *(int(row) for _, row in places)])
        columns = max([columns, *map(_column_number, {column for column, _ in places})])
        _refuse_if_vast(rows, columns, body)
        found = [(tag, text.decode(errors="replace")) for tag, text in _ERROR.findall(chunk)]
        for tag, text in found + [(tag, NOT_CALCULATED) for tag in _NO_RESULT.findall(chunk)]:
            if place := _PLACE.match(tag):
                errors[int(place[2]) - 1, _column_number(place[1]) - 1] = text
    return errors


def _survey_ods(chunks: Iterator[bytes], body: Body) -> dict[str, ErrorCells]:
    sheets: dict[str, ErrorCells] = {}
    errors: ErrorCells = {}
    # How far the rows and cells so far reach, and the widest row's cells that have a value.
    rows = columns = widest = 0
    for kind, attributes, text in (tag for chunk in chunks for tag in _ODS_TAG.findall(chunk)):
        repeats = int(match[1]) if (match := _ODS_REPEATS.search(attributes)) else 1
        if kind == b"table":
            name = _ODS_NAME.search(attributes)
            errors = sheets[html.unescape(name[2].decode(errors="replace")) if name else ""] = {}
            rows = widest = 0
        elif kind == b"table-row":
            rows, columns = rows + repeats, 0
        else:
            columns += repeats
            if b"value" in attributes or b"formula" in attributes:
                _refuse_if_vast(rows, widest := max(widest, columns), body)
            if b'value-type="error"' in attributes:
                errors |= {(rows - 1, n): text.decode(errors="replace") for n in range(columns - repeats, columns)}
    return sheets


def _refuse_if_vast(rows: int, columns: int, body: Body) -> None:
    """A sheet is loaded as a full rectangle, so two cells far apart would exhaust the memory."""
    if max(rows, 1) * columns > MAX_CELLS:
        raise Held(f"A sheet of {body} spans {rows:,} rows by {columns:,}; the limit is {MAX_CELLS:,} cells.")


def _chunks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Each ends with a row, so that no cell is cut in two."""
    with archive.open(part) as sheet:
        rest = b""
        while chunk := sheet.read(_CHUNK_BYTES):
            whole, end, rest = (rest + chunk).rpartition(b"row>")
            yield whole + end
        yield rest


def _sheet_parts(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    workbook = etree.fromstring(archive.read("xl/workbook.xml"), parser)
    relations = etree.fromstring(archive.read("xl/_rels/workbook.xml.rels"), parser)
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    for sheet in workbook.iter("{*}sheet"):
        relation = next((str(value) for key, value in sheet.items() if str(key).endswith("}id")), None)
        yield sheet.get("name", ""), PurePosixPath(targets.get(relation, "")).name


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
