"""What labels say: their words and their units."""

import re
import unicodedata
from functools import lru_cache

_BRACKETS = re.compile(r"[(\[]([^()\[\]]{1,20})[)\]]")
_SIGN = re.compile(r"[%‰°$£€¥₹₩₽¢]")
# SI symbols with their prefixes, currency codes, and words that scale a figure.
_UNIT = re.compile(
    r"[kKMGTm]?(?:Wh?|VAr?|J|Hz|Pa)|[kMm][VAgtlL]|[kcm]?m[23²³]?|(?i:[kmgt]wh?|kg|t|ft|lbs?|oz|mi|mph|kph|bbl|bps?|pct)"
    r"|USD|EUR|GBP|GBX|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|HKD|SGD|KRW"
    r"|(?i:usd|eur|gbp|thousands?|millions?|billions?|mn|bn|000s?|cents?|pence|percent|tonnes?|tons?)"
)
_SIGN_OF = {"gbp": "£", "eur": "€", "usd": "$", "pct": "%", "percent": "%"}
_STEM = 4


def _pieces(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


@lru_cache(maxsize=8192)
def units_of(text: str) -> frozenset[str]:
    """Whatever stands in brackets counts, so that units need not be known to be compared."""
    found = [piece for inside in _BRACKETS.findall(text) for piece in _pieces(inside) if piece != "s"]
    found += [piece for piece in _pieces(text) if _UNIT.fullmatch(piece)] + _SIGN.findall(text)
    return frozenset(
        _SIGN_OF.get(unit.casefold(), "milli" + unit[1:] if unit[:2] == "mW" else unit.casefold()) for unit in found
    )


@lru_cache(maxsize=8192)
def words_of(text: str) -> frozenset[str]:
    """A label's or a key's words, less its units and plurals."""
    pieces = [piece for piece in _pieces(_BRACKETS.sub(" ", text)) if not _UNIT.fullmatch(piece)] or _pieces(text)
    parts = (part for piece in pieces for part in re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", piece).split())
    return frozenset(part.casefold().removesuffix("s") or "s" for part in parts)


def currencies_in(text: str) -> set[str]:
    return {char for char in text if not char.isdigit() and unicodedata.category(char) == "Sc"}


def is_scale(unit: str) -> bool:
    return re.fullmatch(r"(?:thousand|million|billion|000|cent)s?|[mb]n|pence|%", unit) is not None


def is_same(one: str, other: str) -> bool:
    return words_of(one) == words_of(other) if words_of(one) else bool(one) and one == other


def is_near(one: str, other: str) -> bool:
    """One says all that the other does, and maybe more: `Prep` and `Prep time`, but also `Price` and `Old price`."""
    return holds_words(one, other) or holds_words(other, one)


def holds_words(text: str, wanted: str) -> bool:
    stems = [{word[:_STEM] for word in words_of(label)} for label in (text, wanted)]
    return bool(stems[1]) and stems[1] <= stems[0]
