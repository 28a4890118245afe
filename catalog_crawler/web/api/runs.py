"""Runs, and the decision on one that is held."""

from typing import Annotated, Any

from fastapi import Query

from catalog_crawler.operations import held_runs, history
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.storage.runs import State
from catalog_crawler.web.api.routing import Limit, Page, Word, operation, page_by_key
from catalog_crawler.web.callers import SignedIn


@operation("GET", "/runs", Permission.READ)
def list_runs(
    access: SignedIn,
    source: Word = None,
    state: State | None = None,
    cursor: Annotated[Word, Query(description="The `next` of the page before.")] = None,
    limit: Limit = 50,
) -> Page[dict[str, Any]]:
    """Newest first."""
    found = access.listings.runs(source and access.source(source).name, state and str(state), cursor, limit + 1)
    return page_by_key(found, limit, lambda run: run["run_id"])


@operation("GET", "/runs/{run_id}", Permission.READ)
def get_run(access: SignedIn, run_id: str) -> dict[str, Any]:
    """With its stages, drift events and provenance; for people, also its raw files and first rejected rows."""
    described = history.describe_run(access.workspace, access.run(run_id).run_id)
    collected = () if access.caller.may(Permission.INSPECT) else ("raw_files", "first_rejects", "triage", "witness")
    return {key: value for key, value in described.items() if key not in ("folders", *collected)}


@operation("POST", "/runs/{run_id}/release", Permission.DECIDE)
def release_run(access: SignedIn, run_id: str) -> dict[str, Any]:
    """Publishes a held run as it was read. The contract still holds, so look at the `state` that comes back."""
    return held_runs.release(access.workspace, access.run(run_id).run_id, access.by).summary()


@operation("POST", "/runs/{run_id}/reject", Permission.DECIDE)
def reject_run(access: SignedIn, run_id: str) -> dict[str, Any]:
    """Closes a held run for good."""
    return held_runs.reject(access.workspace, access.run(run_id).run_id, access.by).summary()
