"""Cron expressions, in five fields or in EventBridge's six, as something that cronsim can step through."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo

from cronsim import CronSim, CronSimError

_MACROS = {"@HOURLY": "0 * * * *", "@DAILY": "0 0 * * *", "@WEEKLY": "0 0 * * 0", "@MONTHLY": "0 0 1 * *"}
_MACROS["@YEARLY"] = "0 0 1 1 *"
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_LAST_YEAR = 2199
_TERM = re.compile(r"(?:\*|([A-Z]{3}|[0-9]{1,4})(?:-([A-Z]{3}|[0-9]{1,4}))?)(?:/([1-9][0-9]{0,3}))?")


@dataclass(frozen=True)
class Cron:
    five_fields: str
    years: Sequence[int] = range(1970, _LAST_YEAR + 1)
    # EventBridge's 15W: the working day that is nearest to the 15th, within its month.
    working_day_near: int | None = None

    def after(self, moment: float, zone: tzinfo) -> float | None:
        start = datetime.fromtimestamp(moment, zone)
        while (year := next((year for year in self.years if year >= start.year), None)) is not None:
            if year > start.year:
                start = datetime(year - 1, 12, 31, 23, 59, 59, tzinfo=zone)
            for found in CronSim(self.five_fields, start):
                if found.year not in self.years:
                    start = found
                    break
                # In an hour that repeats, cronsim offers again what its first pass has had.
                if found.timestamp() > moment and self._is_its_day(found.date()):
                    return found.timestamp()
            else:
                break
        return None

    def _is_its_day(self, day: date) -> bool:
        if (wanted := self.working_day_near) is None:
            return True
        days = range(1, calendar.monthrange(day.year, day.month)[1] + 1)
        working = (number for number in days if day.replace(day=number).weekday() < 5)
        return wanted in days and day.day == min(working, key=lambda number: abs(number - wanted))


def parse_cron(text: str) -> Cron:
    fields = _MACROS.get(text.upper(), text).upper().split()
    if len(fields) not in (5, 6):
        raise ValueError(f"cron has five fields, or six as in EventBridge, and this has {len(fields)}.")
    minute, hour, day, month, weekday, *year = fields
    if year and "?" not in (day, weekday):
        order = "minute, hour, day, month, weekday and year"
        raise ValueError(f"six fields are EventBridge's {order}, and its day or its weekday must be ?.")
    day, weekday = ("*" if field == "?" else field for field in (day, weekday))
    near = re.fullmatch(r"([1-9]|[12][0-9]|3[01])W", day)
    if near and weekday != "*":
        raise ValueError(f"with {day} as the day, the weekday must be ? or *.")
    if near:
        day = f"{max(1, int(near[1]) - 2)}-{min(31, int(near[1]) + 2)}"
    plain = (
        _spelt_out(minute, "minute", 0, 59),
        _spelt_out(hour, "hour", 0, 23),
        ",".join(term if term in ("L", "LW") else _spelt_out(term, "day", 1, 31) for term in day.split(",")),
        _spelt_out(month, "month", 1, 12, _MONTHS),
        ",".join(_weekday(term, sunday=len(year)) for term in weekday.split(",")),
    )
    years = tuple(sorted(_values(year[0] if year else "*", "year", 1970, _LAST_YEAR)))
    cron = Cron(" ".join(plain), years, int(near[1]) if near else None)
    try:
        if cron.after(0, UTC) is not None:
            return cron
    except CronSimError:
        pass
    raise ValueError("no day fits it. Check the day against the month.")


def _weekday(term: str, sunday: int) -> str:
    """Sunday is 0 or 7 in five fields, and 1 in six."""
    if term.startswith("*"):
        return term if _values(term, "weekday", 0, 6) else ""
    special = re.fullmatch(r"(\w+?)(L|#[1-5])", term)
    days = _values(special[1] if special else "SAT" if term == "L" else term, "weekday", sunday, 7, _WEEKDAYS)
    return ",".join(f"{(day - sunday) % 7}{special[2] if special else ''}" for day in days)


def _spelt_out(field: str, what: str, low: int, high: int, names: Sequence[str] = ()) -> str:
    """A star stays, since cron treats such a field differently when the clocks change."""
    values = _values(field, what, low, high, names)
    return field if field.startswith("*") else ",".join(map(str, values))


def _values(field: str, what: str, low: int, high: int, names: Sequence[str] = ()) -> list[int]:
    """A range may wrap, as in 22-2 or FRI-MON."""
    hint = f", or {names[0]} to {names[-1]}" if names else ""
    wrong = ValueError(f'its {what} is "{field}". Use {low} to {high}{hint}, with "*", ",", "-" and "/".')

    def number(word: str) -> int:
        value = low + names.index(word) if word in names else int(word) if word.isdigit() else -1
        if not low <= value <= high:
            raise wrong
        return value

    values: list[int] = []
    for term in field.split(","):
        if not (match := _TERM.fullmatch(term)):
            raise wrong
        first = number(match[1]) if match[1] else low
        last = number(match[2]) if match[2] else first if match[1] and not match[3] else high
        top = low + len(names) - 1 if names else high
        stretch = range(first, last + 1) if first <= last else [*range(first, top + 1), *range(low, last + 1)]
        values += stretch[:: int(match[3] or 1)]
    return values
