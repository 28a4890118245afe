"""What a patch does to the sample's rows."""

from dataclasses import dataclass

import polars as pl

from catalog_crawler.authoring.enhancing.patch import Refused
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.source import Source


@dataclass(frozen=True)
class Replay:
    source: Source
    rows: pl.DataFrame
    rejected: int
    objections: list[str]

    def column(self, index: int) -> pl.Series:
        name = self.source.contract.fields[index].name
        return self.rows[name] if name in self.rows.columns else pl.Series([None] * len(self.rows))


def effects(before: Replay, after: Replay) -> list[str]:
    """A sentence each, for the person who decides. Raises `Refused` if the patch loses anything."""
    if held := [why for why in after.objections if why not in before.objections]:
        raise Refused(f"With it, a run would be held. {held[0]}")
    if len(after.rows) < len(before.rows) or after.rejected > before.rejected or not len(after.rows):
        now, then = (f"{len(one.rows):,} rows and {one.rejected:,} rejects" for one in (after, before))
        raise Refused(f"With it, the sample gives {now}, where the draft has {then}.")
    key = after.source.contract.key
    if key != before.source.contract.key and key and after.rows.select(key).is_duplicated().any():
        raise Refused(f"Its key, {', '.join(key)}, is the same in several of the sample's rows.")
    found = [
        f"The sample gives {len(after.rows):,} rows"
        + ("." if len(after.rows) == len(before.rows) else f", and gave {len(before.rows):,}.")
    ]
    for index, field in enumerate(after.source.contract.fields):
        values, is_new = after.column(index), index >= len(before.source.contract.fields)
        if is_new and not values.count():
            raise Refused(f"The new field {field.name} has no value in the sample.")
        if is_new:
            found.append(
                f"{field.name} is new, with {values.count():,} values such as {quoted(values.drop_nulls()[0], 40)}."
            )
            continue
        earlier = before.column(index)
        if values.count() < earlier.count():
            raise Refused(
                f"With it, {field.name} has {values.count():,} values, where the draft has {earlier.count():,}."
            )
        changed = [
            (old, new) for old, new in zip(earlier.to_list(), values.to_list(), strict=False) if str(old) != str(new)
        ]
        if changed:
            old, new = changed[0]
            found.append(f"{len(changed):,} values of {field.name} change, as {quoted(old, 40)} to {quoted(new, 40)}.")
    return found
