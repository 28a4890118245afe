import json
import socket
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from catalog_crawler.crawling.pacing import Pacer
from catalog_crawler.operations import drafts, sampling
from catalog_crawler.operations.propose import make_proposal, propose
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.workspace import Workspace
from tests.support import HTML

DEPTHS = "Berth,Depth (m),Surveyed\nA1,12.50,2026-03-01\nA2,9.75,2026-03-02\nB1,11.00,2026-03-02\n"
ROWS = [
    {"berth": "A1", "depth_m": "12.50", "surveyed": "2026-03-01"},
    {"berth": "A2", "depth_m": "9.75", "surveyed": "2026-03-02"},
    {"berth": "B1", "depth_m": "11.00", "surveyed": "2026-03-02"},
]
SHIPS = [{"id": f"S{n}", "tonnes": 100 + n} for n in range(1, 7)]


@pytest.fixture(autouse=True)
def intervals(monkeypatch):
    """The waits that were due. A draft asks once a second, which these tests need not sit out."""
    due, take_turn = [], Pacer.take_turn

    def at_once(pacer, interval, *others):
        due.append(interval)
        return take_turn(pacer, 0.001, *others)

    monkeypatch.setattr(Pacer, "take_turn", at_once)
    return due


def proposed(space, place, *arguments):
    done = space.cli("propose", place, "--name", "port", "--json", *arguments)
    assert done.code == 0, done.err
    return done.json


def published(space):
    done = space.cli("approve", "port", "--by", "ana")
    assert done.code == 0, done.err
    record = space.run("port")
    assert record["state"] == "published", record["diagnosis"]
    return [{key: value for key, value in row.items() if key[0] != "_"} for row in space.export("port")]


def replays(space):
    done = space.cli("fixtures", "test", "port")
    assert done.code == 0, done.out + done.err
    return True


def test_from_an_address_to_published_rows_with_no_edit(space, site, intervals):
    site.serve("/robots.txt", "User-agent: *\nCrawl-delay: 2\n", "text/plain")
    site.serve("/", '<html><body><footer><a href="/legal">Terms of use</a></footer></body></html>', HTML)
    draft = proposed(space, site.serve("/depths.csv", DEPTHS))
    assert (draft["status"], draft["suggested_pattern"]) == ("pending_human_approval", "http-single-file")
    assert (draft["preview"], draft["discovered_api"]) == (ROWS, None)
    assert draft["inferred_schema"]["fields"][1]["unit"] == "m"
    check = draft["policy_check"]
    assert (check["robots_txt"], check["max_rps"], check["terms_url"]) == ("allows", 0.5, f"{site.url}/legal")
    assert max(intervals) == 2
    assert (space.home / "catalog/port.yaml").read_text() == draft["entry_yaml"]
    site.visits.clear()
    assert space.cli("run", "port").code == 2
    assert space.cli("preview", "port", "--format", "jsonl").rows == ROWS
    assert not site.visits
    assert published(space) == ROWS
    assert replays(space)


def test_a_local_file_asks_for_its_address(space):
    path = space.write("Berth Depths 2026.csv", DEPTHS)
    done = space.cli("propose", path)
    assert "# Question: Where is this file published?" in done.out
    assert "drop_folders" in done.err
    assert "approve berth-depths --by" in done.err
    space.write("policy.yaml", {"drop_folders": ["."]})
    assert proposed(space, path)["policy_check"]["allowed"]
    assert published(space) == ROWS


