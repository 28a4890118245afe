"""What values look like, and when two spellings are the same value."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from statistics import median

from catalog_crawler.checking.profile import kind_of

FIGURES = ("number", "money")
_CLOCK = re.compile(r"\d{1,2}:\d\d(?::\d\d)?\s*+(?:[ap]\.?m\.?)?(?:\s*[A-Z]{2,4})?", re.IGNORECASE)
_AMOUNT = re.compile(r"([-−]?)\s*+([^\w\s-]?)\s*+([-−]?)(\d{1,3}(?:,\d{3})+|\d+)(\.\d+)?\s*[^\w\s]?")
_ISO_DURATION = re.compile(r"P(?:0Y0M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:[\d.]+S)?)?")
_SPOKEN_DURATION = re.compile(r"(?:(\d+) ?d[a-z ]*)?(?:(\d+) ?h[a-z ]*)?(?:(\d+) ?min[a-z ]*)?")
_FIGURE = re.compile(r"(?<![-\d.])[-\d.]*\d")
_BARE_NUMBER = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_LABEL_IN_FRONT = re.compile(r"^[^\d:]{2,30}:\s+(?=\S)|^[^\W\d][^\d:]{1,24}:(?=\d)")

Values = Sequence[str | None]


@lru_cache(maxsize=16384)
def family_of(text: str) -> str:
    kind = kind_of(text)
    if kind in ("date", "timestamp"):
        return "date"
    if _CLOCK.fullmatch(text):
        return "clock"
    if kind != "text":
        return "money" if "Sc" in map(unicodedata.category, text) else "number"
    if re.match(r"https?://|/\w|\.\./", text):
        return "address"
    words = text.split()
    return "code" if len(words) <= 3 and len(text) <= 30 and re.search(r"\d", text) else "text"


def usual_family(values: Values) -> str | None:
    families = Counter(family_of(value) for value in values if value)
    return families.most_common(1)[0][0] if families else None


def are_alike(one: str | None, other: str | None) -> bool:
    """Whether a column of one family could be a column of the other."""
    return one == other or any({one, other} <= group for group in ({*FIGURES}, {"code", "text"}, {"code", "number"}))


@lru_cache(maxsize=16384)
def essence(text: str) -> str:
    """A value less its spelling: £1,201.50 is 1201.5, and both PT70M and 1 hr 10 mins are 70 minutes."""
    text = _LABEL_IN_FRONT.sub("", text.strip())
    if amount := _AMOUNT.fullmatch(text):
        number = Decimal(amount[4].replace(",", "") + (amount[5] or ""))
        return ("-" if amount[1] or amount[3] else "") + f"{number.normalize():f}"
    lasting = _ISO_DURATION.fullmatch(text) or _SPOKEN_DURATION.fullmatch(text.casefold())
    if lasting and any(lasting.groups()):
        days, hours, minutes = (int(part[:9]) if part else 0 for part in lasting.groups())
        return f"{(days * 24 + hours) * 60 + minutes} minutes"
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def agree(one: str, other: str) -> bool:
    """For single values, which gain and lose a word: `4` and `4 servings`, `Ann Lee` and `By Ann Lee`."""
    short, long = sorted((essence(one), essence(other)), key=len)
    if short == long:
        return bool(short)
    same_figures = _FIGURE.findall(short) == _FIGURE.findall(long)
    return bool(short) and same_figures and f" {short} " in f" {long} " and len(long) <= 2 * len(short) + 12


def is_distinctive(text: str) -> bool:
    """Whether it would be a surprise to meet the value by chance."""
    core = essence(text)
    figures = re.sub(r"\D", "", core).strip("0")
    return len(figures) >= 4 or (len(core) >= 8 and not core[0].isdigit())


def likeness(values: Values, known: Values) -> float:
    """From 0 to 1: how much a column looks like the one that was there."""
    new, old = [v for v in values if v][:100], [v for v in known if v][:100]
    if not new or not old:
        return 0.0
    family = usual_family(old)
    share = sum(are_alike(family_of(value), family) for value in new) / len(new)
    if family != "text":
        patterns = {_pattern(value) for value in old}
        same_family = sum(family_of(value) == family for value in new) / len(new)
        return (0.2 * share) + 0.4 * same_family + 0.4 * sum(_pattern(value) in patterns for value in new) / len(new)
    lengths = sorted(median(map(len, column)) for column in (new, old))
    common = [_common_words(column) for column in (new, old)]
    wording = len(common[0] & common[1]) / len(common[0] | common[1]) if any(common) else 0.5
    is_text = sum(family_of(value) == "text" for value in new) / len(new)
    return is_text * (0.3 + 0.4 * lengths[0] / lengths[1] + 0.3 * wording)


def as_number(core: str | None) -> float | None:
    return float(core) if core and _BARE_NUMBER.fullmatch(core) else None


def magnitude(values: Values) -> float | None:
    sizes = [abs(number) for value in values if value and (number := as_number(essence(value)))]
    return median(sizes) if sizes else None


def _pattern(text: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d[\d,]*", "9", text))[:12]


def _common_words(values: list[str]) -> set[str]:
    counts = Counter(word for value in values for word in set(essence(value).split()))
    return {word for word, count in counts.items() if count >= max(3, 0.4 * len(values))}
