"""From an address or a file to a draft that waits for a person. Making one and submitting it are separate steps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from catalog_crawler.authoring.drafting.address import address_of, is_address, name_from
from catalog_crawler.authoring.drafting.drafter import draft_sketch
from catalog_crawler.authoring.drafting.layout import with_comments
from catalog_crawler.authoring.drafting.sketch import Question
from catalog_crawler.engine.rendering import plain_rows
from catalog_crawler.operations import drafts
from catalog_crawler.operations.agent_limits import require_public
from catalog_crawler.operations.drafts import Sample
from catalog_crawler.operations.proposing.dates import settle_dates
from catalog_crawler.operations.proposing.finding import Finding, at_address, in_file, in_upload
from catalog_crawler.operations.proposing.fixture import fixture_for
from catalog_crawler.operations.proposing.pages import settle_paging
from catalog_crawler.operations.proposing.policy_check import check_policy
from catalog_crawler.operations.sampling import Sampler, sampling
from catalog_crawler.spec.base import parse_zone
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.names import check_source_name
from catalog_crawler.storage.drafts import PENDING
from catalog_crawler.storage.workspace import Workspace

PREVIEW_ROWS = 20
# Only the command line runs on its user's own machine, so only it may read files and reach private addresses.
Origin = Literal["command", "web", "agent"]
Place = str | Path | Sample


@dataclass(frozen=True)
class Proposed:
    name: str
    origin: Origin
    entry: dict[str, Any]
    contract: dict[str, Any]
    entry_text: str
    # None where the contract is built in.
    contract_text: str | None
    questions: list[Question]
    notes: list[str]
    # The first few, and how many the sample has.
    rows: pl.DataFrame
    row_count: int
    policy_check: dict[str, Any]
    api: dict[str, Any] | None = None
    sample: Sample | None = field(default=None, repr=False)
    fixture: dict[str, bytes] = field(default_factory=dict, repr=False)
    # Of a new way to read an approved source: its rows beside the present ones.
    comparison: dict[str, Any] | None = None
    # Once it is submitted: its id in the queue, and the files that were written.
    id: str | None = None
    files: list[str] = field(default_factory=list)

    @property
    def details(self) -> dict[str, Any]:
        found = {"suggested_pattern": self.entry.get("pattern"), "discovered_api": self.api}
        shown = {"preview": list(plain_rows(self.rows)), "row_count": self.row_count}
        compared = {"comparison": self.comparison} if self.comparison else {}
        return found | {"policy_check": self.policy_check} | shown | compared

    def as_json(self) -> dict[str, Any]:
        drafted = {"draft_config": self.entry, "inferred_schema": self.contract}
        texts = {"entry_yaml": self.entry_text, "contract_yaml": self.contract_text}
        asked = [{"key": question.key, "text": question.text} for question in self.questions]
        gaps = [question.text for question in self.questions if question.is_incomplete]
        told = {"questions": asked, "incomplete": gaps, "notes": self.notes, "files": self.files}
        return {"name": self.name, "id": self.id, "status": PENDING} | drafted | self.details | told | texts


def propose(
    workspace: Workspace,
    place: Place,
    *,
    by: str,
    name: str | None = None,
    examples: Mapping[str, str] = {},
    origin: Origin = "web",
    render: bool = False,
    timezone: str | None = None,
) -> Proposed:
    wanted = name or _default_name(place)
    try:
        drafts.require_free(workspace, wanted, by, _queued_as(origin))
    except drafts.Conflict:
        if name:
            raise
        wanted = drafts.free_name(workspace, wanted)
    made = make_proposal(
        workspace, place, name=wanted, examples=examples, origin=origin, render=render, timezone=timezone
    )
    return submit_proposal(workspace, made, by=by)


def make_proposal(
    workspace: Workspace,
    place: Place,
    *,
    name: str | None = None,
    examples: Mapping[str, str] = {},
    origin: Origin = "web",
    render: bool = False,
    timezone: str | None = None,
) -> Proposed:
    """Stores nothing. Raises `NothingToDraft` for a login wall, a block page, or a sample with no table."""
    name = name or drafts.free_name(workspace, _default_name(place))
    _require_sound(name, examples, timezone)
    with sampling(workspace, is_trusted=origin == "command") as sampler:
        finding = _find(sampler, place, name, examples, render=render)
        sample = finding.files[0]
        finding.sketch.entry |= {"timezone": timezone} if timezone else {}
        settle_paging(sampler, finding)
        settle_dates(sampler, finding)
        draft = draft_sketch(finding.sketch, [file for file in finding.files if file.is_data], name)
        fixture, notes = fixture_for(sampler, draft.source, finding)
        links = sample.headers.get("link", "")
        check = check_policy(sampler, draft.source.entry, is_live=finding.is_live, page=finding.page, link_header=links)
        notes += [f"Before a run, put the secret into {reference.partition(':')[2]}." for reference in sampler.secrets]
        kept = Sample(sample.given_name, sample.path.read_bytes(), sample.url, sample.headers.get("content-type"))
    texts = (draft.entry, draft.contract, draft.entry_text, draft.contract_text)
    shown = (draft.rows.head(PREVIEW_ROWS), len(draft.rows))
    return Proposed(
        name, origin, *texts, draft.questions, [*draft.notes, *notes], *shown, check, finding.api, kept, fixture
    )


def make_promotion(workspace: Workspace, name: str, *, origin: Origin = "web") -> Proposed:
    """An entry that reads an approved HTML source from the API behind its page. Stores nothing."""
    from catalog_crawler.operations.promotion import promote

    made = promote(workspace, name, public_only=origin != "command")
    parsed = drafts.parsed(workspace, made.entry_text, {workspace.approved(name).schema_ref: made.contract_text})
    with sampling(workspace, is_trusted=origin == "command") as sampler:
        check = check_policy(sampler, parsed.source.entry, is_live=True)
    first = made.pages[0]
    sample = Sample("1.json", first.body, first.url, first.headers.get("content-type"))
    entry_text = with_comments(made.entry_text, [question for question in made.questions if question.is_incomplete])
    texts = (parsed.entry.data, parsed.contract.data, entry_text, made.contract_text)
    shown = (made.rows.head(PREVIEW_ROWS), len(made.rows))
    return Proposed(
        name, origin, *texts, made.questions, made.notes, *shown, check, made.api, sample, {}, made.comparison
    )


def submit_proposal(workspace: Workspace, proposed: Proposed, *, by: str) -> Proposed:
    """Queues it for approval. From the command line, a new source's files are written too."""
    queued = drafts.submit(
        workspace,
        proposed.entry_text,
        {proposed.contract["schema"]: proposed.contract_text} if proposed.contract_text else {},
        by=by,
        origin=_queued_as(proposed.origin),
        to_files=proposed.origin == "command",
        is_change=proposed.comparison is not None,
        notes=proposed.notes,
        questions=proposed.questions,
        details=proposed.details,
        sample=proposed.sample,
        fixture=proposed.fixture,
    )
    files = queued.stored.about.get("wrote", []) if queued.stored else []
    return replace(proposed, id=queued.id, notes=list(queued.notes), files=list(files))


