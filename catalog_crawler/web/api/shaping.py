"""Fields and settings, edited without YAML. A reference is a draft's id, or a source's name."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Path, Query
from pydantic import Field

from catalog_crawler.operations import flows
from catalog_crawler.operations.access.gate import Access
from catalog_crawler.operations.access.proposing import admit
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.operations.saved.pages import SavedPage
from catalog_crawler.operations.shaping import bench, picking
from catalog_crawler.operations.shaping.edits import Edits, FieldEdit
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.web.api.routing import Body, operation
from catalog_crawler.web.callers import SignedIn

Text = Annotated[str | None, Field(max_length=500)]
Attribute = Annotated[str | None, Query(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,60}$", description="Instead of the text.")]
ElementNumber = Annotated[int, Path(ge=0, lt=2**31, description="As the links of the sample's page give it.")]


class FieldChange(Body):
    """What is left out stays as it is, and an empty text removes its key."""

    name: str = Field(max_length=500)
    rename: Text = None
    type: Text = None
    required: bool | None = None
    unit: Text = None
    format: Text = None
    lowest: Text = None
    highest: Text = None
    remove: bool = False


class Shape(Body):
    fields: list[FieldChange] = Field(default=[], max_length=5000)
    settings: dict[Literal["owner", "description", "schedule", "timezone"], Annotated[str, Field(max_length=2000)]] = (
        Field({})
    )

    def edits(self) -> Edits:
        return Edits(
            [FieldEdit(**one.model_dump()) for one in self.fields],
            {str(key): text for key, text in self.settings.items()},
        )


class SavedShape(Shape):
    revision: str
    new_version: bool = Field(default=False, description="Agrees to the contract's next version, if one is needed.")


class NewField(Body):
    revision: str
    name: str = Field(max_length=500)


@dataclass(frozen=True)
class Saved:
    id: str
    revision: str


@dataclass(frozen=True)
class FlowShown:
    draft_id: str | None
    revision: str
    outline: flows.Outline
    entry_text: str


@operation("GET", "/shapes/{reference}", Permission.INSPECT)
def get_shape(access: SignedIn, reference: str) -> bench.Trial:
    """The fields and settings as they stand, and the rows that they make of the sample or of the last run's file."""
    return bench.try_edits(access.workspace, _bench(access, reference), Edits())


@operation("POST", "/shapes/{reference}/preview", Permission.EDIT)
def try_edits(access: SignedIn, reference: str, body: Shape) -> bench.Trial:
    """What these edits would do, and whether they need a new version of the contract. Nothing is stored."""
    return bench.try_edits(access.workspace, _bench(access, reference), body.edits())


@operation("POST", "/shapes/{reference}", Permission.EDIT)
def save_edits(access: SignedIn, reference: str, body: SavedShape) -> Saved:
    """Edits the draft, or opens one for a source. Either waits for approval."""
    options = {"by": access.by, "revision": body.revision}
    saved = bench.save_edits(access.workspace, _bench(access, reference), body.edits(), body.new_version, **options)
    return Saved(saved.id, saved.revision)


@operation("GET", "/shapes/{reference}/page", Permission.INSPECT)
def get_sample_page(access: SignedIn, reference: str, element: int | None = None) -> SavedPage:
    """The saved page, made inert. Each text is a link that gives its element's number."""
    return picking.sample_page(access.workspace, _bench(access, reference), element)


@operation("GET", "/shapes/{reference}/elements/{element}", Permission.EDIT)
def get_candidate(
    access: SignedIn, reference: str, element: ElementNumber, attr: Attribute = None
) -> picking.Candidate:
    """The field that an element of the saved page would make."""
    return picking.candidate_at(access.workspace, _bench(access, reference), element, attr)


@operation("POST", "/shapes/{reference}/elements/{element}", Permission.EDIT)
def add_field(
    access: SignedIn, reference: str, element: ElementNumber, body: NewField, attr: Attribute = None
) -> Saved:
    """Adds that field to the draft, or opens a draft with it."""
    subject, options = _bench(access, reference), {"by": access.by, "revision": body.revision}
    saved = picking.add_field(access.workspace, subject, element, body.name, attr, **options)
    return Saved(saved.id, saved.revision)


@operation("GET", "/shapes/{reference}/flow", Permission.INSPECT)
def get_flow(access: SignedIn, reference: str) -> FlowShown:
    """The flow of a draft or a source, as numbered steps and as a graph."""
    subject = _bench(access, reference)
    entry = subject.draft.source.entry
    if entry.flow is None:
        raise InvalidRequest(f"{entry.name} has no flow: it is fetched without steps.")
    draft_id = subject.proposal.id if subject.proposal else None
    return FlowShown(draft_id, subject.revision, flows.outline_of(entry, entry.flow), subject.draft.entry.text)


def _bench(access: Access, reference: str) -> bench.Bench:
    """The name of a source whose files are edited is the id of that draft."""
    workspace = access.workspace
    if reference in access.sources:
        version = access.source(reference)
        if not (workspace.has_entry(reference) and workspace.is_edited(version)):
            return bench.of_version(workspace, version)
    draft = access.draft(reference)
    return bench.Bench(admit(access, draft.entry_text, draft.contracts, name=draft.name), draft)
