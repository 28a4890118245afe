import pytest

from catalog_crawler.demo.pages import tenders
from catalog_crawler.storage.runs import Runs
from catalog_crawler.storage.zones import RunFolders
from tests.operations.berths import ROWS, rungs
from tests.support import HTML, css, field

NEW_DEPTHS = tuple((berth, f"{n}.35", cargo) for n, (berth, _, cargo) in enumerate(ROWS, 20))
RELABELLED = {"depth_label": "Clearance"}


class Killed(BaseException):
    pass


def kill(*_):
    raise Killed


def release(space, run):
    return space.cli("release", run["run_id"], "--by", "pilots", "--json")


@pytest.fixture
def held(berths):
    run = berths.collect(NEW_DEPTHS, **RELABELLED)
    assert run["state"] == "quarantined"
    return run


def test_a_held_run_says_what_was_expected_what_is_there_and_what_to_do(held):
    for part in ("depth: ", "12.45", "Depth (m)", "Clearance", "20.35", f"release {held['run_id']}"):
        assert part in held["diagnosis"]


def test_release_publishes_the_same_run_and_resets_the_baseline(space, berths, held):
    assert "Oil jetty" in space.cli("preview", "berths", "--run", held["run_id"]).out

    run = release(space, held).json

    assert (run["run_id"], run["state"], run["diagnosis"]) == (held["run_id"], "published", None)
    assert berths.exported() == NEW_DEPTHS
    assert rungs(run)["depth"] == "released"
    assert "checked by pilots" in space.cli("show", run["run_id"]).out
    assert berths.audited()[0] == ("pilots", "run_released")
    assert not list(space.home.glob("data/quarantine/**/*.parquet"))
    assert "already released by pilots" in release(space, held).err
    assert berths.collect(NEW_DEPTHS, **RELABELLED)["state"] == "unchanged"
    later = berths.collect(ROWS, **RELABELLED)
    assert (later["state"], later["drift_events"]) == ("published", [])


def test_release_keeps_rows_that_break_the_contract_out(space, berths):
    held = berths.collect([*NEW_DEPTHS, ("Dry dock", "99.00", "None")], **RELABELLED)
    run = release(space, held).json
    assert (run["records"], run["quarantined"]) == (4, 1)
    assert len(space.cli("show", run["run_id"], "--json").json["first_rejects"]) == 1


def test_release_cannot_supply_a_required_field(space, site, berths):
    site.serve("/berths", "<html><body><p>Closed for upkeep</p></body></html>", "text/html")
    held = space.run("berths")
    done = release(space, held)
    assert (done.code, done.json["state"], done.json["decision"]) == (3, "quarantined", None)
    assert "was not released" in done.err
    assert f"preview berths --run {held['run_id']}" in held["diagnosis"]
    assert berths.exported() == ROWS


def test_release_of_narrowed_values(space, depths):
    depths.define([field("berth"), field("depth", "float")])
    depths.collect(*(f"b{n},{n}.{n % 9 + 1}" for n in range(40)))
    held = depths.collect(*(f"b{n},{n + 50}" for n in range(40)))
    assert "type_narrowed" in held["diagnosis"]
    assert release(space, held).code == 0
    assert depths.collect(*(f"b{n},{n + 51}" for n in range(40)))["state"] == "published"


def test_release_of_an_empty_result(space, depths):
    depths.define()
    depths.collect("north,1.50")
    held = depths.collect()
    assert release(space, held).json["state"] == "published"
    assert depths.exported() == []
    assert depths.collect()["state"] == "unchanged"
    assert depths.collect("north,1.75")["state"] == "published"


