"""Published data, for those who use it."""

import logging
from datetime import datetime
from os import PathLike, fspath
from typing import Literal

import polars as pl

from catalog_crawler.documents.ordering import in_reading_order
from catalog_crawler.engine.published import LINEAGE, contract_of, scan_runs, with_accepted
from catalog_crawler.operations.history import find_run, given_time, require_source
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.errors import InvalidRequest, suggest
from catalog_crawler.spec.names import MAIN
from catalog_crawler.storage.expiry import without_expired
from catalog_crawler.storage.reviews import Reviews
from catalog_crawler.storage.runs import VISIBLE, RunRecord, State
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)


def scan(
    name: str,
    *,
    artifact: str = MAIN,
    schema: str | None = None,
    runs: Literal["latest", "all"] | None = None,
    run_id: str | None = None,
    as_of: datetime | str | None = None,
    latest_per_key: bool = False,
    lineage: bool = False,
    home: str | PathLike[str] | Workspace | None = None,
) -> pl.LazyFrame:
    """A source's published rows, in the order of collection.

    Args:
        name: The source.
        artifact: One of its named outputs.
        schema: Pins a contract version, as `NAME@v1` or `v1`. Default: that of the latest run.
        runs: Default: `latest` for a source that holds current state. For a series, all runs, less the rows that a
            revised file or a row with the same key has replaced; `all` keeps those too.
        run_id: This run alone.
        as_of: Only what had been collected by then. With no offset, it is UTC.
        latest_per_key: Of the rows with the same `key`, the last. It looks at all runs unless `runs` is given.
        lineage: Adds the columns that start with `_`.
        home: The workspace. Default: as for the commands.

    Raises:
        CatalogCrawlerError: With the cause and the next step.
    """
    workspace = home if isinstance(home, Workspace) else Workspace.find(fspath(home) if home else None)
    require_source(workspace, name)
    entry = workspace.approved(name).source.entry
    refs = _contracts_of(workspace, name, artifact)
    if runs not in (None, "latest", "all"):
        raise InvalidRequest(f'runs is "latest" or "all", not {runs!r}.')
    if run_id and (runs or as_of):
        raise InvalidRequest("A run's id chooses that run alone. Leave out either it, or runs and as_of.")
    pinned = _pinned(name, refs, schema) if schema else None
    wants_all = not run_id and (runs == "all" or (runs is None and (entry.is_series or latest_per_key)))
    if run_id:
        chosen = [_one_run(workspace, name, artifact, run_id, pinned)]
    else:
        chosen = _choose_runs(workspace, name, artifact, pinned, given_time(as_of) if as_of else None, wants_all)
    contract = contract_of(workspace, (chosen and _ref(chosen[-1], artifact)) or pinned or refs[-1])
    is_default = runs is None and not run_id
    if entry.calendar:
        # A backfill comes later than the periods that follow it.
        first_periods = workspace.ledger.items.first_periods(name)
        chosen.sort(key=lambda run: first_periods.get(run.run_id, ""))
    _warn_of_waiting(workspace, name, chosen)
    whole = [run for run in (chosen if run_id else with_accepted(workspace, chosen)) if _ref(run, artifact)]
    whole = without_expired(workspace.ledger.database, whole, is_series=wants_all)
    rows = scan_runs(workspace, whole, contract, artifact)
    discovery = entry.discovery
    if is_default and not discovery.snapshot_on_pull and discovery.revisions == "replace":
        if revised := workspace.ledger.items.revised(name, chosen):
            linked = [run for run in whole if run.accepted_from]
            revised += [(run.run_id, file) for run in linked for old, file in revised if old == run.accepted_from]
            rows = rows.filter(~pl.concat_str("_run_id", "_raw_file").is_in([*map("".join, revised)]))
        latest_per_key |= bool(contract.key and discovery.parameter_with("high_water"))
    if latest_per_key:
        if not contract.key:
            raise InvalidRequest(f"{contract.ref} has no key. Declare one in the contract, such as key: [at, berth].")
        rows = rows.unique(contract.key, keep="last", maintain_order=True)
    if contract.ref == DOCUMENT and any(run.accepted_from for run in whole):
        rows = in_reading_order(rows)
    return rows if lineage else rows.drop(*LINEAGE)


