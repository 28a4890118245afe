"""The order of files by their names, which often hold a date that does not sort as text."""

import re
from collections.abc import Sequence

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = {
    "Y": r"(?P<year>(?:19|20)\d\d)",
    "y": r"(?P<year>\d\d)",
    "m": r"(?P<month>0[1-9]|1[0-2]|(?<!\d)[1-9](?!\d))",
    "b": r"(?<![a-z])(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)(?![a-z])",
    "q": r"(?<![a-z])q(?P<month>[1-4])",
    "d": r"(?P<day>0[1-9]|[12]\d|3[01]|(?<!\d)[1-9](?!\d))(?:st|nd|rd|th)?",
}


def _form(codes: str) -> re.Pattern[str]:
    return re.compile(r"(?<!\d)" + r"(?:[-_./, ]|%20){0,2}".join(map(_PARTS.__getitem__, codes)) + r"(?!\d)", re.I)


_SORTS_AS_TEXT = _form("Ymd")
# The first group that fits all names counts. Its forms are readings of the same text.
_GROUPS = [
    [_form(codes) for codes in group.split()]
    for group in ("dbY", "bdY", "Ybd", "dmY mdY", "bY", "Yb", "dby", "qY", "Ym", "mY")
]


def orders_by_name(names: Sequence[str]) -> list[list[int]]:
    """The names' places, oldest first. There are two orders where day and month can be read either way."""
    plain = sorted(range(len(names)), key=lambda n: re.sub(r"\d+", lambda digits: digits[0].zfill(20), names[n]))
    if all(map(_SORTS_AS_TEXT.search, names)):
        return [plain]
    for group in _GROUPS:
        if readings := [dates for form in group if (dates := _dates(form, names))]:
            return [sorted(plain, key=dates.__getitem__) for dates in readings]
    return [plain]


def _dates(form: re.Pattern[str], names: Sequence[str]) -> list[tuple[int, int, int]] | None:
    dates = []
    for name in names:
        if not (match := form.search(name)):
            return None
        month, year = match["month"].lower(), match["year"]
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        century = 0 if len(year) == 4 else 1900 if year > "68" else 2000
        dates.append((century + int(year), number, int(match.groupdict().get("day", 1))))
    return dates
