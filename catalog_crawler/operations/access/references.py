"""Where a source's and a run's data are, and what they promise. Never the data."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from catalog_crawler.operations.access.gate import Access
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.spec.errors import InvalidRequest, quoted, suggest
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.names import MAIN
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.runs import VISIBLE
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import folder_of

_ZONES = ("raw", "curated")


@dataclass(frozen=True)
class RatePolicy:
    max_rps: float
    max_concurrency: int
    respect_robots: bool


@dataclass(frozen=True)
class FieldOutline:
    name: str
    type: str
    unit: str | None
    required: bool
    description: str | None

    @classmethod
    def of(cls, field: ContractField) -> "FieldOutline":
        return cls(field.name, field.type, field.unit, field.required, field.description)


@dataclass(frozen=True)
class Description:
    name: str
    description: str | None
    pattern: str | None
    schema_ref: str
    auth_mode: str
    cadence: str | None
    rate_policy: RatePolicy
    destination: str
    owner: str
    required_entitlement: str | None
    takes_window: bool
    fields: list[FieldOutline]


@dataclass(frozen=True)
class Artifacts:
    run_id: str
    state: str
    raw_uri: str | None
    curated_uri: str | None
    schema_version: str
    row_count: int
    # The lowest of the fields', from 0 to 1.
    confidence: float | None
    fields: list[FieldOutline]
    field_confidence: dict[str, float]


def describe(access: Access, name: str, *, is_local: bool) -> Description:
    access.require(Permission.READ)
    workspace, source = access.workspace, access.source(name).source
    entry, own = source.entry, source.entry.politeness
    host = urlsplit(entry.transport.address).hostname or ""
    _, ceilings = workspace.ledger.versions.policy(None, SYSTEM).budget_of(host)
    rate = RatePolicy(
        min([own.max_rps, *(one.max_rps for one in ceilings if one.max_rps)]),
        min([own.max_concurrency, *(one.max_concurrency for one in ceilings if one.max_concurrency)]),
        own.respect_robots or any(one.respect_robots for one in ceilings),
    )
    folder = workspace.zones.root / "curated" / name / f"schema_ref={source.contract.ref}"
    return Description(
        name=name,
        description=entry.description,
        pattern=entry.pattern,
        schema_ref=source.contract.ref,
        auth_mode=entry.auth.mode,
        cadence=entry.schedule.when if entry.schedule else None,
        rate_policy=rate,
        destination=_uri(workspace, workspace.zones.address_of(folder), is_local),
        owner=entry.owner,
        required_entitlement=entry.entitlement,
        takes_window=entry.calendar is not None,
        fields=[FieldOutline.of(field) for field in source.contract.fields],
    )


def artifacts(access: Access, run_id: str, projection: list[str], artifact: str, *, is_local: bool) -> Artifacts:
    """`projection` names fields, or zones. A run that found nothing new has those of the run that it repeats."""
    access.require(Permission.READ)
    workspace, asked = access.workspace, access.run(run_id)
    run = access.run(asked.same_as) if asked.same_as else asked
    version = workspace.ledger.versions.numbered(run.source, run.version)
    assert version is not None
    if (output := version.source.published.get(artifact)) is None:
        raise InvalidRequest(f"artifact: there is no {quoted(artifact)}. {suggest(artifact, version.source.published)}")
    known = {field.name: field for field in output.contract.fields}
    if unknown := [word for word in projection if word not in (*known, *_ZONES)]:
        raise InvalidRequest(
            f"projection: there is no field {quoted(unknown[0])}. {suggest(unknown[0], [*known, *_ZONES])}"
        )
    names = [word for word in projection if word in known] or list(known)
    zones = [word for word in projection if word not in known] or _ZONES
    own, places = run.of(artifact), workspace.folders(run).places()
    is_published = own is not None and run.state in VISIBLE
    raw = places.get("raw") if "raw" in zones else None
    curated = places.get("curated") or places.get("superseded") if is_published and "curated" in zones else None
    if curated and artifact != MAIN:
        curated += f"/{folder_of(artifact, Path())}"
    read = own.provenance if own else {}
    confidences = {name: read[name]["confidence"] for name in names if "confidence" in read.get(name, {})}
    return Artifacts(
        run_id=run.run_id,
        state=asked.state,
        raw_uri=raw and _uri(workspace, raw, is_local),
        curated_uri=curated and _uri(workspace, curated, is_local),
        schema_version=output.contract.ref,
        row_count=own.records if own and is_published else 0,
        confidence=min(confidences.values(), default=None),
        fields=[FieldOutline.of(known[name]) for name in names],
        field_confidence=confidences,
    )


def _uri(workspace: Workspace, address: str, is_local: bool) -> str:
    """A caller elsewhere learns no path of this machine, but the place within the workspace."""
    if "://" in address:
        return address
    if is_local:
        return Path(address).as_uri().replace("%3D", "=").replace("%40", "@")
    return Path(address).relative_to(workspace.home).as_posix()
