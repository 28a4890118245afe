"""The inbox, and the decisions on repairs, doubtful records and dead letters."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from fastapi.responses import Response

from catalog_crawler.web.api import decisions, pages
from catalog_crawler.web.api.inbox import OneKind, get_inbox
from catalog_crawler.web.api.routing import Cursor, Number, Word, mirrors
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.console.showing import WholeForm, frame, go, named_in, page
from catalog_crawler.web.console.wording import cell

router = APIRouter()

Ids = Annotated[list[int], Form()]


@router.get("/inbox")
@mirrors(get_inbox)
def inbox(
    request: Request, access: SignedIn, kind: OneKind = None, source: Word = None, cursor: Cursor = None
) -> Response:
    return page(request, "inbox", inbox=get_inbox(access, kind, source, cursor, 50))


@router.get("/repairs/{number}")
@mirrors(decisions.get_repair)
def repair(request: Request, access: SignedIn, number: Number, field: Word = None) -> Response:
    return page(request, "repair", repair=decisions.get_repair(access, number), field=field)


@router.get("/repairs/{number}/{side}")
@mirrors(pages.get_repair_page)
def repair_page(
    request: Request, access: SignedIn, number: Number, side: Literal["before", "after"], field: Word = None
) -> Response:
    return frame(request, lambda: pages.get_repair_page(access, number, side, field))


@router.post("/repairs/{number}/accept")
@mirrors(decisions.accept_repair)
def accept_repair(access: SignedIn, number: Number) -> Response:
    decisions.accept_repair(access, number)
    return go("inbox", done="repair_accepted")


@router.post("/repairs/{number}/revoke")
@mirrors(decisions.revoke_repair)
def revoke_repair(access: SignedIn, number: Number) -> Response:
    decisions.revoke_repair(access, number)
    return go("repairs", number, done="repair_revoked")


@router.get("/reviews")
@mirrors(decisions.list_reviews)
def reviews(request: Request, access: SignedIn, run_id: Word = None, cursor: Cursor = None) -> Response:
    return page(request, "reviews", reviews=decisions.list_reviews(access, run_id=run_id, cursor=cursor, limit=50))


@router.get("/reviews/{number}")
@mirrors(decisions.get_review)
def review(request: Request, access: SignedIn, number: Number) -> Response:
    found = decisions.get_review(access, number)
    return page(request, "review", review=found, texts=_as_texts(found["record"]))


@router.post("/reviews/accept")
@mirrors(decisions.accept_reviews)
def accept_records(access: SignedIn, ids: Ids) -> Response:
    decisions.accept_reviews(access, decisions.Records(ids=ids))
    return go("reviews", done="published")


@router.post("/reviews/reject")
@mirrors(decisions.reject_reviews)
def reject_records(access: SignedIn, ids: Ids) -> Response:
    decisions.reject_reviews(access, decisions.Records(ids=ids))
    return go("reviews", done="rejected")


@router.post("/reviews/{number}/publish")
@mirrors(decisions.get_review, decisions.correct_review, decisions.accept_reviews)
def publish_record(access: SignedIn, number: Number, form: WholeForm) -> Response:
    """Only what was changed counts as a correction."""
    shown = _as_texts(decisions.get_review(access, number)["record"])
    if changed := {name: text for name, text in named_in(form, "value.").items() if text != shown.get(name)}:
        decisions.correct_review(access, number, decisions.Correction(values=changed))
    else:
        decisions.accept_reviews(access, decisions.Records(ids=[number]))
    return go("reviews", done="published")


@router.post("/dead-letters/{run_id}/retry")
@mirrors(decisions.retry_dead_letter)
def retry(access: SignedIn, run_id: str) -> Response:
    decisions.retry_dead_letter(access, run_id)
    return go("inbox", done="retried")


@router.post("/dead-letters/{run_id}/dismiss")
@mirrors(decisions.dismiss_dead_letter)
def dismiss(access: SignedIn, run_id: str) -> Response:
    decisions.dismiss_dead_letter(access, run_id)
    return go("inbox", done="dismissed")


def _as_texts(record: dict[str, object]) -> dict[str, str]:
    """Whole, and with the line ends that a browser gives back."""
    texts = {name: "" if value is None else cell(value, most=2**31) for name, value in record.items()}
    return {name: text.replace("\r\n", "\n").replace("\r", "\n") for name, text in texts.items()}
