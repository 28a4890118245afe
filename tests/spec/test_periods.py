import re
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.periods import Calendar
from catalog_crawler.spec.placeholders import filled
from tests.support import ROOT

BERLIN = ZoneInfo("Europe/Berlin")


def labels(periods):
    return [period.label for period in periods]


@pytest.mark.parametrize(
    ("unit", "window", "expected"),
    [
        ("day", "2024-02-28/2024-03-01", ["2024-02-28", "2024-02-29", "2024-03-01"]),
        ("day", "2026-06-30T23:30Z", ["2026-07-01"]),
        ("week", "2026-01-01/2026-01-05", ["2025-12-29", "2026-01-05"]),
        ("month", "2025-12-31/2026-02", ["2025-12-01", "2026-01-01", "2026-02-01"]),
        ("quarter", "2026", ["2026-01-01", "2026-04-01", "2026-07-01", "2026-10-01"]),
        ("year", "2025-06/2026-01", ["2025-01-01", "2026-01-01"]),
        ("15m", "2026-07-01T23:50/2026-07-02T00:00", ["2026-07-01T23:45", "2026-07-02T00:00"]),
    ],
)
def test_a_window_has_every_period_that_it_touches(unit, window, expected):
    assert labels(Calendar(unit, BERLIN).within(window)) == expected


@pytest.mark.parametrize("unit", ["15m", "hour", "2h", "day"])
@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_periods_cover_a_day_with_a_clock_change_exactly_once(unit, day, hours):
    periods = list(Calendar(unit, BERLIN).within(day))
    assert sum(p.end.timestamp() - p.start.timestamp() for p in periods) == hours * 3600
    assert [p.end.timestamp() for p in periods[:-1]] == [p.start.timestamp() for p in periods[1:]]


@pytest.mark.parametrize(
    ("unit", "release", "moment", "newest"),
    [
        ("day", "start", "2026-06-30T22:00", "2026-07-01"),
        ("day", "end+6h", "2026-03-29T04:00", "2026-03-28"),
        ("day", "start-11h", "2026-07-01T11:00", "2026-07-02"),
        ("month", "end+14d8h30m", "2026-02-15T07:30", "2026-01-01"),
        ("day", "end+2h30m", "2026-10-25T01:30", "2026-10-24"),
    ],
)
def test_a_period_is_released_at_its_time_and_not_a_second_before(unit, release, moment, newest):
    calendar, at = Calendar(unit, BERLIN, release), datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()
    assert next(calendar.released(datetime.fromtimestamp(at, UTC))).label == newest
    assert next(calendar.released(datetime.fromtimestamp(at - 1, UTC))).label < newest


def test_since_and_weekdays_leave_periods_out():
    calendar = Calendar("day", BERLIN, since="2026-07-03", weekdays=("mon", "fri"))
    assert labels(calendar.within("2026-06/2026-07-10")) == ["2026-07-03", "2026-07-06", "2026-07-10"]
    assert labels(islice(calendar.released(datetime(2026, 7, 8, tzinfo=UTC)), 5)) == ["2026-07-06", "2026-07-03"]


@pytest.mark.parametrize("window", ["", "yesterday", "2026-07-02/2026-07-01", "2026-13", "01/07/2026", "0001/9999"])
def test_a_window_that_is_none_is_refused(window):
    with pytest.raises(InvalidRequest, match="FROM/TO"):
        Calendar("day", BERLIN).within(window)


def test_the_placeholders_in_the_docs_give_what_they_show():
    (period,) = Calendar("day", ZoneInfo("America/Chicago")).within("2026-07-01")
    shown = dict(re.findall(r"^\| `(\{date.*\})` \| `(.*)` \|", (ROOT / "docs/series.md").read_text(), re.MULTILINE))
    assert len(shown) > 5 and {text: filled(text, {"date": period}) for text in shown} == shown
