"""What an approval would grant, said in words, for an approver who does not read YAML."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from catalog_crawler.crawling.secrets.bindings import hosts_of
from catalog_crawler.operations.proposals import Proposal
from catalog_crawler.spec.approval import UNASSIGNED
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry, Politeness
from catalog_crawler.spec.errors import InvalidRequest, listed
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.storage.workspace import Workspace


def cautions_of(workspace: Workspace, proposal: Proposal) -> list[str]:
    """Only what the version that it changes does not have. None for an entry that cannot be approved anyway."""
    try:
        entry = Document.parse("", proposal.entry_text).validate(Entry)
    except InvalidRequest:
        return []
    base = workspace.ledger.versions.numbered(proposal.name, proposal.base_version) if proposal.base_version else None
    was = base.source.entry if base else None
    return [*_reach(entry, was), *_pace(entry.politeness, was.politeness if was else Politeness()), *_care(entry, was)]


def _reach(entry: Entry, was: Entry | None) -> Iterator[str]:
    hosts, address = sorted(set(hosts_of(entry))), entry.transport.address
    is_moved = was is not None and not {*hosts, _place(address)} <= {*hosts_of(was), _place(was.transport.address)}
    known = set() if was is None or is_moved else {reference for _, reference in references_in(was)}
    for reference in sorted({reference for _, reference in references_in(entry)} - known):
        yield f"It uses this server's secret `{reference}` with {listed(hosts) if hosts else address}."
    if entry.transport.kind == "folder":
        if was is None or was.transport.address != address:
            yield f"It reads `{address}` on this server."
    elif is_moved:
        yield f"It asks another host: {listed(hosts) if hosts else address}."


def _place(address: str) -> str:
    return urlsplit(address).hostname or address


def _pace(own: Politeness, was: Politeness) -> Iterator[str]:
    if own.max_rps > was.max_rps:
        yield f"It raises the requests a second from {was.max_rps:g} to {own.max_rps:g}."
    if own.max_concurrency > was.max_concurrency:
        yield f"It raises the requests at once from {was.max_concurrency} to {own.max_concurrency}."
    if was.respect_robots and not own.respect_robots:
        yield "It ignores robots.txt."


def _care(entry: Entry, was: Entry | None) -> Iterator[str]:
    if was and entry.entitlement != was.entitlement:
        readers = f"only those who hold `{entry.entitlement}`" if entry.entitlement else "everyone"
        yield f"It changes the entitlement: {readers} will see the source, with all that it has collected so far."
    if was and entry.owner not in (was.owner, UNASSIGNED):
        yield f"It passes the source, and its alerts, from {was.owner} to {entry.owner}."
