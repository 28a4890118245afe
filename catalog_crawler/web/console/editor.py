"""The schema editor, the field picker and the flow, of a draft or of an approved source."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response
from starlette.datastructures import FormData

from catalog_crawler.web.api import shaping
from catalog_crawler.web.api.routing import mirrors
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.console.drawing import graph
from catalog_crawler.web.console.showing import Flag, Text, WholeForm, attempt, frame, go, named_in, page

router = APIRouter(prefix="/shapes/{reference}")

Element = Annotated[int | None, Query(ge=0, lt=2**31)]


@router.get("/fields")
@mirrors(shaping.get_shape)
def fields(request: Request, access: SignedIn, reference: str) -> Response:
    shape = shaping.get_shape(access, reference)
    facts = {"fields": shape["fields"], "settings": shape["settings"], "revision": shape["revision"]}
    return page(request, "editor", reference=reference, standing=shape, shape=shape, problem=None, **facts)


@router.post("/preview")
@mirrors(shaping.get_shape, shaping.try_edits)
def preview(request: Request, access: SignedIn, reference: str, revision: Text, form: WholeForm) -> Response:
    """The whole editor, as it was filled in. The script takes only its preview."""
    edits = shaping.Shape.model_validate(_edits_in(form))
    shape, problem = attempt(request, lambda: shaping.try_edits(access, reference, edits))
    standing = shape or shaping.get_shape(access, reference)
    facts = edits.model_dump() | {"revision": revision, "settings": standing["settings"] | edits.settings}
    return page(request, "editor", reference=reference, standing=standing, shape=shape, problem=problem, **facts)


@router.post("/fields")
@mirrors(shaping.save_edits)
def save(access: SignedIn, reference: str, revision: Text, form: WholeForm, new_version: Flag = False) -> Response:
    edits = shaping.SavedShape.model_validate(_edits_in(form) | {"revision": revision, "new_version": new_version})
    return go("drafts", shaping.save_edits(access, reference, edits)["id"], done="saved")


@router.get("/pick")
@mirrors(shaping.get_shape, shaping.get_candidate)
def picker(
    request: Request, access: SignedIn, reference: str, element: Element = None, attr: shaping.Attribute = None
) -> Response:
    shape, candidate, problem = shaping.get_shape(access, reference), None, None
    if element is not None:
        candidate, problem = attempt(request, lambda: shaping.get_candidate(access, reference, element, attr))
    picked = {"element": element, "attr": attr, "candidate": candidate, "problem": problem}
    return page(request, "picker", reference=reference, shape=shape, **picked)


@router.get("/page")
@mirrors(shaping.get_sample_page)
def saved_page(request: Request, access: SignedIn, reference: str, element: Element = None) -> Response:
    return frame(request, lambda: shaping.get_sample_page(access, reference, element))


@router.post("/elements/{element}")
@mirrors(shaping.add_field)
def add_field(
    access: SignedIn,
    reference: str,
    element: shaping.ElementNumber,
    name: Text,
    revision: Text,
    attr: shaping.Attribute = None,
) -> Response:
    saved = shaping.add_field(access, reference, element, shaping.NewField(name=name, revision=revision), attr)
    return go("shapes", saved["id"], "pick", done="added")


@router.get("/flow")
@mirrors(shaping.get_flow)
def flow(request: Request, access: SignedIn, reference: str) -> Response:
    found = shaping.get_flow(access, reference)
    return page(request, "flow", flow=found, graph=graph(found["outline"]["nodes"]))


def _edits_in(form: FormData) -> dict[str, Any]:
    """A field's inputs are named field.NUMBER.KEY. A box that is not ticked is not sent."""
    rows: dict[str, dict[str, Any]] = {}
    for name, value in named_in(form, "field.").items():
        number, _, key = name.partition(".")
        rows.setdefault(number, {"required": False})[key] = value
    # An owner cannot be taken away, so an empty box leaves it as it is.
    settings = {key: value for key, value in named_in(form, "setting.").items() if value or key != "owner"}
    return {"fields": list(rows.values()), "settings": settings}
