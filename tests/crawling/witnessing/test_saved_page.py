"""End to end, with Chromium."""

import pytest

from tests.crawling.witnessing.yard import (
    INSERTED,
    INTO_THE_NEIGHBOUR,
    NEW,
    SWAPPED,
    approved_yard,
    mend_into,
    verdicts,
)
from tests.healing.pages import COLUMNS, OLD, Design, cards, detail, each, lots, page, table
from tests.support import HTML, Site, field

STYLED = '<link rel="stylesheet" href="{}">'


@pytest.fixture(autouse=True)
def chromium(program, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", program("chromium"))


def with_decoys(rows, head):
    cells = "<td>{name}</td><td><span class=k>{old}</span><span>{price}</span></td>"
    return page(table(rows, ("name", "price"), each(rows, f"<tr>{cells}</tr>")), head=head)


PRICES = Design(
    lambda rows: page(
        table(rows, ("name", "price"), each(rows, "<tr><td>{name}</td><td><span>{price}</span></td></tr>"))
    ),
    "tbody tr",
    {"name": "td", "price": "td span:first-child"},
)


def test_a_repair_into_the_neighbouring_column_is_held_until_it_is_released(space, site, monkeypatch):
    yard = approved_yard(space, site)
    mend_into(monkeypatch, INTO_THE_NEIGHBOUR)

    assert yard.collect(INSERTED) == "quarantined"

    run, [said, *_] = yard.run, yard.run["witness"]
    picture = space.home / "data" / said["pictures"][0]
    for part in ("weight", NEW[0]["length"], '"Length (m)"', f'a person sees "{NEW[0]["weight"]}"', str(picture)):
        assert part in run["diagnosis"]
    assert picture.read_bytes().startswith(b"\x89PNG") and picture.parent.parent.name == f"run_id={run['run_id']}"
    assert verdicts(run) == dict.fromkeys(COLUMNS, "confirmed") | {"weight": "wrong"}
    assert "Witness" in space.cli("show", run["run_id"]).out
    assert len(space.curated("yard")) == len(OLD)
    assert space.cli("release", run["run_id"], "--by", "ann").code == 0
    released = space.cli("show", run["run_id"], "--json").json
    assert (released["state"], released["witness"][0]) == ("published", said | {"released_in": run["run_id"]})


def test_a_decoy_that_a_style_sheet_hides_is_held_and_the_page_does_not_move_on(space, site):
    yard = approved_yard(space, site, {"sample": 1}, PRICES)
    site.serve("/site.css", "@import 'more.css';", "text/css")
    site.serve("/more.css", ".k {position: absolute; opacity: 0}", "text/css")
    moving = '<meta http-equiv="refresh" content="0; /later"><script src="/app.js"></script>'
    moving += '<script>fetch("/now"); document.write("<style>.k {opacity: 1 !important}</style>")</script>'
    site.visits.clear()

    assert (
        yard.collect(with_decoys(NEW, STYLED.format("/site.css") + moving) + '<iframe src="/frame">') == "quarantined"
    )

    assert f'"{NEW[0]["old"]}" in row 1 is transparent' in yard.run["diagnosis"]
    assert [visit.path for visit in site.pages_visited] == ["/lots", "/site.css", "/more.css"]


def test_style_sheets_obey_robots_and_may_not_lead_to_another_private_host(space, site):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /site.css")
    yard = approved_yard(space, site, {"sample": 1, "on_inconclusive": "hold"}, PRICES)
    with Site() as other:
        head = STYLED.format("/site.css") + STYLED.format(other.serve("/theme.css", "", "text/css"))
        assert yard.collect(with_decoys(NEW, head)) == "quarantined"
        assert not other.visits
    assert verdicts(yard.run)["price"] == "inconclusive" and ".css could not be loaded" in yard.run["diagnosis"]
    assert "/site.css" not in [visit.path for visit in site.visits]


FACTS = Design(detail, None, {"name": "h1", "price": ".facts p:nth-child(1) span + span", "stock": ".stock"})
TERMS = {"part": "<dt>{label}</dt><dd>{value}</dd>", "columns": ("stock", "price"), "wrap": "<dl>{}</dl>"}


def test_true_repairs_pass(space, site):
    """Several kinds of redesign as the pages of one run, which share a browser."""
    rolling = lots(3)
    redesigns = [page(table(rolling, SWAPPED, weight="Mass (kg)")), page(cards(NEW, columns=SWAPPED[1:]))]
    fields = [
        field(name, extract={"strategy": "css", "selector": f"td:nth-child({n})"}) for n, name in enumerate(COLUMNS, 1)
    ]
    pages = {"kind": "template", "params": {"n": {"range": [0, 1]}}}
    space.add(
        "yard", site.url + "/{n}", fields, {"kind": "html", "rows": "tbody tr"}, discovery=pages, witness="layout"
    )
    for contents in ([page(table(OLD)), page(table(lots(40)))], redesigns):
        for number, content in enumerate(contents):
            site.serve(f"/{number}", content, HTML)
        run = space.run("yard")
    assert run["state"] == "published", run["diagnosis"]
    assert {said["url"] for said in run["witness"]} == {f"{site.url}/0", f"{site.url}/1"}
    # A card's title has no label to be checked by.
    assert verdicts(run) == dict.fromkeys(COLUMNS, "confirmed") | {"name": "inconclusive"}


def test_a_true_repair_on_a_page_of_one_record_is_confirmed(space, site):
    yard = approved_yard(space, site, design=Design(lambda rows: detail(rows[0]), None, FACTS.selectors))
    assert yard.collect(detail(NEW[0], **TERMS)) == "published", yard.run["diagnosis"]
    assert verdicts(yard.run) == dict.fromkeys(FACTS.selectors, "confirmed")


def test_a_table_read_by_its_header_is_seen_in_a_folder_with_no_request(space, site, tmp_path):
    (drop := tmp_path / "drop").mkdir()
    content = page(table(NEW, price="Preis in €"), head=STYLED.format(site.url + "/site.css"))
    (drop / "lots.html").write_bytes(content.encode("cp1252"))
    space.write("policy.yaml", {"drop_folders": [str(drop)], "witness": {"sample": 1}})
    fields = [field("timber"), field("price", extract={"strategy": "column", "match": "^Preis"})]
    space.add("yard", (drop / "lots.html").as_uri(), fields, {"kind": "html", "encoding": "cp1252"})
    run = space.run("yard")
    assert verdicts(run) == {"timber": "confirmed", "price": "confirmed"}, run
    assert not site.visits
