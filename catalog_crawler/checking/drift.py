"""Drift: how what arrived differs from the contract and from the last good run."""

from collections.abc import Iterator
from dataclasses import dataclass

from catalog_crawler.checking.profile import NARROWER, FieldProfile
from catalog_crawler.spec.contract import OnDrift
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.field import ContractField

# Narrowing counts when chance alone would give it less often than this.
_CHANCE = 0.01
_WHAT_IS_GONE = {"decimal": "a fraction", "timestamp": "a time of day", "text": "words"}


@dataclass(frozen=True)
class Drift:
    kind: str
    field: str
    detail: str
    required: bool = False

    def response(self, on_drift: OnDrift) -> str:
        response: str = getattr(on_drift, self.kind)
        if response == "fail_if_required":
            return "fail" if self.required else "warn"
        return response


def compare(field: ContractField, now: FieldProfile, before: FieldProfile | None, unfit: str | None) -> Iterator[Drift]:
    """`unfit` is a value of this run that the field's type could not hold."""
    if before and (change := _respelled(now, before)):
        yield Drift("format_changed", field.name, f"{field.name} {change}.")
    elif unfit:
        detail = f"{field.name} has values that {field.type} cannot hold, such as {quoted(unfit)}."
        yield Drift("type_widened", field.name, detail)
    if before and (gone := _narrowed(now, before)):
        arrived = " or ".join(sorted(now.kinds))
        detail = f"{field.name} now has only {arrived} values; in the last good run it had {_WHAT_IS_GONE[gone]}."
        yield Drift("type_narrowed", field.name, detail)


def _respelled(now: FieldProfile, before: FieldProfile) -> str | None:
    if now.decimal_mark and before.decimal_mark and now.decimal_mark != before.decimal_mark:
        return f"now has the decimal mark {quoted(now.decimal_mark)}; it had {quoted(before.decimal_mark)}"
    # A date that lost its time is narrowing, which is reported as that.
    if now.spellings and before.spellings and not now.spellings & before.spellings and not _narrowed(now, before):
        new, old = (quoted(profile.spellings.most_common(1)[0][0]) for profile in (now, before))
        return f"is now written like {new}; it was written like {old}"
    return None


def _narrowed(now: FieldProfile, before: FieldProfile) -> str | None:
    for kind, narrower in NARROWER.items():
        if now.kinds and set(now.kinds) <= narrower:
            # Most values must have had it, or a few stray words among figures would count.
            share = before.kinds[kind] / (before.kinds.total() + 1)
            if share >= 0.5 and (1 - share) ** now.kinds.total() < _CHANCE:
                return kind
    return None
