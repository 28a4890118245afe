import pytest
from lxml import html

from catalog_crawler.operations import drafts
from catalog_crawler.operations.shaping import bench, picking
from catalog_crawler.operations.shaping.edits import Edits, FieldEdit
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.workspace import Workspace
from tests.support import HTML

ENTRY = "name: a\nowner: me\ntransport: {url: 'https://port.example/a'}\nschema_ref: a@v1\n"
CONTRACT = """\
schema: a@v1
key: [berth]
fields:
  # Stays.
  - {name: berth, type: string}
  - {name: day, type: date, format: "%d/%m/%Y", range: [2026-01-01, null]}
"""
CSV = "berth,day\nNorth,02/07/2026\n"
TABLE = """<p>Note</p><table><tr><th>Berth<th>Day<th>Depth (m)<th>Plan</tr>
<tr><td>North<td>02/07/2026<td>12.5<td><a href="/n.pdf">N</a></tr>
<tr><td>South<td>03/07/2026<td>9.25<td><a href="/s.pdf">S</a></tr></table>"""


def on_bench(content, entry, contract=CONTRACT, kind="text/csv"):
    workspace, sample = Workspace.find(), drafts.Sample("a", content.encode(), "https://port.example/a", kind)
    proposal = drafts.submit(workspace, ENTRY + entry, {"a@v1": contract}, by="me", sample=sample)
    return workspace, bench.Bench(drafts.parsed(workspace, proposal.entry_text, proposal.contracts), proposal)


@pytest.mark.parametrize(
    ("edit", "row"),
    [
        (FieldEdit("berth", rename="quay"), {"quay": "North", "day": "2026-07-02"}),
        (FieldEdit("berth", remove=True), {"day": "2026-07-02"}),
        (FieldEdit("day", format="%m/%d/%Y"), {"berth": "North", "day": "2026-02-07"}),
        (FieldEdit("day", type="string", format="%d/%m/%Y"), {"berth": "North", "day": "02/07/2026"}),
    ],
    ids=["rename", "remove", "format", "type"],
)
@pytest.mark.parametrize("override", ["", "fields: {day: {format: '%d/%m/%Y'}}\n"], ids=["plain", "overridden"])
def test_an_edit_shows_in_the_rows(space, edit, row, override):
    assert bench.try_edits(*on_bench(CSV, "container: csv\n" + override), Edits([edit])).rows == [row]


def test_saving_keeps_comments_and_follows_a_rename_in_the_key(space):
    workspace, subject = on_bench(CSV, "container: csv\n")
    edits = Edits([FieldEdit("berth", rename="quay")], {"schedule": "rate(1 day)", "description": ": odd"})

    saved = bench.save_edits(workspace, subject, edits, False, by="you", revision=subject.revision)

    source = drafts.parsed(workspace, saved.entry_text, saved.contracts).source
    assert "# Stays." in saved.contracts["a@v1"]
    assert (source.contract.key, str(source.entry.schedule), source.entry.description) == (
        ["quay"],
        "rate(1 day)",
        ": odd",
    )


def candidate(workspace, subject, text):
    (link,) = html.fromstring(picking.sample_page(workspace, subject).markup).xpath("//a[.=$t]/@href", t=text)
    return picking.candidate_at(workspace, subject, int(link.partition("=")[2]))


def test_a_cell_or_a_link_of_a_table_is_picked(space):
    workspace, subject = on_bench(TABLE, "container: {kind: html, table: table}\n", kind=HTML)

    assert candidate(workspace, subject, "9.25").values == [12.5, 9.25]
    link = picking.candidate_at(workspace, subject, candidate(workspace, subject, "S").link, "href")
    assert link.values == ["https://port.example/n.pdf", "https://port.example/s.pdf"]
    with pytest.raises(InvalidRequest, match="does not belong to the rows"):
        candidate(workspace, subject, "Note")


def test_a_page_that_is_one_record_takes_the_value_that_was_clicked(space):
    contract = "schema: a@v1\nfields: [{name: title, type: string, extract: {strategy: css, selector: h1}}]"
    facts = "<dl><dt>Depth</dt><dd>12</dd><dt>Cargo</dt><dd>Ore</dd><dt>Owner</dt><dd>Port</dd></dl>"
    others = "".join(f"<li><b>{name}</b><i>{len(name)} m</i></li>" for name in ("South", "East", "Ferry ramp"))
    workspace, subject = on_bench(f"<h1>North</h1>{facts}<ul>{others}</ul>", "container: html\n", contract, HTML)

    assert candidate(workspace, subject, "Ore").values == ["Ore"]
    assert candidate(workspace, subject, "East").values == ["East"]
