"""Carries what healing knows from the ledger into a run, and back."""

from typing import Any

from catalog_crawler.healing.baseline import Baseline
from catalog_crawler.healing.healer import Healer, Memory
from catalog_crawler.healing.recipe import Repair, whole_basis
from catalog_crawler.healing.shelf import RECENT_RUNS, Shelf
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.runs import Event, RunRecord


def recall(ledger: Ledger, source: Source, policy: Policy, door: Door) -> Memory:
    basis, stored = whole_basis(Plan(source)), ledger.baselines.latest(source.name, source.artifact)
    found = [
        repair
        for repair in ledger.repairs.newest(source.name)
        if (repair.artifact, repair.basis) == (source.artifact, basis)
    ]
    repairs = [Repair.from_stored(repair.id, repair.state, repair.content) for repair in found]
    recent = ledger.repairs.unconfirmed_lately(source.name, basis, RECENT_RUNS) if repairs else 0
    return Memory(Baseline.from_stored(stored) if stored else None, Shelf(policy.healing.apply, repairs, recent), door)


def remember(ledger: Ledger, healer: Healer, record: RunRecord, *, publishes: bool) -> None:
    """A repair is kept only if its run passed every other check too, or if it waits for a person anyway."""
    basis, artifact = whole_basis(healer.plan), healer.plan.source.artifact
    own = record.of(artifact)
    assert own is not None
    for repair in healer.memory.shelf.new:
        if publishes or repair.state == "pending":
            repair.id = ledger.repairs.add(
                record.source, artifact, basis, repair.state, record.run_id, repair.content()
            )
            record.drift_events.append(_announcement(repair, artifact))
    if not publishes:
        return
    baseline = healer.learner.baseline(_paging(healer, record), released=record.decision == "released")
    ledger.baselines.stage(record.source, artifact, record.run_id, baseline.stored())
    for repair in healer.repairs_used():
        assert repair.id is not None
        is_from_earlier_run = repair not in healer.memory.shelf.new
        if is_from_earlier_run and repair.state == "verified" and not ledger.repairs.published_with(repair.id):
            # The run that found it was killed before it could tell anyone.
            record.drift_events.append(_announcement(repair, artifact))
        ledger.repairs.note_use(repair.id, record.run_id, repair.content())
        for name in repair.proofs.keys() & own.provenance.keys():
            own.provenance[name].setdefault("repair", repair.id)


def _paging(healer: Healer, record: RunRecord) -> dict[str, Any]:
    """A run that is rebuilt follows no links, which must not pass for a list of no pages."""
    seen, was = healer.paging.seen, healer.learner.was.paging
    if seen["pages"] or was.get("next") != seen["next"]:
        return seen
    return seen | {"pages": min(was["pages"], record.files)}


def _announcement(repair: Repair, artifact: str) -> Event:
    fields = ", ".join([*repair.proofs, *(["next"] if repair.recipe.next else [])])
    is_used = repair.state == "verified"
    outcome = "was proven and is in use" if is_used else "waits for review"
    detail = f"{repair.cause} Repair {repair.id} {outcome}: see `catalog-crawler repairs show {repair.id}`."
    return Event("selector_repaired" if is_used else "repair_pending", fields, "warn", detail, artifact)
