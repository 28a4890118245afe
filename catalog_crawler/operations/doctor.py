"""What would keep sources from running. It reads secrets, and sends nothing to a publisher."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from typing import Literal

from cryptography.x509 import Certificate

from catalog_crawler.browser.launch import SETTING, NoBrowser, find_browser
from catalog_crawler.crawling.auth import tls
from catalog_crawler.crawling.auth.account import Account
from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.crawling.secrets.stores import as_text, read_bytes
from catalog_crawler.operations.history import known_sources, require_source
from catalog_crawler.spec.auth import HttpAuth
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import CatalogCrawlerError, needs_extra
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.routes import BROWSER
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.catalog import POLICY_FILE
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.pairing import set_fact
from catalog_crawler.storage.workspace import Workspace

NEAR_EXPIRY = timedelta(days=30)


@dataclass(frozen=True)
class Finding:
    source: str
    kind: Literal[
        "entry", "extra", "browser", "binding", "secret", "certificate", "refusal", "route", "ledger", "zones"
    ]
    message: str
    severity: Literal["fault", "warning"] = "fault"


@dataclass
class Checkup:
    sources: int = 0
    findings: list[Finding] = field(default_factory=list)

    @property
    def faults(self) -> int:
        return sum(finding.severity == "fault" for finding in self.findings)


@dataclass(frozen=True)
class Extra:
    module: str
    needed_by_entry: Callable[[Entry], bool] = lambda entry: False
    needed_by_policy: Callable[[Policy], bool] = lambda policy: False


def _reads_pdf(entry: Entry) -> bool:
    detail = entry.discovery.detail
    return bool({"pdf", "document"} & {entry.container.kind, detail and detail.container.kind})


def _uses_browser(entry: Entry) -> bool:
    renders = getattr(entry.transport, "render", False) or BROWSER in entry.unblocking.routes
    resources = entry.flow.resources.values() if entry.flow else ()
    return renders or any(resource.render for resource in resources)


def _has_route(kind: str) -> Callable[[Policy], bool]:
    return lambda policy: any(route.kind == kind for route in policy.unblocking.routes.values())


# An extra that has the name of a store of secrets is also needed by whatever refers to that store.
EXTRAS = {
    "aws": Extra("boto3", lambda entry: entry.transport.kind == "s3"),
    "browser": Extra("scrapy_playwright", _uses_browser, _has_route("cdp")),
    "mail": Extra("imapclient", lambda entry: entry.transport.kind == "mailbox"),
    "models": Extra("pydantic_ai", needed_by_policy=lambda policy: any(route for _, route in policy.models.routes)),
    "pdf": Extra("pdfplumber", _reads_pdf),
    "postgres": Extra("psycopg"),
    "search": Extra("lancedb", lambda entry: bool(entry.vectorize)),
    "sftp": Extra("asyncssh", lambda entry: entry.transport.kind == "sftp"),
    "vault": Extra("hvac"),
    "zyte": Extra("scrapy_zyte_api", needed_by_policy=_has_route("zyte")),
}


def examine(workspace: Workspace, names: Sequence[str] = ()) -> Checkup:
    """Of each source's approved version, which is what runs; of its file if it has none."""
    if faults := list(_of_storage(workspace)):
        return Checkup(0, faults)
    for name in names:
        require_source(workspace, name)
    chosen, policy = list(dict.fromkeys(names or known_sources(workspace))), _policy(workspace)

    async def findings() -> list[Finding]:
        found = list(_of_policy(workspace, policy))
        for name in chosen:
            try:
                found += [finding async for finding in _of_entry(workspace, _entry(workspace, name), policy)]
            except CatalogCrawlerError as error:
                found.append(Finding(name, "entry", str(error)))
        return found

    return Checkup(len(chosen), list(dict.fromkeys(asyncio.run(findings()))))


def forget_refusals(workspace: Workspace, names: Sequence[str]) -> None:
    """The next run of each tries its login again."""
    policy = _policy(workspace)
    for name in names or known_sources(workspace):
        if (entry := _entry(workspace, name)).auth.can_lock or (entry.flow and entry.flow.login):
            Account(Keyring(entry, policy, workspace.home), workspace.private).forget()


def _policy(workspace: Workspace) -> Policy:
    if document := workspace.policy_document():
        return document.validate(Policy)
    return workspace.ledger.versions.policy(None, SYSTEM) if workspace.has_ledger else Policy()


