"""Repairs, records of low confidence and dead letters, and a person's word on each."""

from typing import Annotated, Any

from pydantic import Field

from catalog_crawler.operations import fleet, repairs, reviews
from catalog_crawler.operations.access.gate import Access, NotFound, about
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.storage.queue import DeadLetter
from catalog_crawler.storage.reviews import Review
from catalog_crawler.web.api.routing import Body, Cursor, Limit, Number, Page, Word, operation, page_by_key, page_of
from catalog_crawler.web.callers import SignedIn


class Records(Body):
    ids: list[Annotated[int, Field(ge=1, lt=2**31)]] = Field(min_length=1, max_length=1000)


class Correction(Body):
    values: dict[str, Any] = Field(min_length=1, description="By field, as an export writes them. Empty text is null.")


@operation("GET", "/repairs", Permission.INSPECT)
def list_repairs(
    access: SignedIn, source: Word = None, waiting: bool = False, cursor: Cursor = None, limit: Limit = 100
) -> Page[dict[str, Any]]:
    """Newest first. Those that are `waiting` fit their source's selectors, and nobody has decided on them."""
    found = repairs.list_repairs(access.workspace, access.source(source).name if source else None)
    found = [one for one in found if not waiting or (one["is_current"] and not one["decided_by"])]
    return page_of([one for one in found if one["source"] not in access.hidden], cursor, limit)


@operation("GET", "/repairs/{number}", Permission.INSPECT)
def get_repair(access: SignedIn, number: Number) -> dict[str, Any]:
    return repairs.describe(access.workspace, access.repair(number).id)


@operation("POST", "/repairs/{number}/accept", Permission.DECIDE)
def accept_repair(access: SignedIn, number: Number) -> dict[str, Any]:
    return repairs.accept(access.workspace, access.repair(number).id, access.by)


@operation("POST", "/repairs/{number}/revoke", Permission.DECIDE)
def revoke_repair(access: SignedIn, number: Number) -> dict[str, Any]:
    """It is not made again. What it published stays, and `runs` names that."""
    return repairs.revoke(access.workspace, access.repair(number).id, access.by)


@operation("GET", "/reviews", Permission.INSPECT)
def list_reviews(
    access: SignedIn,
    source: Word = None,
    run_id: Word = None,
    decided_too: bool = False,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[Review]:
    """Records of low confidence, oldest first."""
    found = reviews.list_reviews(
        access.workspace,
        access.source(source).name if source else None,
        run_id=access.run(run_id).run_id if run_id else None,
        decided_too=decided_too,
        sources=access.sources if access.hidden else None,
        after=int(cursor or 0),
        limit=limit + 1,
    )
    return page_by_key(found, limit, lambda review: review.id)


@operation("GET", "/reviews/{number}", Permission.INSPECT)
def get_review(access: SignedIn, number: Number) -> dict[str, Any]:
    """The record, with the text at its place in the raw file."""
    (review,) = access.reviews([number])
    described = reviews.describe_review(access.workspace, number)
    return described | {"raw": described["raw"] and described["raw"] | {"file": review.origin["_raw_file"]}}


@operation("POST", "/reviews/accept", Permission.DECIDE)
def accept_reviews(access: SignedIn, body: Records) -> dict[str, Any]:
    """Publishes the records, in one linked run for each run that they came from."""
    with about("ids"):
        linked = reviews.accept(access.workspace, [one.id for one in access.reviews(body.ids)], access.by)
    return {"accepted": len(set(body.ids)), "runs": [run.run_id for run in linked]}


@operation("POST", "/reviews/reject", Permission.DECIDE)
def reject_reviews(access: SignedIn, body: Records) -> dict[str, Any]:
    with about("ids"):
        return {"rejected": reviews.reject(access.workspace, [one.id for one in access.reviews(body.ids)], access.by)}


@operation("POST", "/reviews/{number}/correct", Permission.DECIDE)
def correct_review(access: SignedIn, number: Number, body: Correction) -> dict[str, Any]:
    """Publishes the record with these values, which must meet the contract."""
    access.reviews([number])
    with about("values"):
        return {"accepted": 1, "runs": [reviews.correct(access.workspace, number, body.values, access.by).run_id]}


@operation("GET", "/dead-letters", Permission.INSPECT)
def list_dead_letters(
    access: SignedIn, source: Word = None, cursor: Cursor = None, limit: Limit = 100
) -> Page[DeadLetter]:
    """Runs that used up their attempts, newest first."""
    found = fleet.dead_letters(access.workspace, access.source(source).name if source else None)
    return page_of([letter for letter in found if letter.source not in access.hidden], cursor, limit)


@operation("POST", "/dead-letters/{run_id}/retry", Permission.STEER, 202)
def retry_dead_letter(access: SignedIn, run_id: str) -> DeadLetter:
    return fleet.retry_dead_letter(access.workspace, _dead(access, run_id), by=access.by)


@operation("POST", "/dead-letters/{run_id}/dismiss", Permission.STEER)
def dismiss_dead_letter(access: SignedIn, run_id: str) -> DeadLetter:
    return fleet.dismiss_dead_letter(access.workspace, _dead(access, run_id), by=access.by)


def _dead(access: Access, run_id: str) -> str:
    if not any(
        one.run_id == run_id and one.source not in access.hidden for one in fleet.dead_letters(access.workspace)
    ):
        raise NotFound("That run is no dead letter.")
    return run_id
