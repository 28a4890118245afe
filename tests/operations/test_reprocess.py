from tests.support import field

SERIES = {"snapshot_on_pull": True}
MAPPED = {"berth": {"map": {"A": "North"}}}
RENAMED = {"depth": {"extract": {"match": "depth|sounding"}}, "berth": {"extract": {"match": "berth|quay"}}}


def states(space, *arguments):
    return [run["state"] for run in space.cli("reprocess", "depths", "--json", *arguments).json]


def test_runs_are_rebuilt_in_place_with_no_request(depths, space, site):
    depths.define(discovery=SERIES)
    first = depths.collect("A,1.5")
    depths.collect("A,2.5")
    depths.define(discovery=SERIES, fields=[depths.fields[0] | MAPPED["berth"], depths.fields[1]])
    site.visits.clear()

    assert states(space) == states(space) == ["published"] * 2

    assert not site.visits
    assert depths.exported() == ["North,1.50", "North,2.50"]
    assert depths.exported("--schema", "v1") == depths.exported()
    assert depths.exported("--as-of", first["finished_at"]) == ["North,1.50"]
    assert len(space.curated("depths")) == 2
    assert space.cli("show", first["run_id"], "--json").json["state"] == "superseded"
    assert states(space, "--outdated") == []


def test_rebuilding_an_old_run_does_not_make_it_the_current_state(depths, space):
    depths.define()
    first = depths.collect("A,1.5")
    depths.collect("A,2.5")
    assert states(space, "--run", first["run_id"]) == states(space, "--run", first["run_id"]) == ["published"]
    assert depths.exported() == ["A,2.50"]
    assert len(space.curated("depths")) == 2
    assert space.run("depths")["state"] == "unchanged"


def test_a_rebuild_that_is_held_leaves_the_original(depths, space):
    depths.define()
    depths.collect("A,1.5")
    depths.define([depths.fields[0], depths.fields[1] | {"range": [5, 9]}])
    assert space.cli("reprocess", "depths").code == 3
    assert depths.exported() == ["A,1.50"]
    assert states(space, "--outdated") == ["quarantined"]


def mend(depths, **options):
    depths.define([spec | RENAMED[spec["name"]] for spec in depths.fields], **options)


def test_a_mended_entry_fills_the_gaps_in_a_series(depths, space):
    depths.define(discovery=SERIES)
    depths.collect("A,1.5", header="quay,sounding")
    depths.collect("A,2.5")
    assert states(space) == ["published"]
    mend(depths, discovery=SERIES)
    assert states(space) == states(space) == ["published"] * 2
    assert depths.exported() == ["A,1.50", "A,2.50"]


def test_a_state_that_was_held_again_and_again_is_published_once(depths, space):
    depths.define()
    for _ in range(3):
        depths.collect("A,1.5", header="quay,sounding")
    mend(depths)
    assert states(space) == states(space) == ["published"]
    assert len(space.curated("depths")) == 1


def test_altered_raw_bytes_are_not_believed(depths, space):
    depths.define()
    depths.collect("A,1.5")
    next(space.home.glob("data/raw/**/*.csv")).write_text("berth,depth\nA,9.5\n")
    done = space.cli("reprocess", "depths")
    assert (done.code, "altered" in done.err) == (1, True)
    assert depths.exported() == ["A,1.50"]


def test_a_failed_run_cannot_be_rebuilt(depths, space):
    depths.define([field("berth")])
    failed = space.run("depths")
    assert "did not fetch all its files" in space.cli("reprocess", "depths", "--run", failed["run_id"]).err