def test_a_key_in_the_address_is_written_nowhere(space, site, monkeypatch):
    key = "s3cr3tK3y99887766"
    site.routes["/ships"] = lambda v: v.reply(*([{"items": SHIPS, "self": v.path}] if key in v.path else ["no", 401]))
    draft = proposed(space, f"{site.url}/ships?port=1&api_key={key}")
    assert draft["draft_config"]["auth"] == {"mode": "api_key", "param": "api_key", "secret": "env:PORT_API_KEY"}
    assert key not in json.dumps(draft)
    assert not [path for path in space.home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
    monkeypatch.setenv("PORT_API_KEY", key)
    assert published(space) == SHIPS


def by_cursor(visit, size=2):
    start = int(visit.query.get("after", "c0")[1:])
    visit.reply({"data": SHIPS[start : start + size], "next_cursor": f"c{start + size}" if start + size < 6 else None})


def by_offset(visit):
    start = int(visit.query.get("offset", 0))
    visit.reply({"results": SHIPS[start : start + 3], "total": 6})


@pytest.mark.parametrize(
    ("route", "param"), [(by_cursor, "after"), (by_offset, "offset"), (partial(by_cursor, size=1), "after")]
)
def test_paging_is_found_by_trying_it(space, site, route, param):
    site.routes["/ships"] = route
    draft = proposed(space, f"{site.url}/ships")
    assert (draft["suggested_pattern"], draft["draft_config"]["discovery"]["param"]) == ("paged-api", param)
    assert published(space) == SHIPS
    assert replays(space)


def test_a_list_whose_next_page_is_not_found_publishes_no_part_of_itself(space, site):
    draft = proposed(space, site.serve("/ships", {"items": SHIPS, "total": 60}, "application/json"))
    assert [question["key"] for question in draft["questions"]] == ["discovery"]
    assert space.cli("approve", "port", "--by", "ana").code == 0
    assert space.run("port")["state"] in ("failed", "quarantined")


def test_a_dated_address_becomes_a_series_only_if_the_series_goes_on(space, site):
    old = site.serve("/2020/depths_20200114.csv", DEPTHS)
    (question,) = proposed(space, old)["questions"]
    assert "/{date:%Y}/depths_{date:%Y%m%d}.csv" in question["text"]
    day = datetime.now(UTC).date() - timedelta(days=1)
    site.serve(f"/{day:%Y}/depths_{day:%Y%m%d}.csv", DEPTHS)
    draft = proposed(space, old)
    assert draft["suggested_pattern"] == "http-dated-file"
    assert space.cli("preview", "port", "--format", "jsonl").rows[0]["file_date"] == "2020-01-14"
    assert published(space) == [{"file_date": str(day), **row} for row in ROWS]
    assert replays(space)


def test_a_page_in_a_list_of_pages(space, site):
    def page(visit):
        number = int(visit.query.get("page", 1))
        rows = "".join(f"<tr><td>{s['id']}</td><td>{s['tonnes']}</td></tr>" for s in SHIPS[3 * number - 3 : 3 * number])
        link = '<a rel="next" href="?page=2">Next</a>' * (number == 1)
        table = f"<table><tr><th>ID</th><th>Tonnes</th></tr>{rows}</table>"
        visit.reply(f"<html><body><h1>Ships</h1>{table}{link}</body></html>", headers={"Content-Type": HTML})

    site.routes["/ships"] = page
    assert proposed(space, f"{site.url}/ships")["suggested_pattern"] == "paged-html"
    assert published(space) == SHIPS


LOGIN = '<html><body><h1>Sign in</h1><form><input name="user"><input type="password" name="pw"></form></body></html>'


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (LOGIN, 200, "login"),
        ("<html><title>Access denied</title><body>Sorry.</body></html>", 200, "block page"),
        ("", 200, "empty"),
        ("", 401, "login"),
        ("", 404, "404"),
    ],
    ids=["login wall", "block page", "empty", "401", "404"],
)
def test_what_has_no_data_gets_an_explanation_and_no_draft(space, site, body, status, words):
    done = space.cli("propose", site.serve("/data", body, HTML, status), "--json")
    assert (done.code > 0, done.out) == (True, "")
    assert words in done.err
    assert not list(space.home.glob("catalog/*"))


def test_robots_txt_denied_domains_and_the_size_limit_hold(space, site, monkeypatch):
    url = site.serve("/private/depths.csv", DEPTHS)
    site.serve("/robots.txt", "User-agent: *\nDisallow: /private\n", "text/plain")
    assert "robots.txt forbids" in space.cli("propose", url).err
    assert not site.pages_visited
    monkeypatch.setattr(sampling, "MAX_SAMPLE_BYTES", 60)
    assert "the limit" in space.cli("propose", site.serve("/depths.csv", DEPTHS)).err
    site.visits.clear()
    space.write("policy.yaml", {"denied_domains": ["127.0.0.1"]})
    assert "denied_domains" in space.cli("propose", url).err
    assert not site.visits


def test_a_stranger_reaches_no_private_address_and_no_file(space, site):
    url, workspace = site.serve("/depths.csv", DEPTHS), Workspace.find()
    path = space.write("depths.csv", DEPTHS)
    for place, words in ((url, "private address"), (path, "Files on the server"), (path.as_uri(), "Files on the")):
        with pytest.raises(CatalogCrawlerError, match=words):
            make_proposal(workspace, place, origin="agent")
    assert not site.visits
    space.write("policy.yaml", {"allow_private_hosts": ["127.0.0.1"]})
    assert propose(workspace, url, by="bot", name="port", origin="agent").files == []
    assert space.cli("preview", "port", "--format", "jsonl").rows == ROWS