def test_a_list_that_ends_early_is_held_even_after_a_rebuild_until_it_is_released(space, site):
    site.routes["/tenders"] = lambda visit: visit.reply(tenders(visit.query)[1], headers={"Content-Type": HTML})
    paging = {"kind": "pages", "style": "next_link", "next": "a[rel=next]"}
    container = {"kind": "html", "rows": "li.tender"}
    space.add("tenders", f"{site.url}/tenders", [css("ref", ".ref"), css("title", "h2")], container, discovery=paging)
    space.run("tenders")
    assert space.cli("reprocess", "tenders").code == 0
    first_page = tenders({})[1].partition("<a ")[0] + "<button>Load more</button>"
    site.serve("/tenders", first_page, HTML)

    held = space.run("tenders")

    assert "went on to page 2" in held["diagnosis"]
    assert release(space, held).json["records"] == 3
    site.serve("/tenders", first_page + "<!-- later -->", HTML)
    assert space.run("tenders")["state"] == "published"


def test_release_fills_a_blanked_optional_field(space, berths):
    rows = tuple((berth, depth, f"{cargo} in bulk") for berth, depth, cargo in NEW_DEPTHS)
    blanked = berths.collect(rows, cargo_label="Handles")
    assert (blanked["state"], berths.exported()[0][2]) == ("published", None)

    run = release(space, blanked).json

    assert run["replaces"] == blanked["run_id"]
    assert berths.exported() == rows
    assert len(space.curated("berths")) == 8
    assert rungs(berths.collect(cargo_label="Handles"))["cargo"] == "declared"


@pytest.mark.parametrize(
    ("owner", "step", "state"), [(RunFolders, "publish", "quarantined"), (Runs, "finish", "published")]
)
def test_a_kill_leaves_a_release_undone_or_done(space, berths, held, monkeypatch, owner, step, state):
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, kill)
        with pytest.raises(Killed):
            release(space, held)

    assert berths.collect(NEW_DEPTHS, **RELABELLED, note="later")["state"] == state
    assert space.cli("show", held["run_id"], "--json").json["state"] == state
    release(space, held)
    assert berths.exported() == NEW_DEPTHS
    assert berths.audited().count(("pilots", "run_released")) == 1


def test_a_repair_whose_release_was_killed_is_still_announced(space, berths, monkeypatch):
    held = berths.collect([*ROWS, ("Dry dock", "99.00", "Hulls"), ("Slipway", "98.00", "Boats")], cargo="c2")
    with monkeypatch.context() as patch:
        patch.setattr(RunFolders, "publish", kill)
        with pytest.raises(Killed):
            release(space, held)
    kinds = [event["kind"] for event in release(space, held).json["drift_events"]]
    assert (kinds.count("selector_repaired"), len(berths.repairs())) == (1, 1)


def test_a_damaged_raw_file_stops_a_release_and_spoils_nothing(space, held):
    about = space.cli("show", held["run_id"], "--json").json
    (path,) = space.home.glob(f"data/raw/**/run_id={held['run_id']}/{about['raw_files'][0]['file']}")
    content = path.read_bytes()
    path.write_bytes(content + b" ")
    assert release(space, held).code != 0
    assert space.cli("show", held["run_id"], "--json").json == about
    path.write_bytes(content)
    assert release(space, held).code == 0


def test_reject_closes_a_run_and_keeps_the_baseline(space, berths, held):
    assert space.cli("reject", held["run_id"][-8:], "--by", "pilots").code == 0
    assert berths.audited()[0] == ("pilots", "run_rejected")
    assert "quarantined (rejected)" in space.cli("runs").out
    assert "already rejected by pilots" in release(space, held).err
    assert berths.collect(NEW_DEPTHS, **RELABELLED)["state"] == "quarantined"
    assert berths.exported() == ROWS


def test_only_a_held_run_can_be_decided_on_and_only_by_name(space, berths, held):
    good = space.cli("runs", "--json").json[-1]
    assert "published, not held" in release(space, good).err
    assert "published, not held" in space.cli("reject", good["run_id"]).err
    assert space.cli("release", held["run_id"], "--by", " ").code == 2
