"""The one place that says what a caller may do and see. What is hidden is answered as if it did not exist."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from catalog_crawler.operations import proposals
from catalog_crawler.operations.access.entitlements import Terms, approved_terms, hidden_from, may_restrict, terms_in
from catalog_crawler.operations.admission import NotAllowed, require_person
from catalog_crawler.operations.identity.callers import PERMISSIONS, Caller, Permission
from catalog_crawler.operations.proposals import Proposal
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest, quoted, suggest
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.drafts import PENDING, Conflict
from catalog_crawler.storage.listings import Listings
from catalog_crawler.storage.repairs import StoredRepair
from catalog_crawler.storage.reviews import Review, Reviews
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace


class NotFound(InvalidRequest):
    """There is no such thing, for this caller."""


class Access:
    """For one request: it remembers what is hidden."""

    def __init__(self, workspace: Workspace, caller: Caller) -> None:
        self.workspace, self.caller = workspace, caller
        # Who acts, for the audit trail.
        self.by = caller.name

    def require(self, permission: Permission) -> None:
        if not self.caller.may(permission):
            roles = " or ".join(role for role, granted in PERMISSIONS.items() if permission in granted)
            raise NotAllowed(f"The role {self.caller.role} may not {permission}. That takes {roles}.")
        if permission == Permission.DECIDE:
            require_person(self.by, self.workspace.ledger.versions.policy(None, SYSTEM))

    @cached_property
    def approved(self) -> dict[str, Terms]:
        """Hidden ones too."""
        return approved_terms(self.workspace)

    @cached_property
    def hidden(self) -> frozenset[str]:
        return frozenset() if self.caller.sees_all else hidden_from(self.caller, self.workspace, self.approved)

    @cached_property
    def sources(self) -> list[str]:
        return sorted(self.approved.keys() - self.hidden)

    @property
    def listings(self) -> Listings:
        return Listings(self.workspace.ledger.database, self.hidden)

    def source(self, name: str, *, as_seen: int | None = None) -> Version:
        """Its current version, which must be the one that was seen."""
        version = self.workspace.ledger.versions.current(name)
        if version is None or name in self.hidden:
            raise NotFound(f"There is no approved source {quoted(name)}. {self._instead_of(name)}")
        if as_seen not in (None, version.number):
            with about("base_version"):
                raise Conflict(f"{name} is at version {version.number}, not {as_seen}. Look at it again.")
        return version

    def run(self, run_id: str) -> RunRecord:
        """By its whole id, since a part may fit a hidden run as well."""
        found = self.workspace.ledger.runs.matching(run_id) if len(run_id) == 36 else []
        if not found or found[0].source in self.hidden:
            raise NotFound(f"There is no run {quoted(run_id)}. Give its whole id.")
        return found[0]

    def drafts(self) -> list[Proposal]:
        """Those that wait."""
        return [one for one in proposals.waiting(self.workspace) if self._shows(one)]

    def draft(self, reference: str) -> Proposal:
        """By its id, which for files that nobody has submitted is the name."""
        name, found = reference.partition(":")[0], None
        if name not in self.hidden and "/" not in name:
            try:
                found = proposals.find(self.workspace, reference)
            except InvalidRequest:
                # Its message may name other drafts.
                own = [one for one in self.drafts() if one.name == reference and one.status == PENDING]
                found = own[0] if len(own) == 1 else None
        if found is None or not self._shows(found):
            raise NotFound(f"There is no draft {quoted(reference)}. Give its id, such as berth-depths:7.")
        return found

    def repair(self, number: int) -> StoredRepair:
        found = self.workspace.ledger.repairs.newest(number=number)
        if not found or found[0].source in self.hidden:
            raise NotFound(f"There is no repair {number}.")
        return found[0]

    def reviews(self, ids: Iterable[int]) -> list[Review]:
        wanted = sorted(set(ids))
        found = [
            one for one in Reviews(self.workspace.ledger.database).find(ids=wanted) if one.source not in self.hidden
        ]
        if missing := set(wanted) - {one.id for one in found}:
            raise NotFound(f"There is no record {min(missing)} in review.")
        return found

    def require_open_name(self, name: str) -> None:
        """Names are shared, so this much cannot be hidden."""
        if name in self.hidden:
            raise Conflict(f"There is a source {name} already. Choose another name.")

    @contextmanager
    def naming_no_hidden_source(self) -> Iterator[None]:
        """For an operation whose refusal lists other sources, and repeats nothing that the caller wrote."""
        try:
            yield
        except InvalidRequest as refusal:
            name = re.compile(r"(?<![\w/.-])\w[\w.-]*(?<!\.)(?![\w@-])")
            refusal.args = (name.sub(lambda word: "another" if word[0] in self.hidden else word[0], str(refusal)),)
            raise

    def _instead_of(self, name: str) -> str:
        if waiting := [one.id for one in self.drafts() if one.name == name]:
            return f"Its draft {waiting[0]} waits for a person to approve it."
        hint = suggest(name, self.sources)
        return hint if hint.endswith("?") else "Take a name from the list of sources."

    def _shows(self, proposal: Proposal) -> bool:
        text = proposal.entry_text
        is_open = self.caller.sees_all or not may_restrict(text) or terms_in(text).admit(self.caller, self.hidden)
        return is_open and proposal.name not in self.hidden


@contextmanager
def about(field: str) -> Iterator[None]:
    """Says which part of the request a refusal is about."""
    try:
        yield
    except CatalogCrawlerError as refusal:
        vars(refusal).setdefault("field", field)
        raise
