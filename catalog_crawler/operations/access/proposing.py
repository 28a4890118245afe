"""Drafts from a remote caller. None may reach, or give away, a source that is hidden from them."""

import threading
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import chain, count
from typing import TYPE_CHECKING

from catalog_crawler.operations import drafts
from catalog_crawler.operations.access.entitlements import Terms, terms_in, unapproved_entries
from catalog_crawler.operations.access.gate import Access, about
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.operations.proposals import Proposal, standing_contract
from catalog_crawler.spec.base import parse_zone
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.storage.catalog import Draft, Unsaved
from catalog_crawler.storage.drafts import Conflict
from catalog_crawler.storage.queue import TooManyTriggers

if TYPE_CHECKING:
    from catalog_crawler.operations.propose import Proposed

MOST_AT_ONCE = 4
_turns = threading.BoundedSemaphore(MOST_AT_ONCE)
# The names of the drafts that this process is making.
_naming, _names_in_use = threading.Lock(), set[str]()


def admit(access: Access, entry_text: str, contracts: Mapping[str, str] = {}, name: str | None = None) -> Draft:
    """The texts, read as if the hidden sources and their contracts did not exist. With `name`, it must be theirs."""
    document = Document.parse("The entry", entry_text)
    entry, terms, hidden = document.validate(Entry), Terms.of(document.data), hidden_contracts(access)
    if name is not None and entry.name != name:
        raise document.invalid(("name",), f"must stay {name}. For another name, propose it anew.")
    with about("name"):
        access.require_open_name(entry.name)
    if not access.caller.holds(entry.entitlement):
        raise NotAllowed(
            f"entitlement: you do not hold {quoted(entry.entitlement)}, so the draft would be hidden from you."
        )
    unknown = set() if access.caller.sees_all else terms.upstream - {entry.name, *access.sources}
    if unknown and (unknown := unknown - {waiting.name for waiting in access.drafts()}):
        raise document.invalid((), f"it uses the rows of {min(unknown)}, and there is no such source. Check the name.")
    if taken := [ref for ref in sorted(terms.contracts) if contracts.get(ref) and _family(ref) in hidden]:
        raise Conflict(f"There is a contract {_family(taken[0])} already. Choose another name.")

    def text_of(ref: str) -> str | None:
        return contracts.get(ref) or (None if _family(ref) in hidden else standing_contract(access.workspace, ref))

    return Unsaved(entry.name, entry_text, text_of).draft(entry.name)


def hidden_contracts(access: Access) -> set[str]:
    """By their names without the version: those that only hidden sources have."""
    if not access.hidden:
        return set()
    unapproved = unapproved_entries(access.workspace, access.approved) if access.hidden - access.approved.keys() else ()
    theirs = [terms_in(text) for name, text in unapproved if name in access.hidden]
    theirs += [terms for name, terms in access.approved.items() if name in access.hidden]
    shared = {_family(ref) for name in access.sources for ref in access.approved[name].contracts}
    return {_family(ref) for terms in theirs for ref in terms.contracts} - shared - {"document"}


def register(access: Access, entry_text: str, contracts: Mapping[str, str], beside: Container[str] = ()) -> Proposal:
    """`beside` are the names that the same request has registered, whose drafts this one must not replace."""
    access.require(Permission.PROPOSE)
    if (name := admit(access, entry_text, contracts).source.name) in beside:
        with about("name"):
            raise Conflict(f"{name} is in this request twice. Give each source a name of its own.")
    origin: drafts.Origin = "agent" if access.caller.is_agent else "person"
    return drafts.submit(access.workspace, entry_text, contracts, by=access.by, origin=origin)


def propose(
    access: Access,
    place: str | drafts.Sample,
    *,
    name: str | None = None,
    examples: Mapping[str, str] = {},
    render: bool = False,
    timezone: str | None = None,
    as_agent: bool = False,
) -> "Proposed":
    """From a public address or from bytes, never from a file of this machine."""
    from catalog_crawler.operations import propose as drafting

    access.require(Permission.PROPOSE)
    workspace, taken = access.workspace, access.hidden | hidden_contracts(access)
    origin: drafting.Origin = "agent" if as_agent or access.caller.is_agent else "web"
    with about("timezone"):
        _require_zone(timezone)
    if name:
        with about("name"):
            if name in taken:
                raise Conflict(f"There is a source {name} already. Choose another name.")
            drafts.require_free(workspace, name, access.by, "agent" if origin == "agent" else "person")
    with one_of_few(), nullcontext(name) if name else _name_for(access, place, taken) as chosen:
        return drafting.propose(
            workspace,
            place,
            by=access.by,
            name=chosen,
            examples=examples,
            origin=origin,
            render=render,
            timezone=timezone,
        )


def address_or_sample(text: str) -> str | drafts.Sample:
    from catalog_crawler.authoring.drafting.address import is_address

    if len((bare := text.strip().removeprefix("\ufeff")).splitlines()) > 1 or bare.startswith(("{", "[", "<")):
        return drafts.Sample("sample", text.encode(errors="replace"))
    if is_address(bare) and bare.isprintable():
        return bare
    raise InvalidRequest(
        "That is neither an address nor a sample, and files on the server cannot be read from here. "
        "Give an https:// address, or the file's text."
    )


@contextmanager
def one_of_few() -> Iterator[None]:
    """Drafting may take minutes, and a browser. Unbounded, it would take every thread that answers requests."""
    if not _turns.acquire(blocking=False):
        raise TooManyTriggers(f"{MOST_AT_ONCE} drafts are being made, the most at once. Try again in 10 s.", 10)
    try:
        yield
    finally:
        _turns.release()


@contextmanager
def _name_for(access: Access, place: str | drafts.Sample, taken: Container[str]) -> Iterator[str]:
    """Two sites may each have a prices.csv, so only the same place proposed again gets the name of a waiting draft."""
    from catalog_crawler.authoring.drafting.address import name_from

    wanted = name_from(place if isinstance(place, str) else place.file_name)
    own = (one for one in access.drafts() if one.name.startswith(wanted) and one.authors == [access.by])
    again = [one.name for one in own if not (one.in_files or one.base_version) and _is_from(access, one, place)]
    free = (drafts.free_name(access.workspace, f"{wanted}-{n}" if n > 1 else wanted) for n in count(1))
    with _naming:
        name = next(one for one in chain(again, free) if one not in taken and one not in _names_in_use)
        _names_in_use.add(name)
    try:
        yield name
    finally:
        _names_in_use.discard(name)


def _is_from(access: Access, draft: Proposal, place: str | drafts.Sample) -> bool:
    if (sample := drafts.sample_of(access.workspace, draft)) is None or draft.name in access.approved:
        return False
    return sample.url == place if isinstance(place, str) else sample.content == place.content


def _require_zone(timezone: str | None) -> None:
    try:
        parse_zone(timezone or "UTC")
    except ValueError as error:
        raise InvalidRequest(str(error)) from None


def _family(ref: str) -> str:
    return ref.rpartition("@")[0]
