"""The parts of a written time: its day, its time of day and its offset."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache

import polars as pl

from catalog_crawler.checking.columns import DURATION, Undecided, map_distinct
from catalog_crawler.spec.base import parse_offset, parse_zone
from catalog_crawler.spec.errors import Held, quoted

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name: n for n, month in enumerate(_MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_NAME = re.compile(r"[^\W\d_]+\.?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")
# As in "10-15 May" or "May 10-15", where 15 is no year.
_STRETCH_OF_DAYS = re.compile(r"(?:^|\s)[0-9]+ ?[-–] ?[0-9]+(?:\s|$)")
_CLOCK = re.compile(
    r"([0-9]{1,2})(?:[:h]?([0-5][0-9])(?::?([0-5][0-9])(?:[.,]([0-9]{1,9}))?)?)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE
)


def parse_clock(text: str) -> timedelta | None:
    """The time since midnight. 24:00 is the next one."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hour, fraction = int(match[1]), (match[4] or "").ljust(6, "0")
    if match[5]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if match[5].lower() == "p" else 0)
    clock = timedelta(hours=hour, minutes=int(match[2] or 0), seconds=int(match[3] or 0))
    clock += timedelta(microseconds=int(fraction[:6]))
    return clock if clock <= timedelta(days=1) else None


@dataclass
class ClockReader:
    """Reads the times of day of one column. Among times such as 130 and 2330, 30 is 00:30 that lost its zeros."""

    digits: int = 0

    def read(self, text: pl.Series) -> pl.Series:
        for value in text.drop_nulls().unique().to_list():
            if value.isdigit() and 3 <= len(value) <= 6:
                self.digits = max(self.digits, len(value) + len(value) % 2)
        return map_distinct(text, lambda v: parse_clock(v.zfill(self.digits) if v.isdigit() else v), DURATION)


def parse_zone_suffix(text: str, declared: dict[str, str], zone: str | None) -> timedelta | None:
    if text in declared:
        return parse_offset(declared[text])
    if text.upper() in ("Z", "UT", "UTC", "GMT"):
        return timedelta()
    if zone:
        # An abbreviation alone is not unique (CST, IST); one that the field's own zone uses is.
        for month in (1, 7):
            moment = datetime(2020, month, 1, tzinfo=parse_zone(zone))
            if moment.tzname() == text:
                return moment.utcoffset()
    return parse_offset(text)


@cache
def _local_month_numbers(locale: str) -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        name.casefold().removeprefix("de ").rstrip("."): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, context, locale.replace("-", "_")).items()
    }


@cache
def _local_weekdays(locale: str) -> dict[str, str]:
    from babel.dates import get_day_names

    names = [get_day_names(width, "format", locale.replace("-", "_")) for width in ("wide", "abbreviated")]
    return {name.casefold().rstrip("."): _WEEKDAYS[number] for days in names for number, name in days.items()}


def with_english_names(text: pl.Series, locale: str) -> pl.Series:
    months, weekdays = _local_month_numbers(locale), _local_weekdays(locale)

    def translate(match: re.Match[str]) -> str:
        word = match[0].casefold().rstrip(".")
        # Publishers cut names shorter or longer than the standard abbreviation.
        fitting = {number for name, number in months.items() if len(word) >= 3 and name.startswith(word)}
        number = months.get(word) or (fitting.pop() if len(fitting) == 1 else None)
        return _MONTHS[number - 1][:3].title() if number else match[0]

    def in_english(value: str) -> str:
        first = re.match(r"([^\W\d_]+(?:-[^\W\d_]+)?)\.?(?=,? [0-9].*[^\W\d_]{3}|, )", value)
        # In Spanish, "mar" is a Tuesday before the day and March after it.
        if first and (weekday := weekdays.get(first[1].casefold())):
            return weekday + _NAME.sub(translate, value[first.end() :])
        return _NAME.sub(translate, value)

    return map_distinct(text, in_english, pl.String())


@dataclass
class DayReader:
    """Reads the days of one column over a whole run, and remembers whether they put the day or the month first."""

    name: str
    day_first: bool | None = None

    def read(self, text: pl.Series, *, can_wait: bool) -> pl.Series:
        readings = {value: _readings(value) for value in text.drop_nulls().unique(maintain_order=True).to_list()}
        if self.day_first is None:
            self._decide(readings, can_wait)
        return map_distinct(text, lambda value: readings[value][self.day_first is False], pl.Date())

    def _decide(self, readings: dict[str, tuple[date | None, date | None]], can_wait: bool) -> None:
        shown = {first is not None for first, second in readings.values() if (first is None) != (second is None)}
        if len(shown) == 1:
            self.day_first = shown.pop()
            return
        if doubtful := next((value for value, (first, second) in readings.items() if first != second), None):
            if can_wait and not shown:
                raise Undecided
            raise Held(
                f"{self.name}: in {quoted(doubtful)} the day or the month may come first, and the column does not "
                'show which. Set format on the field, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M".'
            )


def _readings(text: str) -> tuple[date | None, date | None]:
    """The day if days come first, and if months do. Most spellings give the same for both."""
    text = _WEEKDAY.sub("", text.casefold())
    if match := re.fullmatch(r"([0-9]{1,2})([-/. ])([0-9]{1,2})\2([0-9]{4})", text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        # Nobody writes month.day.year.
        return _day(year, second, first), _day(year, *((second, first) if match[2] == "." else (first, second)))
    day = _year_first(text) or _with_month_name(text)
    return day, day


def _year_first(text: str) -> date | None:
    match = re.fullmatch(r"([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})日?", text)
    match = match or re.fullmatch(r"([0-9]{4})([0-9]{2})([0-9]{2})", text)
    return _day(*map(int, match.groups())) if match else None


def _with_month_name(text: str) -> date | None:
    parts = re.findall(r"[0-9]+|[^\W\d_]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b", "", text))
    months = [_MONTH_NUMBERS[part] for part in parts if part in _MONTH_NUMBERS]
    numbers = [part for part in parts if re.fullmatch("[0-9]{1,4}", part)]
    if (len(parts), len(months), len(numbers)) != (3, 1, 2):
        return None
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    if len(year) != 2:
        return _day(int(year), months[0], int(day))
    if _STRETCH_OF_DAYS.search(text):
        return None
    # Two digits follow POSIX: 69 to 99 are of the last century.
    return _day(int(year) + (1900 if int(year) >= 69 else 2000), months[0], int(day))


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if year >= 1000 else None
    except ValueError:
        return None
