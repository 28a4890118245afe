"""What differs between two contracts, and whether it would break a consumer."""

from collections.abc import Iterator
from dataclasses import dataclass

from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.field import ContractField


@dataclass(frozen=True)
class Change:
    field: str
    change: str
    breaking: bool

    def __str__(self) -> str:
        return f"{self.field}: {self.change}"


def changes_between(old: Contract, new: Contract) -> list[Change]:
    changes = list(_field_changes(old.fields, new.fields, prefix=""))
    if old.key != new.key:
        changes.append(Change("key", f"changed from {_shown(old.key)} to {_shown(new.key)}", breaking=bool(old.key)))
    return changes


def _field_changes(old: list[ContractField], new: list[ContractField], prefix: str) -> Iterator[Change]:
    before, after = {field.name: field for field in old}, {field.name: field for field in new}
    for name in before:
        if name not in after:
            yield Change(prefix + name, "removed", breaking=True)
    for name, field in after.items():
        path = prefix + name
        if (was := before.get(name)) is None:
            # Earlier runs of the version lack the field, so it cannot be promised.
            yield Change(path, "added as required" if field.required else "added", breaking=field.required)
            continue
        for key, left, right, breaking in (
            ("type", was.data_type, field.data_type, True),
            ("unit", was.unit, field.unit, True),
            ("required", was.required, field.required, was.required),
            ("range", was.range, field.range, False),
            ("enum", was.enum, field.enum, False),
            ("pattern", was.pattern, field.pattern, False),
        ):
            if left != right:
                yield Change(path, f"{key} changed from {_shown(left)} to {_shown(right)}", breaking)
        yield from _field_changes(was.fields, field.fields, prefix=f"{path}.")


def _shown(value: object) -> str:
    """As a contract writes it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
