"""A recipe: where the rows and the fields are looked for. A repair is another recipe, laid over the approved one."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import BaseModel

from catalog_crawler.healing.baseline import Appearance
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.extract import Ai, Extract
from catalog_crawler.spec.request_rules import paging_placeholder
from catalog_crawler.spec.source import Source

# The container's keys that say where the rows are.
_PLACING = ("kind", "rows", "table", "section", "script", "after")


@dataclass(frozen=True)
class Recipe:
    """Only what differs from the approved version, as it would be written in the entry."""

    container: dict[str, Any] = field(default_factory=dict)
    extracts: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Fields that the page no longer proves, which are not looked for.
    lost: tuple[str, ...] = ()
    # The selector of the link to the next page.
    next: str | None = None

    def entry_changes(self, source: Source) -> dict[str, Any]:
        """The keys of the entry that change, with their new values."""
        entry = source.definition["entry"]
        changes: dict[str, Any] = {}
        if self.container:
            was = {"kind": entry["container"]} if isinstance(entry["container"], str) else entry["container"]
            same_kind = self.container.get("kind", was.get("kind")) == was.get("kind")
            kept = was if same_kind else {key: was[key] for key in ("encoding", "members") if key in was}
            changes["container"] = {k: v for k, v in (kept | self.container).items() if v is not None}
        if self.next:
            changes["discovery"] = entry["discovery"] | {"next": self.next}
        declared = {spec.name: spec.extract for spec in source.fields}
        for name, extract in self.extracts.items():
            part, outer = "fields" if name in declared else "columns", declared.get(name)
            written = as_written(outer) | {"text": extract} if isinstance(outer, Ai) else extract
            overrides = changes.setdefault(part, dict(entry.get(part, {})))
            overrides[name] = overrides.get(name, {}) | {"extract": written}
        return changes

    def plan(self, source: Source) -> Plan:
        definition = source.definition | {"entry": source.definition["entry"] | self.entry_changes(source)}
        # Paging is the approved version's business, and need not suit the container of a repair.
        definition["entry"] = definition["entry"] | {"discovery": _without_paging(source)}
        # Nor need a flow, so it is read as an artifact is.
        return Plan(Source.from_definition(definition | {"artifact": source.artifact}))


@dataclass(eq=False)
class Repair:
    recipe: Recipe
    # How the fields looked when they were proven; later pages are held to that.
    appearance: Appearance
    # Per field: rung, confidence and evidence.
    proofs: dict[str, dict[str, Any]]
    cause: str
    url: str
    id: int | None = None
    state: str = "verified"
    next_proof: dict[str, Any] | None = None
    # Within the run that found it: the fuller repair that took its place.
    successor: "Repair | None" = None

    @property
    def key(self) -> str:
        return digest([self.recipe.container, self.recipe.extracts, self.recipe.next])

    @property
    def latest(self) -> "Repair":
        return self.successor.latest if self.successor else self

    def content(self) -> dict[str, Any]:
        return {"format_version": 1} | {k: v for k, v in asdict(self).items() if k not in ("id", "state", "successor")}

    @classmethod
    def from_stored(cls, number: int, state: str, content: dict[str, Any]) -> "Repair":
        written = content["recipe"]
        recipe = Recipe(written["container"], written["extracts"], tuple(written["lost"]), written["next"])
        appearance = Appearance.from_stored(content["appearance"])
        proofs, next_proof = content["proofs"], content["next_proof"]
        return cls(recipe, appearance, proofs, content["cause"], content["url"], number, state, next_proof)


def as_written(extract: Extract | BaseModel) -> dict[str, Any]:
    return extract.model_dump(mode="json", exclude_defaults=True)


def rows_basis(source: Source) -> str:
    container = source.entry.container
    return digest([source.entry.transport.address, {key: getattr(container, key, None) for key in _PLACING}])


def field_bases(plan: Plan) -> dict[str, str]:
    units = {spec.name: spec.unit for spec in plan.source.fields}
    located = {name: {k: v for k, v in as_written(e).items() if k != "fallbacks"} for name, e in plan.extracts.items()}
    return {name: digest([extract, units.get(name)]) for name, extract in located.items()}


def whole_basis(plan: Plan) -> str:
    """Repairs outlive a new version only if it looks for the same things in the same places."""
    return digest([rows_basis(plan.source), field_bases(plan), getattr(plan.source.entry.discovery, "next", None)])


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _without_paging(source: Source) -> Any:
    params = source.entry.discovery.params
    plain = {name: parameter.model_dump(exclude_unset=True) for name, parameter in params.items()}
    plain |= {name: {"range": [1, 1]}} if (name := paging_placeholder(source.entry)) else {}
    # With detail pages, paging reads the list's container, which no repair changes.
    is_paged = source.entry.discovery.kind == "pages" and not source.entry.discovery.detail
    return {"kind": "static_path", "params": plain} if is_paged else source.definition["entry"].get("discovery", {})
