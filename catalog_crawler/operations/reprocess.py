"""Rebuilds runs from the raw zone under the approved version, with no request."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from catalog_crawler.engine.recovery import recover
from catalog_crawler.engine.run import Run
from catalog_crawler.operations.afterwards import alert_and_index
from catalog_crawler.operations.history import find_run
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.expiry import expired
from catalog_crawler.storage.raw import share
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace


def reprocess(
    workspace: Workspace, name: str, run_ids: Sequence[str] = (), *, outdated_only: bool = False
) -> Iterator[RunRecord]:
    """Oldest first. A run that is published supersedes its original; one that is held leaves it in place."""
    version = workspace.approved(name)
    policy, rebuilt = workspace.policy(), []
    with workspace.lock(name):
        recover(workspace, name)
        found = workspace.ledger.runs.in_state(name, State.PUBLISHED)
        published = {run.collected_at: run for run in found if not run.accepted_from}
        named = [_with_bytes(workspace, name, run_id) for run_id in run_ids]
        pruned = expired(workspace.ledger.database, name)
        others = (*published.values(), *_held_earlier(workspace, version))
        chosen = named or [run for run in others if "raw" not in pruned.get(run.run_id, ())]
        # Whichever run of a collection is chosen, the one that is published now is the one to replace.
        originals = {run.collected_at: published.get(run.collected_at, run) for run in chosen}
        for collected_at in sorted(originals):
            if not (outdated_only and originals[collected_at].version == version.number):
                original = originals[collected_at]
                rebuilt.append(rebuild(workspace, Run(workspace, version, policy, original), original))
                yield rebuilt[-1]
    alert_and_index(workspace, rebuilt)


def _held_earlier(workspace: Workspace, version: Version) -> list[RunRecord]:
    """What an earlier version held and this one may not: the gaps in a series, or else the newest state."""
    runs = workspace.ledger.runs.in_state(version.name, State.PUBLISHED, State.UNCHANGED, State.QUARANTINED)
    last_tries = list({run.collected_at: run for run in runs if not run.accepted_from}.values())
    return [
        run
        for run in (last_tries if version.source.entry.is_series else last_tries[-1:])
        if run.state == State.QUARANTINED and run.version != version.number and not run.decision
        if workspace.folders(run).raw.manifest()["complete"]
    ]


def _with_bytes(workspace: Workspace, name: str, run_id: str) -> RunRecord:
    run = find_run(workspace, run_id, name)
    run = find_run(workspace, other) if (other := run.same_as or run.accepted_from) else run
    if not workspace.folders(run).raw.manifest()["complete"]:
        raise InvalidRequest(f"Run {run.run_id} did not fetch all its files, so it cannot be rebuilt. Run {name} anew.")
    return run


def rebuild(workspace: Workspace, run: Run, original: RunRecord) -> RunRecord:
    raw, landed = workspace.folders(original).raw, []
    with run.guarded():
        # Whoever gets the lock from here on finds this run's record.
        workspace.lock(original.source).require_held()
        if not raw.manifest()["complete"]:
            raise InvalidRequest(f"The raw files of run {original.run_id} are gone. Restore {raw.path}.")
        run.folders.raw.path.mkdir(parents=True, exist_ok=True)
        for file in raw.files():
            file.verify()
            if (place := run.folders.raw.path / file.path.name) != file.path:
                share(file.path, place)
            landed.append(replace(file, path=place, records=0))
        run.files, run.fetched_all = [file for file in landed if file.is_data], True
        for batch in run.outputs.process(run.files):
            assert batch.rows is not None
            run.stage(batch.number, batch.rows, batch.rejects, last=batch.last, artifact=batch.artifact)
            run.count_records(batch.rows)
    with run.guarded():
        run.seal_raw(landed)
    return run.conclude()
