"""The review queue: records of low confidence, and a person's word on them."""

import json
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby
from typing import Any

from catalog_crawler.operations.afterwards import alert_and_index
from catalog_crawler.operations.approval import require_name
from catalog_crawler.operations.history import find_run, require_source
from catalog_crawler.reading.documents.elements import row_text
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.errors import InvalidRequest, suggest
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.batches import batched
from catalog_crawler.storage.reviews import WAITING, Review, Reviews
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)


def list_reviews(
    workspace: Workspace,
    name: str | None = None,
    *,
    run_id: str | None = None,
    decided_too: bool = False,
    sources: Collection[str] | None = None,
    after: int = 0,
    limit: int | None = None,
) -> list[Review]:
    """Oldest first. `sources` are those that the caller may see."""
    if name:
        require_source(workspace, name)
        sources = [name] if sources is None or name in sources else []
    if not workspace.has_ledger:
        return []
    run_id = run_id and find_run(workspace, run_id, name).run_id
    queue = Reviews(workspace.ledger.database)
    return queue.find(sources=sources, run_id=run_id, only_waiting=not decided_too, after=after, limit=limit)


def find_reviews(workspace: Workspace, ids: Sequence[int]) -> list[Review]:
    wanted, queue = sorted(set(ids)), Reviews(workspace.ledger.database)
    found = [each for batch in batched(wanted) for each in queue.find(ids=batch)]
    if missing := set(wanted) - {review.id for review in found}:
        raise InvalidRequest(f"There is no record {min(missing)} in review. `catalog-crawler review list` has them.")
    return found


def describe_review(workspace: Workspace, number: int) -> dict[str, Any]:
    """The record beside its source: the raw file, and the text at its place there."""
    from catalog_crawler.engine.excerpts import excerpt

    (review,) = find_reviews(workspace, [number])
    run = find_run(workspace, review.run_id)
    file = next((f for f in workspace.folders(run).raw.listed() if f.path.name == review.origin["_raw_file"]), None)
    raw = file and {"file": workspace.zones.address_of(file.path), "url": file.final_url, "sha256": file.sha256}
    text = file and excerpt(file, _output(workspace, run, review), review.origin, review.record)
    return asdict(review) | {"raw": raw, "excerpt": text, "provenance": run.by_artifact()[review.artifact].provenance}


def accept(workspace: Workspace, ids: Sequence[int], by: str) -> list[RunRecord]:
    """Publishes the records: one linked run for each run that they came from."""
    by = require_name(by)
    return [_publish(workspace, found, by, {}) for found in _by_run(workspace, ids)]


def correct(workspace: Workspace, number: int, values: Mapping[str, Any], by: str) -> RunRecord:
    """Publishes the record with these values, which are written as `export` does. Empty text is null."""
    by, ((review,),) = require_name(by), _by_run(workspace, [number])
    contract = _output(workspace, find_run(workspace, review.run_id), review).contract
    fields = {field.name: field for field in contract.fields}
    if not values:
        raise InvalidRequest("A correction needs at least one FIELD=VALUE. To publish the record as it is, accept it.")
    corrections = {}
    for name, value in values.items():
        if name not in fields:
            raise InvalidRequest(f"The record has no field {name}. {suggest(name, fields)}")
        is_json = fields[name].data_type.is_nested and isinstance(value, str) and value
        corrections[name] = _from_json(name, value) if is_json else None if value == "" else value
    if contract.ref == DOCUMENT and review.record["cells"]:
        corrections = _with_table_text(corrections)
    return _publish(workspace, [review], by, corrections)


def reject(workspace: Workspace, ids: Sequence[int], by: str) -> int:
    """They stay quarantined for good."""
    by, groups = require_name(by), _by_run(workspace, ids)
    for found in groups:
        with _deciding(workspace, found):
            Reviews(workspace.ledger.database).decide(found, by, None)
    return sum(map(len, groups))


def _with_table_text(corrections: dict[str, Any]) -> dict[str, Any]:
    """A table is published as cells and as text, which must agree."""
    if "text" in corrections and "cells" not in corrections:
        raise InvalidRequest("A table's text is made from its cells. Correct cells, or give cells= to make it text.")
    cells = corrections.get("cells")
    if not (isinstance(cells, list) and all(isinstance(row, list) for row in cells)):
        return corrections
    lines = (row_text([None if cell is None else str(cell) for cell in row]) for row in cells)
    return {"text": "\n".join(lines)} | corrections


def _publish(workspace: Workspace, found: list[Review], by: str, corrections: Mapping[str, Any]) -> RunRecord:
    from catalog_crawler.engine.acceptance import publish_accepted

    with _deciding(workspace, found):
        linked = publish_accepted(workspace, find_run(workspace, found[0].run_id), found, by, corrections)
    alert_and_index(workspace, [linked])
    latest = workspace.ledger.runs.last_published(linked.source)
    if (
        latest
        and latest.run_id != linked.accepted_from
        and not workspace.approved(linked.source).source.entry.is_series
    ):
        logger.warning(
            "Run %s is not the latest of %s, so `export` and `search` leave these records out by default. "
            "`catalog-crawler review list --run %s` has those of the latest.",
            linked.accepted_from,
            linked.source,
            latest.run_id,
        )
    return linked


@contextmanager
def _deciding(workspace: Workspace, found: list[Review]) -> Iterator[None]:
    from catalog_crawler.engine.recovery import recover
    from catalog_crawler.fleet.watching.aftermath import after_review

    with workspace.lock(found[0].source):
        recover(workspace, found[0].source)
        # Somebody else may have decided meanwhile.
        _by_run(workspace, [review.id for review in found])
        yield
    after_review(workspace, found[0].source)


def _by_run(workspace: Workspace, ids: Sequence[int]) -> list[list[Review]]:
    found = sorted(find_reviews(workspace, ids), key=lambda review: review.run_id)
    for review in found:
        if review.state == "superseded":
            raise InvalidRequest(f"The run of record {review.id} was replaced. `review list` has what waits now.")
        if review.state != WAITING:
            raise InvalidRequest(f"Record {review.id} was already {review.state} by {review.decided_by}.")
    return [list(group) for _, group in groupby(found, lambda review: review.run_id)]


def _output(workspace: Workspace, run: RunRecord, review: Review) -> Source:
    version = workspace.ledger.versions.numbered(run.source, run.version)
    assert version is not None
    return version.source.outputs[review.artifact]


def _from_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidRequest(f"{name} is a list or a struct, so write its value as JSON.") from None