def _warn_of_waiting(workspace: Workspace, name: str, runs: list[RunRecord]) -> None:
    counts = Reviews(workspace.ledger.database).count_waiting(name)
    if waiting := sum(counts.get((name, run.run_id), 0) for run in runs):
        logger.warning("Records of %s that wait for review are left out: %d. See `review list`.", name, waiting)


def default_format(workspace: Workspace, name: str, artifact: str) -> str:
    entry = workspace.approved(name).source.entry
    return (
        entry.format if artifact == MAIN else entry.artifacts[artifact].format if artifact in entry.artifacts else "csv"
    )


def _contracts_of(workspace: Workspace, name: str, artifact: str) -> list[str]:
    """Those that it was ever approved with, the current one last."""
    source, refs = workspace.approved(name).source, workspace.ledger.versions.contracts_of(name, artifact)
    if not refs and source.output(artifact).is_working:
        raise InvalidRequest(f"{artifact} is a working artifact, so it is not published. Give it a schema_ref.")
    return [*refs, source.published[artifact].contract.ref] if artifact in source.published else refs


def _ref(run: RunRecord, artifact: str) -> str | None:
    own = run.of(artifact)
    return own.schema_ref if own else None


def _choose_runs(
    workspace: Workspace, name: str, artifact: str, pinned: str | None, as_of: str | None, wants_all: bool
) -> list[RunRecord]:
    ledger = workspace.ledger.runs
    if not (pinned or wants_all or as_of):
        return [run for run in [ledger.last_published(name)] if run and _ref(run, artifact)]
    # A consumer who pinned a version keeps the runs that were since rebuilt under another.
    found = ledger.in_state(name, State.PUBLISHED, *([State.SUPERSEDED] if pinned else []))
    found = [run for run in found if not run.accepted_from]
    found = [run for run in found if (as_of is None or run.collected_at <= as_of) and _ref(run, artifact)]
    if not found:
        return []
    ref = pinned or _ref(found[-1], artifact)
    # A run and its replacement were collected at the same moment, and the later of them stands for both.
    chosen = list({run.collected_at: run for run in found if _ref(run, artifact) == ref}.values())
    left_out = {run.collected_at for run in found} - {run.collected_at for run in chosen}
    if (wants_all and left_out) or (pinned and found[-1].collected_at in left_out):
        advice = "Move to their version to read them" if pinned else "Pin their version, or rebuild them with reprocess"
        logger.warning(
            "%d runs of %s have another contract than %s and are left out. %s.", len(left_out), name, ref, advice
        )
    return chosen if wants_all else chosen[-1:]


def _one_run(workspace: Workspace, name: str, artifact: str, run_id: str, pinned: str | None) -> RunRecord:
    run = find_run(workspace, run_id, name)
    run = find_run(workspace, run.same_as) if run.same_as else run
    if run.state not in VISIBLE:
        raise InvalidRequest(f"Run {run.run_id} is {run.state}, so it has no published rows.")
    if (ref := _ref(run, artifact)) is None:
        raise InvalidRequest(f"Run {run.run_id} did not publish {artifact}. Choose a later run, or reprocess it.")
    if pinned and ref != pinned:
        raise InvalidRequest(f"Run {run.run_id} has the contract {ref}, not {pinned}.")
    return run


def _pinned(name: str, refs: list[str], schema: str) -> str:
    fitting = [ref for ref in refs if schema in (ref, ref.rpartition("@")[2])]
    if not fitting:
        raise InvalidRequest(f"{name} was never approved with the contract {schema}. {suggest(schema, set(refs))}")
    return fitting[-1]
