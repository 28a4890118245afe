from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_crawler.checking.times import TimeParts, TimeReader
from catalog_crawler.engine import batching
from catalog_crawler.reading.containers import grid
from catalog_crawler.spec.field import ContractField
from tests.checking.support import SEEDED, Rejected, typed
from tests.reading.support import held, read, rows
from tests.support import field

BERLIN = {"tz": "Europe/Berlin"}
MIDNIGHT = datetime(2024, 10, 27, tzinfo=UTC)


def utc(*hours, start=MIDNIGHT):
    return [(start + timedelta(hours=hour)).strftime("%Y-%m-%dT%H:%M:%SZ") for hour in hours]


def night(*clocks):
    return [f"2024-10-27 {clock}" for clock in clocks]


def composed(space, day, parts, **options):
    content = "day,part\n" + "".join(f"{day},{part}\n" for part in parts)
    return [at for (at,) in rows(space, content, [field("day", "timestamp", **options)])]


@pytest.mark.parametrize("direction", [1, -1])
def test_row_order_settles_the_hour_that_occurs_twice(space, direction):
    texts = night("01:30", "02:30", "02:30", "03:30")[::direction]
    assert typed(space, texts, "timestamp", **BERLIN) == utc(-0.5, 0.5, 1.5, 2.5)[::direction]


@pytest.mark.parametrize("clocks", [["02:30"], ["01:30", "02:30", "03:30"], ["02:30"] * 3])
def test_where_nothing_decides_the_message_names_the_setting(space, clocks):
    values = typed(space, night(*clocks), "timestamp", **BERLIN)
    assert values[clocks.index("02:30")] == Rejected("repeated_hour")


@pytest.mark.parametrize(("which", "hour"), [("first", 0.5), ("second", 1.5)])
def test_the_entry_can_say_which(space, which, hour):
    assert typed(space, night("02:30"), "timestamp", repeated_hour=which, **BERLIN) == utc(hour)


def test_a_flag_can_say_which(space):
    fields = [field("at", "timestamp", second_hour_when="dst = 'Y'", **BERLIN)]
    assert rows(space, "at,dst\n2024-10-27 02:00,Y\n2024-10-27 02:00,N\n", fields) == [(at,) for at in utc(1, 0)]


def test_a_time_that_clocks_skip_is_rejected(space):
    assert typed(space, ["2024-03-31 02:30"], "timestamp", **BERLIN) == [Rejected("does not exist")]


def interleaved(clocks, sites):
    return "at,site\n" + "".join(f"{at},{site}\n" for at in night(*clocks) for site in sites)


def test_interleaved_series_with_nothing_around_them_are_never_merged(space):
    content = interleaved(["02:00", "02:00"], "AB") + "2024-11-01 00:00,C\n"
    outcome = read(space, content, [field("at", "timestamp", **BERLIN), field("site")])
    assert outcome.rows[:-1] in ([], [(at, site) for at in utc(0, 1) for site in "AB"])
    assert len(outcome.rows[:-1]) + sum("repeated_hour" in why for why in outcome.rejects.values()) == 4


@pytest.mark.parametrize("batch_rows", [1, 2, 3, 5, 100])
def test_each_series_is_settled_by_itself_wherever_batches_end(space, monkeypatch, batch_rows):
    monkeypatch.setattr(grid, "_CELLS_PER_TABLE", 2 * batch_rows)
    monkeypatch.setattr(batching, "BATCH_ROWS", batch_rows)
    content = interleaved(["00:00", "01:00", "02:00", "02:00", "03:00"], "AB")
    expected = [(at, site) for at in utc(-2, -1, 0, 1, 2) for site in "AB"]
    assert rows(space, content, [field("at", "timestamp", **BERLIN), field("site")]) == expected


def test_another_sites_row_is_not_taken_for_a_clock_change(space):
    content = interleaved(["01:00", "02:00", "03:00"], "12")
    assert list(read(space, content, [field("at", "timestamp", **BERLIN), field("site", "int")]).rejects) == [4, 5]


@pytest.mark.parametrize(("options", "contract"), [({"series": ["site"]}, {}), ({}, {"key": ["at", "site"]})])
def test_series_are_told_apart_as_declared(space, options, contract):
    fields = [field("at", "timestamp", **BERLIN, **options), field("site", "int")]
    published = rows(space, interleaved(["01:00", "02:00", "02:00"], "12"), fields, contract=contract)
    assert published == [(at, site) for at in utc(-1, 0, 1) for site in (1, 2)]


def test_an_hour_ending_gives_the_start(space):
    assert composed(space, "2024-10-27", [1, "02:00", 24], hour_ending="part", tz="UTC") == utc(0, 1, 23)


def test_an_optional_time_whose_column_is_gone_is_null(space):
    fields = [field("day", "timestamp", hour_ending="part", second_hour_when="dst = 'Y'", **BERLIN), field("n", "int")]
    assert rows(space, "part,dst,n\n1,N,5\n", fields) == [(None, 5)]


