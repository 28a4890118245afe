"""One column of text to its field's type, under the field's rules."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, localcontext
from typing import Any
from urllib.parse import urljoin, urlsplit

import polars as pl

from catalog_crawler.checking.columns import Parsed
from catalog_crawler.checking.numbers import NumberReader
from catalog_crawler.checking.times import TimeParts, TimeReader
from catalog_crawler.spec.errors import listed
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.source import Source

BOOLS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)


@dataclass(frozen=True)
class Surroundings:
    """What a column's reader may need to know besides its own text."""

    base_urls: pl.Series
    delimiter: str | None
    can_wait: bool


class ScalarReader:
    def __init__(self, field: ContractField, source: Source) -> None:
        self.field, self._kind = field, field.data_type.leaf
        self.numbers = NumberReader(field.name, self._kind, field.unit, source.decimal_mark_of(field), field.round)
        self._times = TimeReader(field, source.zone_of(field))

    def read(self, text: pl.Series, around: Surroundings, parts: TimeParts | None = None) -> Parsed:
        parsed = self._typed(text, around, parts or TimeParts())
        self._apply_rules(parsed)
        return parsed

    def _typed(self, text: pl.Series, around: Surroundings, parts: TimeParts) -> Parsed:
        if self._kind.is_number:
            return self.numbers.read(text, delimiter=around.delimiter, can_wait=around.can_wait)
        match self._kind.kind:
            case "date":
                return self._times.read_dates(text, can_wait=around.can_wait)
            case "timestamp":
                return self._times.read_timestamps(text, parts, can_wait=around.can_wait)
            case "bool":
                parsed = Parsed(text.str.to_lowercase().replace_strict(BOOLS, default=None, return_dtype=pl.Boolean))
                parsed.reject_unread(text, "is not true or false; translate it with map")
                return parsed
            case "url":
                pairs = zip(around.base_urls.to_list(), text.to_list(), strict=True)
                parsed = Parsed(pl.Series([link and resolve(base, link) for base, link in pairs], dtype=pl.String))
                parsed.reject_unread(text, "is not a URL")
                return parsed
        return Parsed(text)

    def _apply_rules(self, parsed: Parsed) -> None:
        field, values = self.field, parsed.values
        low, high = field.range or (None, None)
        if low is not None:
            parsed.reject(values < self._bound(low, ROUND_CEILING), f"is below the range, which starts at {low}")
        if high is not None:
            parsed.reject(values > self._bound(high, ROUND_FLOOR), f"is above the range, which ends at {high}")
        if field.enum is not None:
            allowed = pl.Series(field.enum, dtype=pl.String).cast(values.dtype, strict=False).drop_nulls()
            parsed.reject(~values.is_in(allowed.implode()), f"is not one of {listed(field.enum)}")
        if field.pattern:
            parsed.reject(~values.str.contains(f"^(?:{field.pattern})$"), f"does not match pattern {field.pattern}")

    def _bound(self, text: str, rounding: str) -> Any:
        """A bound that the field's type can hold, since Polars would round or overflow in the comparison."""
        bound = self.field.constant(text)
        if not isinstance(bound, Decimal):
            return bound
        with localcontext(prec=100):
            step = Decimal(1).scaleb(-self._kind.scale)
            largest = (10**self._kind.precision - 1) * step if self._kind.precision else Decimal(2**63 - 1)
            bound = max(-largest, min(largest, bound)).quantize(step, rounding)
        return bound if self._kind.precision else int(bound)


def resolve(base: str | None, link: str) -> str | None:
    try:
        url = urljoin(base or "", link)
        scheme = urlsplit(url).scheme
    except ValueError:
        return None
    # A script address does harm wherever a consumer shows it as a link.
    return url if scheme and scheme not in ("javascript", "vbscript", "data") else None
