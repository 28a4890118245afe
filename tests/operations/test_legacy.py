import io
import json
from datetime import datetime

import polars as pl
import pytest

from tests.support import field

FIELDS = [field("berth"), field("at", "timestamp"), field("depth_m", "decimal(6,2)")]
CSV = "berth,at,depth_m\n007,2026-07-01 13:00,1.50\nB,2026-07-01 14:00,1200\n"
RECORDS = [
    {"berth": "B", "at": "2026-07-01T13:00:00Z", "depth_m": 1200.0},
    {"berth": "007", "at": "2026-07-01T14:00:00+02:00", "depth_m": 1.5},
]


@pytest.fixture
def compare(space, site):
    space.add("depths", site.serve("/d.csv", CSV), FIELDS, contract={"key": ["berth"]}, timezone="Europe/Lisbon")
    assert "no published run" in space.cli("compare", "depths", "old.csv").err
    space.run("depths")
    return lambda name, content, *arguments: space.cli("compare", "depths", space.write(name, content), *arguments)


def test_the_same_values_agree_however_they_were_saved(compare):
    times = [datetime.fromisoformat(f"2026-07-01T{hour}:00") for hour in (13, 14)]
    pl.DataFrame({"berth": ["007", "B"], "at": times, "depth_m": [1.5, 1200]}).write_parquet(parquet := io.BytesIO())
    lines = "\n".join(map(json.dumps, RECORDS))
    european = "Berth;At;Depth (m)\r\nB;01/07/2026 14:00;1.200,0\r\n007;01/07/2026 13:00;1,5\r\n".encode("utf-16")
    for case in (
        ("old.json", json.dumps(RECORDS)),
        ("old.jl", lines),
        ("lines.json", lines),
        ("wrapped.json", {"items": RECORDS}, "--container", "rows=$.items"),
        ("old.parquet", parquet.getvalue()),
        ("old.csv", european, "--time-format", "%d/%m/%Y %H:%M"),
        ("old.csv", CSV.replace("depth_m", "metres"), "--column", "depth_m=metres"),
        ("old.csv", CSV.replace("1.50", "1.504"), "--tolerance", "0.01"),
    ):
        done = compare(*case, "--json")
        assert done.code == 0, (case[0], done.out, done.err)
        assert done.json["matched"] == 2
    for case, cause in (
        (("old.csv", european), "--time-format"),
        (("old.csv", CSV + "C,1\n"), "row 4"),
        (("old.csv", CSV.replace("berth", "quay")), "--column berth=HEADER"),
        (("old.csv", CSV, "--container", "encodng=x"), "--container encodng"),
    ):
        done = compare(*case)
        assert (done.code, cause in done.err) == (2, True), done.err


def test_differences_are_named(compare):
    old = "berth,depth_m,scraped\n007,1.51,x\n7,2,x\n7,2,x\n"
    done = compare("old.csv", old, "--json")
    counts = [done.json[key] for key in ("matched", "different", "missing", "extra", "duplicates", "fields")]
    assert (done.code, counts) == (1, [0, 1, 2, 1, {"ours": 0, "theirs": 1}, {"depth_m": 1}])
    assert (done.json["missing_columns"], done.json["extra_columns"]) == (["scraped"], ["at"])
    assert "1.51" in compare("old.csv", old).out
    assert compare("old.csv", "", "--json").json["extra"] == 2
    without_time = "berth,depth_m\n007,1.5\nB,1200\n"
    assert [compare("old.csv", without_time, *more).code for more in ((), ("--ignore", "at"))] == [1, 0]
