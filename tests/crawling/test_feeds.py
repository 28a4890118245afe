import csv
import json
from xml.etree import ElementTree

import pytest

from tests.crawling.helpers import FIELDS, ROWS, add_files, answer
from tests.support import field


def feed(space, name="s"):
    """The run's state, and the rows of its feed."""
    path = space.home / "feed.json"
    run = space.run(name, "-s", "FEEDS=" + json.dumps({str(path): {"format": "json", "overwrite": True}}))
    return run["state"], [row["n"] for row in json.loads(path.read_text())]


def test_every_format_gets_the_published_rows(site, space):
    body = 'n,price,at,note\n1,-1.50,2026-01-02T03:04:05Z,"=1+1"\n2,,,é\x07\n' + "3,1,,\n" * 3 + "bad,1,,\n"
    fields = [*FIELDS, field("price", "decimal(5,2)"), field("at", "timestamp", tz="UTC"), field("note")]
    space.add("s", site.serve("/d.csv", body), fields)
    paths = {kind: space.write(f"feed.{kind}", "stale") for kind in ("json", "jsonl", "csv", "xml")}
    done = space.crawl("s", *(argument for path in paths.values() for argument in ("-O", path)))
    assert done.code == 0, done.err
    rows = json.loads(paths["json"].read_text())
    assert rows[0] == {"n": 1, "price": "-1.50", "at": "2026-01-02T03:04:05Z", "note": "=1+1"}
    assert rows == [json.loads(line) for line in paths["jsonl"].read_text().splitlines()] == space.export("s")
    assert list(csv.reader(paths["csv"].read_text().splitlines()))[:3] == [
        ["n", "price", "at", "note"],
        ["1", "-1.50", "2026-01-02T03:04:05Z", "'=1+1"],
        ["2", "", "", "é\x07"],
    ]
    assert paths["xml"].read_text().count("<item>") == 5
    assert "'item_scraped_count': 5" in done.err and "'item_dropped_count': 1" in done.err


def test_xml_is_well_formed_and_a_null_is_empty(site, space):
    space.add("s", site.serve("/d.csv", "n,note\n1,\n2,a\x07<b\n"), [*FIELDS, field("note")])
    space.run("s", "-s", "FEEDS=" + json.dumps({str(space.home / "feed.xml"): {"format": "xml"}}))
    assert [note.text for note in ElementTree.parse(space.home / "feed.xml").iter("note")] == [None, "a\ufffd<b"]


def test_unchanged_run_gives_the_last_rows_and_a_held_or_failed_one_none(site, space):
    add_files(site, space, 2)
    assert [feed(space), feed(space)] == [("published", [1, 2]), ("unchanged", [1, 2])]
    site.serve("/s/2.csv", "n\nbad\n")
    assert feed(space) == ("quarantined", [])
    site.routes["/s/2.csv"] = answer("", 404)
    assert feed(space) == ("failed", [])


def test_feed_is_appended_to_and_may_be_standard_output(site, space):
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    path = space.write("feed.jsonl", '{"n": 0}\n')
    done = space.crawl("s", "-o", path, "-o", "-:jsonl")
    assert [row["n"] for row in done.rows] == [1, 2, 3]
    assert path.read_text() == '{"n": 0}\n' + done.out


@pytest.mark.parametrize("place", ["{file}/feed.jsonl", "unknown://feed.jsonl"])
def test_feed_that_cannot_be_written_is_no_success(site, space, place):
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    done = space.crawl("s", "-O", place.format(file=space.write("file", "")))
    assert done.code == 1 and "feed could not be written" in done.err and "Traceback" not in done.err