def test_the_address_that_is_connected_to_is_judged(space, site, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))
    site.serve("/depths.csv", DEPTHS)
    refusal = pytest.raises(CatalogCrawlerError, match="private address")
    with sampling.sampling(Workspace.find(), is_trusted=False) as sampler, refusal:
        sampler.fetch(f"http://port.example:{site.server_port}/depths.csv")
    assert not site.visits


def test_an_upload_can_be_redrafted_before_anything_is_queued(space):
    workspace, upload = Workspace.find(), drafts.Sample("../depths.csv", DEPTHS.encode())
    made = make_proposal(workspace, upload, examples={"water": "9.75"})
    assert (made.name, made.rows.columns) == ("depths", ["berth", "water", "surveyed"])
    assert made.fixture["expected.jsonl"].count(b"\n") == 3
    assert drafts.waiting(workspace) == []


def test_an_existing_source_is_left_alone(space, site):
    space.add("port", site.serve("/depths.csv", DEPTHS), [{"name": "berth", "type": "string"}])
    assert space.cli("propose", f"{site.url}/depths.csv", "--name", "port").code == 2
    assert not site.visits


def as_csv(ships):
    return "id,tonnes\n" + "".join(f"{ship['id']},{ship['tonnes']}\n" for ship in ships)


def as_page(ships, below=""):
    rows = "".join(f"<tr><td>{ship['id']}</td><td>{ship['tonnes']}</td></tr>" for ship in ships)
    return f"<html><body><table><tr><th>ID</th><th>Tonnes</th></tr>{rows}</table>{below}</body></html>"


def as_xml(ships):
    items = "".join(f"<ship><id>{ship['id']}</id><tonnes>{ship['tonnes']}</tonnes></ship>" for ship in ships)
    return f"<answer><totalCount>6</totalCount><ships>{items}</ships></answer>"


TWO_PAGES = {
    "as many as asked for": ("?$limit=4", as_csv, None),
    "link header": ("", as_csv, {"Link": '<?page=2>; rel="next"'}),
    "total in xml": ("", as_xml, None),
}


@pytest.mark.parametrize(("query", "written", "headers"), TWO_PAGES.values(), ids=TWO_PAGES)
def test_files_of_any_kind_come_in_pages(space, site, query, written, headers):
    def page(visit):
        start = int(visit.query.get("$offset", 4 * int(visit.query.get("page", 1)) - 4))
        visit.reply(written(SHIPS[start : start + 4]), headers=None if start else headers)

    site.routes["/ships"] = page
    assert proposed(space, f"{site.url}/ships{query}")["preview"] == SHIPS


def test_an_address_in_the_middle_of_a_list_is_drafted_from_its_start(space, site):
    site.routes["/ships"] = by_cursor
    draft = proposed(space, f"{site.url}/ships?port=1&after=c2")
    assert (draft["draft_config"]["transport"]["url"], draft["preview"]) == (f"{site.url}/ships?port=1", SHIPS)


def test_a_draft_that_is_known_to_be_a_part_is_not_approved_by_accident(space, site):
    draft = proposed(space, site.serve("/ships", as_page(SHIPS, "<p>Showing 1 to 6 of 1,340</p>"), HTML))
    (gap,) = draft["incomplete"]
    for arguments in (["port"], ["--all"]):
        refused = space.cli("approve", *arguments, "--by", "ana")
        assert (refused.code, gap in refused.err) == (2, True)
    assert "open question" in space.cli("approve", "port", "--by", "ana", "--accept-incomplete").err
    assert "1,340" in space.cli("history", "port", "--json").json[0]["reason"]
    space.write("catalog/port.yaml", (space.home / "catalog/port.yaml").read_text() + "schedule: rate(1 hour)\n")
    assert space.cli("approve", "port", "--by", "ana").code == 0


def test_deleting_its_comment_closes_a_question(space):
    draft = proposed(space, space.write("ships.json", {"items": SHIPS, "has_more": True}))
    assert len(space.cli("drafts", "port", "--json").json["questions"]) == 2
    assert space.cli("approve", "port", "--by", "ana").code == 2
    space.write("catalog/port.yaml", draft["entry_yaml"].partition("# Incomplete:")[0])
    assert [one["key"] for one in space.cli("drafts", "port", "--json").json["questions"]] == ["transport"]
    assert space.cli("approve", "port", "--by", "ana").code == 0
