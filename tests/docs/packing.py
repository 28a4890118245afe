"""Turns the cookbook's text into the files that it stands for."""

import csv
import io
import tarfile
import zipfile

import polars as pl


def packed(name, members, *, ruled):
    """`members` maps each member or sheet to its bytes; a file with none has the one key ""."""
    out, suffix = io.BytesIO(), name.partition(".")[2]
    if suffix == "pdf":
        _pdf(members, out, ruled)
    elif suffix in _PACKERS:
        _PACKERS[suffix](members, out)
    else:
        return members[""]
    return out.getvalue()


def _cells(content):
    return list(csv.reader(content.decode().splitlines()))


def _zip(members, out):
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def _tar(members, out):
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def _xlsx(members, out):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for name, content in members.items():
        sheet = book.create_sheet(name)
        for row in _cells(content):
            sheet.append([float(cell) if cell.replace(".", "").isdigit() else cell for cell in row])
    book.save(out)


def _ods(members, out):
    from odf.opendocument import OpenDocumentSpreadsheet
    from odf.table import Table, TableCell, TableRow
    from odf.text import P

    book = OpenDocumentSpreadsheet()
    for name, content in members.items():
        book.spreadsheet.addElement(sheet := Table(name=name))
        for texts in _cells(content):
            sheet.addElement(row := TableRow())
            for text in texts:
                row.addElement(cell := TableCell(valuetype="string"))
                cell.addElement(P(text=text))
    book.write(out)


def _pdf(members, out, ruled):
    from reportlab.platypus import SimpleDocTemplate, Table

    rules = [("GRID", (0, 0), (-1, -1), 0.5, "black")] if ruled else []
    SimpleDocTemplate(out).build([Table(_cells(members[""]), style=rules)])


def _parquet(members, out):
    pl.read_csv(members[""]).write_parquet(out)


_PACKERS = {"zip": _zip, "tar.gz": _tar, "xlsx": _xlsx, "ods": _ods, "parquet": _parquet}
