from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from catalog_crawler.spec.timetable import Timetable, parse_rule
from tests.support import field


def at(text):
    return datetime.fromisoformat(text).timestamp()


def slots(when, start, count, zone="UTC", shape="%Y-%m-%d %H:%M"):
    timetable, moment, found = Timetable.of("s", when, zone), at(start), []
    while len(found) < count and (moment := timetable.after(moment)) is not None:
        assert timetable.before(moment) == moment == timetable.before(moment + 59)
        found.append(datetime.fromtimestamp(moment, ZoneInfo(zone)).strftime(shape))
    return found


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("0 6 * * 1", ["01-05 06:00", "01-12 06:00"]),
        ("cron(0 6 ? * 1 *)", ["01-04 06:00", "01-11 06:00"]),
        ("cron(0 6 * * 0)", ["01-04 06:00"]),
        ("cron(0 6 * * 7)", ["01-04 06:00"]),
        ("cron(0 6 ? * 7 *)", ["01-03 06:00"]),
        ("cron(0 6 ? * 2/2 *)", ["01-02 06:00", "01-05 06:00", "01-07 06:00"]),
        ("0 6 * * sat-sun", ["01-03 06:00", "01-04 06:00", "01-10 06:00"]),
        ("cron(0 6 ? * FRI-MON *)", ["01-02 06:00", "01-03 06:00", "01-04 06:00", "01-05 06:00", "01-09 06:00"]),
        ("cron(0 22-1 * * ? *)", ["01-01 01:00", "01-01 22:00", "01-01 23:00", "01-02 00:00"]),
        ("cron(0/25 * * * ? *)", ["01-01 00:25", "01-01 00:50", "01-01 01:00"]),
        ("cron(0 6 L * ? *)", ["01-31 06:00", "02-28 06:00"]),
        ("cron(0 6 LW * ? *)", ["01-30 06:00", "02-27 06:00"]),
        ("cron(0 6 ? * 6L *)", ["01-30 06:00", "02-27 06:00"]),
        ("cron(0 6 ? * FRIL *)", ["01-30 06:00"]),
        ("cron(0 6 ? * 3#2 *)", ["01-13 06:00", "02-10 06:00"]),
        ("cron(0 6 15W * ? *)", ["01-15 06:00", "02-16 06:00"]),
        ("cron(0 6 1W AUG ? *)", ["08-03 06:00"]),
        ("cron(0 6 31W * ? *)", ["01-30 06:00", "03-31 06:00", "05-29 06:00"]),
        ("0 6 13 * FRI", ["01-02 06:00", "01-09 06:00", "01-13 06:00"]),
        ("@monthly", ["02-01 00:00"]),
    ],
)
def test_cron_in_both_spellings(when, expected):
    assert slots(when, "2026-01-01T00:00Z", len(expected), shape="%m-%d %H:%M") == expected


def test_years_come_and_end():
    assert slots("cron(0 0 1 1 ? 2030,2099)", "2026-01-01T00:00Z", 5) == ["2030-01-01 00:00", "2099-01-01 00:00"]
    assert slots("0 0 29 2 *", "2026-01-01T00:00Z", 1) == ["2028-02-29 00:00"]
    assert Timetable.of("s", "cron(0 0 1 1 ? 2030)").before(at("2026-01-01T00:00Z")) is None


@pytest.mark.parametrize(
    ("when", "start", "expected"),
    [
        ("30 2 * * *", "2026-03-28T12:00Z", ["29 03:00+0200", "30 02:30+0200"]),
        ("0,30 2,3 * * *", "2026-03-28T12:00Z", ["29 03:00+0200", "29 03:30+0200", "30 02:00+0200"]),
        ("cron(30 2 * * ? *)", "2026-10-24T12:00Z", ["25 02:30+0200", "26 02:30+0100"]),
        ("30 2 * * *", "2026-10-25T01:10Z", ["26 02:30+0100"]),
        ("30 * * * *", "2026-10-25T00:00Z", ["25 02:30+0200", "25 02:30+0100", "25 03:30+0100"]),
        ("30 * * * *", "2026-03-29T00:00Z", ["29 01:30+0100", "29 03:30+0200"]),
    ],
    ids=["skipped", "skipped, beside a real one", "repeated", "asked in the repeat", "hourly back", "hourly forward"],
)
def test_when_the_clocks_change(when, start, expected):
    assert slots(when, start, len(expected), "Europe/Berlin", "%d %H:%M%z") == expected


def test_rates_are_even_and_spread_over_their_period():
    start = at("2026-10-25T00:00Z")
    firsts = sorted(Timetable.of(f"s{n}", "rate(1 minute)", "Europe/Berlin").after(start) - start for n in range(600))
    assert firsts[0] > 0 and firsts[-1] <= 60 and max(b - a for a, b in pairwise(firsts)) < 2
    daily = Timetable.of("s", "rate(1 day)", "Europe/Berlin")
    assert daily.gap(start) == 86_400 and daily.count(start, start + 10 * 86_400) == 10


def test_jitter_is_a_fixed_delay():
    start = at("2026-01-01T00:00Z")
    assert Timetable.of("s", "rate(5 minutes)", jitter="0s").after(start) == start + 300
    late = Timetable.of("s", "0 6 * * *", jitter="10m")
    assert 0 < late.after(start) - start - 6 * 3600 < 600 and late.gap(start) == 86_400


@pytest.mark.parametrize(
    ("when", "says"),
    [
        ("daily", "rate(5 minutes)"),
        ("rate(0 seconds)", "from 1 second"),
        ("rate(1 month)", "cron(0 6 1 * *)"),
        ("0 6 * *", "has 4"),
        ("0 0 6 * * *", "must be ?"),
        ("0 0 12 * * ?", "must be ?"),
        ("61 * * * *", "its minute"),
        ("*/0 * * * *", "its minute"),
        ("cron(0 6 ? * 0 *)", "1 to 7"),
        ("0 6 30 2 *", "no day fits"),
        ("cron(0 6 29 2 ? 2027)", "no day fits"),
    ],
)
def test_a_wrong_schedule_is_explained(when, says):
    with pytest.raises(ValueError) as refusal:
        parse_rule(when)
    assert says in str(refusal.value)


@pytest.mark.parametrize(
    ("schedule", "says"),
    [("hourly", "schedule: "), ({"when": "@daily", "timezone": "Berlin"}, "schedule.timezone"), ({}, "schedule.when")],
    ids=["text", "zone", "empty"],
)
def test_check_names_the_key(space, schedule, says):
    space.add("s", "http://127.0.0.1/d.csv", [field("n")], approve=False, schedule=schedule)
    done = space.cli("check", "s")
    assert done.code == 2 and says in done.err + done.out