def _find(sampler: Sampler, place: Place, name: str, examples: Mapping[str, str], *, render: bool) -> Finding:
    if isinstance(place, Sample):
        return in_upload(sampler, place, address_of(place.url, name) if place.url else None, name, examples)
    if isinstance(place, str) and is_address(place) and not place.startswith("file://"):
        address = address_of(place, name)
        if not sampler.is_trusted:
            # Before the request, since a proxy resolves names out of the connection guard's sight.
            require_public(address.url, sampler.commons.policy)
        return at_address(sampler, address, name, examples, render=render)
    if not sampler.is_trusted:
        raise InvalidRequest(
            "Files on the server cannot be read from here. Give an https:// address, or upload the file."
        )
    return in_file(sampler, Path(str(place).removeprefix("file://")).expanduser(), name, examples)


def _require_sound(name: str, examples: Mapping[str, str], timezone: str | None) -> None:
    try:
        check_source_name(name)
        parse_zone(timezone or "UTC")
    except ValueError as error:
        raise InvalidRequest(str(error)[:1].upper() + str(error)[1:]) from None
    for key, value in examples.items():
        if not re.fullmatch(r"[^\W\d_][\w .()/%-]{0,127}", key) or not value.strip():
            raise InvalidRequest(
                f"{quoted(f'{key}={value}')} is no example. Write a field and a value, as in depth=12.5."
            )


def _default_name(place: Place) -> str:
    return name_from(place.file_name if isinstance(place, Sample) else str(place))


def _queued_as(origin: Origin) -> drafts.Origin:
    return "agent" if origin == "agent" else "person"
