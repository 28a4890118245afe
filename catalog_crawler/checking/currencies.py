"""Currency signs beside numbers, held against the field's unit."""

import re

import polars as pl

SIGN = r"(?:[A-Z]{0,2}\p{Sc})"
# Signs that stand for one currency only. Many share the others, $ above all.
_OWN_SIGNS = {"GBP": "£", "EUR": "€", "INR": "₹", "KRW": "₩", "RUB": "₽"}
_CODE = re.compile(rf"[A-Z]{{3}}$|(?:USD|{'|'.join(_OWN_SIGNS)})\b")


def in_other_currency(text: pl.Series, unit: str | None) -> pl.Series:
    """Where a sign contradicts a unit such as `GBP`, `£` or `EUR/MWh`. Cents fit no unit but their own."""
    unit = unit or ""
    signs = text.str.extract(r"(\p{Sc})")
    code = match[0] if (match := _CODE.match(unit)) else None
    own = pl.Series([unit]).str.extract(r"(\p{Sc})").item() or _OWN_SIGNS.get(
        code or "", "$" if code == "USD" else None
    )
    if own:
        return signs != own
    return signs.is_in(["¢", *(_OWN_SIGNS.values() if code else ())])