def test_hours_ending_on_the_day_that_clocks_go_back(space):
    assert composed(space, "2024-10-27", [2, 3, 3, 4], hour_ending="part", **BERLIN) == utc(-1, 0, 1, 2)


@pytest.mark.parametrize("line", ["2024-10-27,25", "2024-03-31,3"])
def test_counted_hours_are_not_read_off_the_clock(space, line):
    assert "interval" in held(space, f"day,part\n{line}\n", [field("day", "timestamp", hour_ending="part", **BERLIN)])


@pytest.mark.parametrize(
    ("day", "hours", "start"),
    [("2024-10-27", 25, datetime(2024, 10, 26, 22)), ("2024-03-31", 23, datetime(2024, 3, 30, 23))],
)
def test_intervals_count_through_long_and_short_days(space, day, hours, start):
    options = {"interval": {"number": "part", "length": "30m"}, **BERLIN}
    expected = utc(*(half / 2 for half in range(2 * hours)), start=start)
    assert composed(space, day, range(1, 2 * hours + 1), **options) == expected


def test_an_interval_that_cannot_be_read_rejects_its_row(space):
    content = "at,n,step\n" + "".join(f"2024-10-27T00:00Z,{rest}\n" for rest in ("2,PT30M", "-1,1h", "x,1h", "1,P1M"))
    outcome = read(
        space, content, [field("at", "timestamp", interval={"number": "n", "length_column": "step", "first": 0})]
    )
    assert (outcome.rows, list(outcome.rejects)) == ([tuple(utc(1))], [3, 4, 5])


@pytest.mark.parametrize(
    ("clocks", "hours"),
    [(["7", "07:30", "7:30 pm", "12 AM", "24:00"], [7, 7.5, 19.5, 0, 24]), ([0, 15, 130, 2400], [0, 0.25, 1.5, 24])],
)
def test_a_day_and_a_clock(space, clocks, hours):
    assert composed(space, "2024-10-27", clocks, clock="part", tz="UTC") == utc(*hours)


def test_the_entrys_zone_is_the_default(space):
    assert rows(space, "at\n2024-10-27 10:00\n", [field("at", "timestamp")], timezone="+10:00") == [tuple(utc(0))]


CLOCKS_GO_BACK = {
    "Europe/Berlin": datetime(2024, 10, 27, 1, tzinfo=UTC),
    "America/New_York": datetime(2024, 11, 3, 6, tzinfo=UTC),
    "America/Santiago": datetime(2024, 4, 7, 3, tzinfo=UTC),
    "Australia/Lord_Howe": datetime(2024, 4, 6, 15, tzinfo=UTC),
}


@SEEDED
@given(
    st.sampled_from(list(CLOCKS_GO_BACK)),
    st.sampled_from([5, 15, 30]),
    st.integers(-30, 10),
    st.integers(1, 50),
    st.sampled_from([1, -1]),
)
def test_a_steady_series_is_placed_right_or_rejected(zone, minutes, start, length, direction):
    instants = [CLOCKS_GO_BACK[zone] + timedelta(minutes=minutes * n) for n in range(start, start + length)][
        ::direction
    ]
    text = pl.Series([instant.astimezone(ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M:%S") for instant in instants])
    reader = TimeReader(ContractField(name="at", type="timestamp"), zone)
    placed = reader.read_timestamps(text, TimeParts(), can_wait=False).values.to_list()
    assert all(found in (None, instant) for found, instant in zip(placed, instants, strict=True))
    if min(instants) < CLOCKS_GO_BACK[zone] - timedelta(hours=1) < max(instants) - timedelta(hours=2):
        assert placed == instants


HOURS = [field("day", "timestamp", interval={"number": "part", "length": "1h"}, **BERLIN)]


def test_an_hour_that_its_day_lacks_is_rejected(space):
    outcome = read(space, "day,part\n2024-10-27,25\n2024-10-28,24\n2024-10-28,25\n", HOURS)
    assert (outcome.rows, list(outcome.rejects)) == ([(time,) for time in utc(22, 46)], [4])
    assert "past the end of that day" in outcome.rejects[4]


def test_a_full_count_on_a_short_day_holds_the_run(space):
    assert "has 23 hours" in held(space, "day,part\n2024-03-31,4\n2024-03-31,24\n", HOURS)


@pytest.mark.parametrize(("start", "numbers"), [("2024-10-28", [25, 26]), ("2024-10-28 00:00", [24, 25])])
def test_a_series_runs_on_into_the_next_day(space, start, numbers):
    content = "day,part\n" + "".join(f"{start},{number}\n" for number in numbers)
    assert rows(space, content, HOURS) == [(time,) for time in utc(*(22 + number for number in numbers))]


def test_an_interval_number_below_the_first_names_the_setting(space):
    assert "set first" in read(space, "day,part\n2024-10-28,0\n2024-10-28,1\n", HOURS).rejects[2]
