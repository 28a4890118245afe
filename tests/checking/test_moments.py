from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_crawler.checking.moments import MomentReader
from catalog_crawler.spec.field import ContractField
from tests.checking.support import SEEDED, Rejected, refusal, typed

NOON = "2026-03-04T12:00:00Z"


def test_days_that_need_no_setting(space):
    texts = ["2026-03-04", "2026/3/4", "20260304", "4.3.2026", "4 March 2026", "Wed, Mar 4th, 2026", "04-MAR-26"]
    texts += ["2026年3月4日", "２０２６/３/４", "2026-03-04 00:00:00"]
    assert typed(space, texts, "date") == ["2026-03-04"] * len(texts)


def test_what_is_no_day_is_rejected(space):
    texts = ["2026-02-30", "03/04/26", "46085", "March 2026", "10-15 May", "0000-00-00", "2026-03-04 10:00"]
    assert typed(space, texts, "date") == [Rejected()] * len(texts)


@pytest.mark.parametrize(("other", "day"), [("13/04/2026", "2026-04-03"), ("04/13/2026", "2026-03-04")])
def test_the_column_shows_whether_days_come_first(space, other, day):
    assert typed(space, ["03/04/2026", other], "date") == [day, "2026-04-13"]


@pytest.mark.parametrize("others", [[], ["13/04/2026", "04/13/2026"]])
def test_two_readings_name_the_setting(space, others):
    assert "format" in refusal(space, ["03/04/2026", *others], "date")


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        ("pt", "4 de março de 2026"),
        ("de", "4. Mär. 2026"),
        ("pt", "quarta-feira, 4 de março de 2026"),
        ("es", "mar 4, 2026"),
        ("es", "mié 4 mar 2026"),
        ("ru", "4 марта 2026"),
    ],
)
def test_month_names_in_other_languages(space, locale, text):
    assert typed(space, [text], "date", locale=locale) == ["2026-03-04"]


def test_times_that_need_no_format(space):
    texts = [NOON, "2026-03-04 13:00", "2026-03-04T07:00-05:00", "4 Mar 2026 1 PM", "20260304T120000Z"]
    texts += ["2026-03-04T12Z", "2026-03-04T13", "202603041300"]
    texts += ["Wed, 04 Mar 2026 12:00:00 GMT", "2026-03-04 13:00 CET", "2026-03-04 17:30:00.000 +0530"]
    assert typed(space, texts, "timestamp", tz="Europe/Berlin") == [NOON] * len(texts)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"format": "%m/%d/%y %I:%M %p"}, "3/4/26 1:00 PM"),
        ({"format": "%Y%m%d%H"}, "2026030413"),
        ({"format": "%d/%m/%Y %H:%M%z"}, "04/03/2026 14:00+02:00"),
        ({"format": "%d/%m/%Y %H:%M:%S.%f"}, "04/03/2026 13:00:00.000"),
        ({"format": "%d/%m/%Y %H:%MZ"}, "04/03/2026 12:00Z"),
        ({"format": "%d/%m/%Y %H:%M UTC"}, "04/03/2026 12:00 UTC"),
        ({"format": "%d/%m/%Y %H:%M", "tz": "+12:00"}, "04/03/2026 24:00"),
        ({"tz": "+12:00"}, "2026-03-04T24:00:00"),
        ({"format": "epoch_seconds"}, "1772625600"),
        ({"format": "%s"}, "1772625600"),
        ({"format": "epoch_millis"}, "1772625600000"),
        ({"format": "excel_serial"}, "46085.5416666667"),
        ({"zones": {"EST": "-05:00"}}, "2026-03-04 07:00 EST"),
        ({"round": "half_up"}, "2026-03-04 12:59:59.7"),
        ({"shift": "-30m"}, "2026-03-04 13:30"),
    ],
)
def test_declared_spellings(space, options, text):
    assert typed(space, [text], "timestamp", **{"tz": "Europe/Berlin", **options}) == [NOON]


@pytest.mark.parametrize(
    ("options", "texts", "cause"),
    [
        ({}, ["2026-03-04 07:00 CST"], "zones"),
        ({}, ["04.03.2026 00:00-01:00"], "period"),
        ({}, ["2026-03-04 00:00-04:00", "2026-03-04 04:00-08:00", "2026-03-04 08:00-12:00"], "period"),
        ({}, ["2026-03-04 24:30", "2026-03-04 13:00 PM"], "format"),
        ({"format": "epoch_seconds"}, ["1772625600000"], "format"),
        ({"format": "epoch_millis"}, ["1772625600"], "epoch_seconds"),
        ({"shift": "999999d"}, ["9998-01-01"], "calendar"),
    ],
)
def test_times_that_would_be_misread_are_rejected(space, options, texts, cause):
    assert typed(space, texts, "timestamp", tz="UTC", **options) == [Rejected(cause)] * len(texts)


def test_a_steady_offset_is_no_period(space):
    texts = ["2026-03-04 04:00-05:00", "2026-03-04 07:00-05:00"]
    assert typed(space, texts, "timestamp") == ["2026-03-04T09:00:00Z", NOON]


def test_a_time_without_a_zone_names_the_setting(space):
    assert "Set tz" in refusal(space, ["2026-03-04 12:00"], "timestamp")


def test_the_day_of_an_epoch_is_the_local_one(space):
    assert typed(space, ["1772625600"], "date", format="epoch_seconds", tz="Pacific/Auckland") == ["2026-03-05"]


@SEEDED
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S"]),
    st.booleans(),
)
def test_any_spelling_gives_the_time_back(times, spelling, declared):
    # The 13th shows whether days come first.
    times = [time.replace(microsecond=0) for time in times] + [datetime.combine(date(2026, 1, 13), datetime.min.time())]
    reader = MomentReader(ContractField(name="v", type="timestamp", format=spelling if declared else None), None)
    assert reader.read(pl.Series([time.strftime(spelling) for time in times]), can_wait=False).values.to_list() == times


@pytest.mark.parametrize(("text", "spelling"), [("2026-3", "%Y-%m"), ("3/2026", "%m/%Y"), ("2026M03", "%YM%m")])
def test_a_month_needs_no_leading_zero(space, text, spelling):
    assert typed(space, [text], "date", format=spelling) == ["2026-03-01"]


def test_a_date_with_no_separators_needs_all_its_digits(space):
    assert typed(space, ["01032026", "1032026"], "date", format="%d%m%Y") == ["2026-03-01", Rejected("does not fit")]
