import pytest

from tests.crawling.discovery.dated import add_daily, days_asked, exported
from tests.crawling.helpers import FIELDS, refused

WINDOW = ("--window", "2026-07-01/2026-07-03")


@pytest.mark.parametrize(("revisions", "expected"), [("replace", [1, 3, 20, 21]), ("keep", [1, 2, 3, 20, 21])])
def test_only_a_revised_file_is_published_again(site, space, revisions, expected):
    add_daily(site, space, discovery={"revisions": revisions})
    first = space.run("s", *WINDOW)
    assert space.run("s", *WINDOW)["state"] == "unchanged"
    site.serve("/20260702.csv", "n\n20\n21\n")
    assert space.run("s", *WINDOW)["records"] == 2
    assert exported(space) == expected
    assert exported(space, "--runs", "all") == [1, 2, 3, 20, 21]
    assert exported(space, "--as-of", first["finished_at"]) == [1, 2, 3]
    assert space.cli("reprocess", "s").code == 0
    assert exported(space) == expected and space.run("s", *WINDOW)["state"] == "unchanged"
    assert space.cli("fixtures", "add", "s").code == space.cli("fixtures", "test").code == 0


def test_a_file_that_returns_to_its_earlier_bytes_is_revised_again(site, space):
    add_daily(site, space)
    for number in (1, 7, 1):
        site.serve("/20260701.csv", f"n\n{number}\n")
        space.run("s", "--window", "2026-07-01")
    assert exported(space) == [1]


def test_a_notice_in_place_of_a_file_is_not_marked_as_collected(site, space):
    add_daily(site, space)
    site.serve("/20260703.csv", "<p>Come back later</p>")
    assert "HTML came instead" in refused(space, *WINDOW, state="quarantined")
    site.serve("/20260703.csv", "n\n3\n")
    assert space.run("s", *WINDOW)["records"] == 3


def test_the_files_of_a_released_run_count_as_collected(site, space):
    add_daily(site, space)
    site.serve("/20260703.csv", "n\nx\ny\n")
    held = space.run("s", *WINDOW)
    assert space.cli("release", held["run_id"], "--by", "tests").code == 0
    assert space.run("s", *WINDOW)["state"] == "unchanged"


def test_a_known_file_is_asked_for_conditionally(site, space):
    add_daily(site, space)
    site.routes["/20260701.csv"] = lambda visit: (
        visit.reply("", 304) if visit.headers["If-None-Match"] == "a" else visit.reply("n\n1\n", 200, {"ETag": "a"})
    )
    space.run("s", "--window", "2026-07-01")
    assert space.run("s", *WINDOW)["records"] == 2
    assert [v.headers["If-None-Match"] for v in site.pages_visited if "01.csv" in v.path] == [None, "a"]
    assert exported(space) == [1, 2, 3]


def test_without_recheck_a_known_file_is_not_asked_for(site, space):
    add_daily(site, space, discovery={"recheck": False})
    space.run("s", "--window", "2026-07-02")
    site.visits.clear()
    space.run("s", *WINDOW)
    assert days_asked(site) == [1, 3]


def test_snapshots_of_a_dated_file_are_all_kept(site, space):
    add_daily(site, space, discovery={"snapshot_on_pull": True})
    assert [space.run("s", "--window", "2026-07-01")["state"] for _ in range(2)] == ["published"] * 2
    assert exported(space) == [1, 1]


def test_renaming_a_parameter_makes_no_file_new(site, space):
    site.serve("/2026-07-01/n", "n\n1\n")
    for name, state in (("a_day", "published"), ("the_day", "unchanged")):
        params = {name: {"period": "day", "tz": "UTC"}, "area": {"values": ["n"]}}
        space.add("s", f"{site.url}/{{{name}}}/{{area}}", FIELDS, discovery={"kind": "template", "params": params})
        assert space.run("s", "--window", "2026-07-01")["state"] == state
