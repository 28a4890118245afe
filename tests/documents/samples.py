"""Documents for the tests, and an entry that reads them."""

import io

from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

PDF = "application/pdf"
STYLES = getSampleStyleSheet()
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
DUES = [
    ["Vessel", "Length", "Fee"],
    ["Dinghy", "4 m", "12.50"],
    ["Trawler", "28 m", "310.00"],
    ["Ferry", "90 m", "940.00"],
]


def paragraph(text, style="BodyText", **options):
    return Paragraph(text, STYLES[style], **options)


def typeset(story, each_page=lambda canvas, document: None, **options):
    out = io.BytesIO()
    SimpleDocTemplate(out, invariant=True, **options).build(story, onFirstPage=each_page, onLaterPages=each_page)
    return out.getvalue()


def drawn(*pages, **options):
    """A page is a list of (x, y, text), or None for a scan."""
    canvas = Canvas(out := io.BytesIO(), invariant=True, **options)
    for page in pages:
        if page is None:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 0, 0, 595, 842)
        for x, y, text in page or ():
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def handbook():
    from reportlab.platypus import PageBreak

    def margins(canvas, document):
        canvas.setFont("Helvetica", 8)
        canvas.drawString(72, 810, "Port handbook, edition 7")
        canvas.drawString(280, 30, f"Page {document.page} of 2")

    story = [
        paragraph("Port handbook", "Title"),
        paragraph("Pilotage", "Heading2"),
        paragraph("Every ship over sixty metres must take a pilot aboard at the outer buoy. " * 3),
        paragraph("Call on channel 12", bulletText="•"),
        paragraph("Rig the ladder to leeward", bulletText="•"),
        PageBreak(),
        paragraph("Harbour dues", "Heading2"),
        paragraph("Dues are charged for each night alongside."),
        Table(DUES, style=GRID),
    ]
    return typeset(story, margins)


def page(title, *paragraphs):
    text = "".join(f"<p>{text}</p>" for text in paragraphs)
    return f"<html><body><nav><a href='/'>Home</a></nav><main><h1>{title}</h1>{text}</main></body></html>"


def add_documents(space, name, url, container="document", **entry):
    basics = {"name": name, "owner": "tests", "transport": {"url": url}, "politeness": {"max_rps": 5000}}
    space.write(f"catalog/{name}.yaml", basics | {"container": container} | entry)
    done = space.cli("approve", name, "--by", "tests")
    assert done.code == 0, done.err


def library(site, files):
    """Serves an index that links to the files."""
    for name, content in files.items():
        site.serve(f"/files/{name}", content, PDF if name.endswith(".pdf") else "text/html; charset=utf-8")
    links = "".join(f"<a href='/files/{name}'>{name}</a>" for name in files)
    return site.serve("/files/", f"<html><body>{links}</body></html>", "text/html")