def _entry(workspace: Workspace, name: str) -> Entry:
    version = workspace.ledger.versions.current(name) if workspace.has_ledger else None
    return (version or workspace.draft(name)).source.entry


def _of_storage(workspace: Workspace) -> Iterator[Finding]:
    """That the ledger and the zones can be read and written, and belong together."""
    needed = [name for name, is_used in (("postgres", workspace.is_shared), ("aws", workspace.bucket)) if is_used]
    if missing := list(_missing_extras("storage", needed)):
        yield from missing
        return
    kind: Literal["ledger", "zones"] = "ledger"
    try:
        if workspace.has_ledger:
            with Database(workspace.ledger_place).writing(scope="doctor") as connection:
                set_fact(connection, "doctor", None)
            kind = "zones"
            workspace.try_zones()
    except CatalogCrawlerError as error:
        yield Finding("storage", kind, str(error))


def _of_policy(workspace: Workspace, policy: Policy) -> Iterator[Finding]:
    yield from _missing_extras(POLICY_FILE, [name for name, extra in EXTRAS.items() if extra.needed_by_policy(policy)])
    for reference in policy.own_secrets:
        try:
            as_text(reference, read_bytes(reference, workspace.home))
        except CatalogCrawlerError as error:
            yield Finding(POLICY_FILE, "secret", str(error))


async def _of_entry(workspace: Workspace, entry: Entry, policy: Policy) -> AsyncIterator[Finding]:
    keyring, references, is_readable = Keyring(entry, policy, workspace.home), list(references_in(entry)), True
    stores = {reference.partition(":")[0] for _, reference in references}
    needed = [name for name, extra in EXTRAS.items() if name in stores or extra.needed_by_entry(entry)]
    for finding in (*_missing_extras(entry.name, needed), *_missing_browser(entry)):
        yield finding
    for _, reason in policy.unblocking.objections(entry):
        yield Finding(entry.name, "route", reason)
    for keys, reference in references:
        kind: Literal["binding", "secret"] = "binding"
        try:
            keyring.require_allowed(reference)
            kind = "secret"
            await (keyring.content if keys[-1] in ("ca", "certificate") else keyring.text)(reference)
        except CatalogCrawlerError as error:
            is_readable = False
            yield Finding(entry.name, kind, str(error))
    if not is_readable:
        return
    try:
        async for finding in _of_certificates(keyring):
            yield finding
    except CatalogCrawlerError as error:
        yield Finding(entry.name, "certificate", str(error))
    try:
        if entry.auth.can_lock:
            await Account(keyring, workspace.private).require_not_refused()
    except CatalogCrawlerError as error:
        yield Finding(entry.name, "refusal", str(error))


async def _of_certificates(keyring: Keyring) -> AsyncIterator[Finding]:
    entry = keyring.entry
    if authority := getattr(entry.transport, "ca", None):
        # A bundle may keep an old authority beside its successor.
        latest = max(await tls.authorities(keyring, authority), key=lambda one: one.not_valid_after_utc)
        if finding := _expiry(entry.name, authority, latest):
            yield finding
    if isinstance(entry.auth, HttpAuth) and entry.auth.certificate:
        client = await tls.identity(keyring, entry.auth)
        client.require_valid()
        if finding := _expiry(entry.name, client.reference, min(client.chain, key=lambda one: one.not_valid_after_utc)):
            yield finding


def _expiry(source: str, reference: str, certificate: Certificate) -> Finding | None:
    end = certificate.not_valid_after_utc
    if (left := end - datetime.now(UTC)) < timedelta():
        return Finding(source, "certificate", f"The certificate {reference} expired on {end:%Y-%m-%d}. Replace it.")
    message = f"The certificate {reference} expires on {end:%Y-%m-%d}. Renew it before then."
    return Finding(source, "certificate", message, "warning") if left < NEAR_EXPIRY else None


def _missing_browser(entry: Entry) -> Iterator[Finding]:
    if _uses_browser(entry):
        from catalog_crawler.crawling.runner import crawl_settings

        try:
            find_browser(crawl_settings({}).get(SETTING))
        except NoBrowser as error:
            yield Finding(entry.name, "browser", str(error))


def _missing_extras(source: str, needed: list[str]) -> Iterator[Finding]:
    for name in needed:
        if find_spec(EXTRAS[name].module) is None:
            yield Finding(source, "extra", needs_extra("It", name))
