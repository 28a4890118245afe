from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest

from catalog_crawler import CatalogCrawlerError, scan
from tests.support import field

SERIES = {"snapshot_on_pull": True}


def test_state_gives_its_latest_run(depths):
    depths.define()
    first = depths.collect("A,1.5")
    depths.collect("A,2.5")
    unchanged = depths.collect("A,2.5")
    assert depths.collect("A,deep")["state"] == "quarantined"

    assert isinstance(scan("depths"), pl.LazyFrame)
    assert scan("depths").collect().rows() == [("A", Decimal("2.50"))]
    assert depths.exported("--runs", "all") == ["A,1.50", "A,2.50"]
    assert depths.exported("--run", first["run_id"]) == ["A,1.50"]
    assert depths.exported("--run", unchanged["run_id"]) == ["A,2.50"]
    assert depths.exported("--as-of", first["finished_at"]) == ["A,1.50"]


def test_a_series_gives_all_its_runs_or_the_latest_row_per_key(depths):
    depths.define(discovery=SERIES, contract={"key": ["berth"]})
    first = depths.collect("A,1.5", "B,7.5")
    depths.collect("A,2.5")

    assert depths.exported() == ["A,1.50", "B,7.50", "A,2.50"]
    assert depths.exported("--runs", "latest") == ["A,2.50"]
    assert depths.exported("--latest-per-key") == ["B,7.50", "A,2.50"]
    then = datetime.fromisoformat(first["finished_at"])
    assert scan("depths", as_of=then, latest_per_key=True).collect()["depth"].to_list() == [1.5, 7.5]
    assert scan("depths", as_of=date(2001, 1, 1)).collect().shape == (0, 2)


def test_an_added_field_is_null_in_earlier_runs(depths):
    depths.define(discovery=SERIES)
    depths.collect("A,1.5")
    depths.define([field("tide", "int"), *reversed(depths.fields)], discovery=SERIES)
    assert depths.collect("A,2.5,3", header="berth,depth,tide")["schema_ref"] == "depths@v1"
    assert depths.exported() == ["None,1.50,A", "3,2.50,A"]


def test_an_added_struct_member_is_null_in_earlier_runs(space, site):
    url = site.serve("/calls", [{"holds": [{"tonnes": 4, "goods": "salt"}]}])
    for members in ([field("tonnes", "int")], [field("goods"), field("tonnes", "int")]):
        space.add("calls", url, [field("holds", "list<struct>", fields=members)], "json", discovery=SERIES)
        space.run("calls")
    assert [row["holds"][0] for row in space.export("calls")] == [
        {"goods": None, "tonnes": 4},
        {"goods": "salt", "tonnes": 4},
    ]


def test_a_pinned_consumer_keeps_its_version_and_is_told_what_it_misses(depths, space, caplog):
    depths.define(discovery=SERIES)
    depths.collect("A,1.5")
    depths.define([field("berth"), field("depth", "float")], schema_ref="depths@v2", discovery=SERIES)
    depths.collect("A,2.5")

    assert depths.exported() == ["A,2.5"]
    assert "left out" in caplog.text
    assert depths.exported("--schema", "depths@v1") == ["A,1.50"]
    space.cli("reprocess", "depths")
    assert depths.exported() == ["A,1.5", "A,2.5"]
    assert depths.exported("--schema", "v1") == ["A,1.50"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"schema": "v2"}, "depths@v1"),
        ({"latest_per_key": True}, "has no key"),
        ({"as_of": "yesterday"}, "is not a time"),
        ({"as_of": "0001-01-01T00:00+10:00"}, "is not a time"),
        ({"runs": "last"}, '"latest" or "all"'),
        ({"run_id": "nothing"}, "no run"),
        ({"run_id": "nothing", "runs": "all"}, "that run alone"),
    ],
)
def test_refusals(depths, options, words):
    depths.define()
    with pytest.raises(CatalogCrawlerError, match=words):
        scan("depths", **options)


def test_a_source_that_never_ran_has_columns_and_says_so(depths, space):
    depths.define()
    done = space.cli("export", "depths")
    assert (done.code, done.out) == (0, "berth,depth\n")
    assert "No published rows" in done.err
    assert space.cli("export", "depths", "--format", "json").json == []
