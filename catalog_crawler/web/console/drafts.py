"""A new source, from an address or a file to the decision on its draft."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Request, UploadFile
from fastapi.responses import Response

from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.web.api import drafts, proposals, shaping
from catalog_crawler.web.api.routing import Number, mirrors
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.console.showing import Flag, Text, WholeForm, attempt, go, named_in, page, texts_in

router = APIRouter()

_Part = Annotated[str | None, Form(max_length=2000, pattern=r"^[^\x00]*$")]


@router.get("/new")
@mirrors(proposals.propose, proposals.propose_upload)
def new(request: Request, access: SignedIn) -> Response:
    return page(request, "new")


@router.post("/new/address")
@mirrors(proposals.propose)
def from_address(access: SignedIn, url: Text, name: Text = "", examples: Text = "", render: Flag = False) -> Response:
    lines = [line.partition("=") for line in examples.splitlines() if line.strip()]
    if wrong := [field for field, equals, _ in lines if not equals]:
        raise InvalidRequest(f"examples: {quoted(wrong[0])} has no =. Write a field and its value, as in depth = 12.5.")
    pairs = {field.strip(): value.strip() for field, _, value in lines}
    asked = proposals.ProposeUrl(
        url=url.strip(), name=name.strip() or None, examples=pairs, render=render, timezone=None
    )
    return go("drafts", proposals.propose(access, asked)["id"], done="drafted")


@router.post("/new/file")
@mirrors(proposals.propose_upload)
def from_file(access: SignedIn, file: Annotated[UploadFile, File()], name: _Part = None, url: _Part = None) -> Response:
    return go("drafts", proposals.propose_upload(access, file, name, url)["id"], done="drafted")


@router.get("/drafts/{draft}")
@mirrors(drafts.get_draft, shaping.get_shape)
def show(request: Request, access: SignedIn, draft: str) -> Response:
    found, shape, problem = drafts.get_draft(access, draft), None, None
    if is_waiting := found["status"] == "pending_human_approval":
        shape, problem = attempt(request, lambda: shaping.get_shape(access, found["id"]))
    return page(request, "draft", draft=found, shape=shape, problem=problem, is_waiting=is_waiting)


@router.post("/drafts/{draft}/submit")
@mirrors(shaping.save_edits, drafts.submit_draft)
def submit(access: SignedIn, draft: str, revision: Text, form: WholeForm) -> Response:
    settings = shaping.SavedShape.model_validate({"revision": revision, "settings": named_in(form, "setting.")})
    saved = shaping.save_edits(access, draft, settings)
    return go("drafts", drafts.submit_draft(access, saved["id"])["id"], done="submitted")


@router.post("/drafts/{draft}/yaml")
@mirrors(drafts.edit_draft)
def edit(access: SignedIn, draft: str, revision: Text, form: WholeForm) -> Response:
    edited = drafts.edit_draft(access, draft, drafts.DraftEdit(**texts_in(form), revision=revision))
    return go("drafts", edited["id"], done="saved")


@router.post("/drafts/{draft}/approve")
@mirrors(drafts.approve)
def approve(access: SignedIn, draft: str, revision: Text, accept_incomplete: Flag = False) -> Response:
    asked = drafts.Approve(revision=revision, owner=None, accept_incomplete=accept_incomplete)
    approval = drafts.approve(access, draft, asked)
    return go("sources", approval["source"], done="approved")


@router.post("/drafts/{draft}/reject")
@mirrors(drafts.reject_draft)
def reject(access: SignedIn, draft: str, revision: Text, reason: Text = "") -> Response:
    drafts.reject_draft(access, draft, drafts.Reject(revision=revision, reason=reason))
    return go("inbox", done="rejected")


@router.post("/drafts/{draft}/enhance")
@mirrors(drafts.enhance)
def enhance(access: SignedIn, draft: str) -> Response:
    outcome = drafts.enhance(access, draft)
    if not outcome["patch"]:
        raise InvalidRequest("\n".join([outcome["message"], *outcome["findings"]]))
    return go("drafts", outcome["draft"], done="patch_offered")


@router.post("/drafts/{draft}/patches/{number}/apply")
@mirrors(drafts.apply_patch)
def apply_patch(access: SignedIn, draft: str, number: Number) -> Response:
    return go("drafts", drafts.apply_patch(access, draft, number)["id"], done="patch_applied")


@router.post("/drafts/{draft}/patches/{number}/reject")
@mirrors(drafts.reject_patch)
def reject_patch(access: SignedIn, draft: str, number: Number) -> Response:
    return go("drafts", drafts.reject_patch(access, draft, number)["id"], done="rejected")
