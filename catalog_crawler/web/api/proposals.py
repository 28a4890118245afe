"""New sources and changes. Each becomes a draft that waits for a person."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import File, Form, UploadFile
from pydantic import Field

from catalog_crawler.operations import drafts
from catalog_crawler.operations.access import proposing
from catalog_crawler.operations.access.gate import about
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.web.api.drafts import DraftDetail, Texts, detail_of
from catalog_crawler.web.api.routing import Body, operation
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.problems import FieldProblem, explained

MOST_REGISTERED = 500
_FieldName = Annotated[str, Field(pattern=r"^[^\W\d_]", max_length=128)]
_Value = Annotated[str, Field(pattern=r"\S")]
_Part = Annotated[str | None, Form(max_length=2000, pattern=r"^[^\x00]*$")]


class ProposeUrl(Body):
    url: str = Field(max_length=8000, examples=["https://port.example/depths.csv"])
    name: str | None = Field(default=None, max_length=100, description="Default: made from the address.")
    examples: dict[_FieldName, _Value] = Field(default={}, max_length=100, description="A shown value by field.")
    render: bool = Field(default=False, description="Load it in a browser, and look for its API.")
    timezone: str | None = Field(default=None, max_length=100)


class Change(Texts):
    base_version: int = Field(description="The version that the texts were made from.")


class Registration(Body):
    sources: list[Texts] = Field(min_length=1, max_length=MOST_REGISTERED)


@dataclass(frozen=True)
class Registered:
    # What it would have had as a request of its own.
    status: int
    id: str | None
    revision: str | None
    detail: str | None
    errors: list[FieldProblem]


@dataclass(frozen=True)
class Registry:
    queued: int
    refused: int
    # In the order of the request.
    results: list[Registered]


@operation("POST", "/proposals", Permission.PROPOSE, 201)
def propose(access: SignedIn, body: ProposeUrl) -> dict[str, Any]:
    """Drafts an entry and a contract from a public address. It may take minutes."""
    with about("url"):
        return proposing.propose(access, body.url, **body.model_dump(exclude={"url"})).as_json()


@operation("POST", "/proposals/upload", Permission.PROPOSE, 201)
def propose_upload(
    access: SignedIn,
    file: Annotated[UploadFile, File()],
    name: _Part = None,
    url: _Part = None,
    timezone: _Part = None,
    example: Annotated[list[str] | None, Form(max_length=100, description="FIELD=VALUE")] = None,
) -> dict[str, Any]:
    """The same from a file. `url` says where it is published, and is not asked."""
    file_name = "".join(filter(str.isprintable, file.filename or ""))[-200:] or "sample"
    kind = file.content_type if file.content_type and file.content_type.isprintable() else None
    examples = {key: value for key, _, value in (pair.partition("=") for pair in example or () if pair)}
    with about("file"):
        sample = drafts.Sample(file_name, file.file.read(), url or None, kind)
        return proposing.propose(
            access, sample, name=name or None, examples=examples, timezone=timezone or None
        ).as_json()


@operation("POST", "/drafts", Permission.PROPOSE)
def register(access: SignedIn, body: Registration) -> Registry:
    """Queues written entries, one or many. One that is refused does not stop the others."""
    results, names = [], set[str]()
    for texts in body.sources:
        try:
            queued = proposing.register(access, texts.entry_text, texts.contracts, names)
            names.add(queued.name)
            results.append(Registered(201, queued.id, queued.revision, None, []))
        except InvalidRequest as refusal:
            status, detail, errors = explained(access.workspace, refusal)
            results.append(Registered(status, None, None, detail, errors))
    refused = sum(one.id is None for one in results)
    return Registry(len(results) - refused, refused, results)


@operation("POST", "/sources/{name}/changes", Permission.EDIT, 201)
def propose_change(access: SignedIn, name: str, body: Change) -> DraftDetail:
    """The approved version runs on until the draft is approved."""
    access.source(name, as_seen=body.base_version)
    proposing.admit(access, body.entry_text, body.contracts, name)
    return detail_of(
        access, drafts.submit(access.workspace, body.entry_text, body.contracts, by=access.by, is_change=True)
    )


@operation("POST", "/sources/{name}/promotion", Permission.EDIT, 201)
def propose_api(access: SignedIn, name: str) -> dict[str, Any]:
    """Drafts a change that reads a page's rows from the API behind it."""
    from catalog_crawler.operations.propose import make_promotion, submit_proposal

    access.source(name)
    with proposing.one_of_few():
        return submit_proposal(access.workspace, make_promotion(access.workspace, name), by=access.by).as_json()
