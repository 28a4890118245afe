"""Scrapyd nodes, and keeping as many workers on each as the queue calls for."""

import logging
import os
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

import httpx

from catalog_crawler.fleet.scheduler import ALIVE_SECONDS, REPORT_SECONDS, Contact, Scheduler
from catalog_crawler.fleet.scrapyd import PROJECT, USERNAME
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.storage.leases import Leases
from catalog_crawler.storage.members import Member, Members
from catalog_crawler.storage.schedules import Schedules

logger = logging.getLogger(__name__)

# A worker is started this long before a slot, and another once a run has waited this long.
_LEAD_SECONDS, _BACKLOG_SECONDS = 10, 3
_START_SECONDS = 120
_REST_AFTER_FALSE_START = 10
_KINDS = ("shared", "alone")


class NodeError(CatalogCrawlerError):
    """A node did not answer, or refused."""


class Node:
    def __init__(self, url: str, login: tuple[str, str] | None = None) -> None:
        try:
            parsed = httpx.URL(url.strip())
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise InvalidRequest("A node's address must look like http://HOST:6800.")
        password = parsed.password or os.environ.get("SCRAPYD_PASSWORD")
        username = parsed.username or os.environ.get("SCRAPYD_USERNAME") or USERNAME
        self.host, self.url = parsed.host, str(parsed.copy_with(userinfo=b"", query=None)).rstrip("/")
        login = login or ((username, password) if password else None)
        # A proxy in the environment is for publishers, and must not see the password.
        trusted = httpx.create_ssl_context() if parsed.scheme == "https" else False
        self._client = httpx.Client(base_url=self.url, auth=login, trust_env=False, verify=trusted)

    def call(self, action: str, *, timeout: float = 5, **form: Any) -> dict[str, Any]:
        try:
            answer = self._client.request("POST" if form else "GET", f"/{action}.json", data=form, timeout=timeout)
            if answer.status_code == 401:
                raise NodeError(f"{self.url} refused the login. Set SCRAPYD_PASSWORD to the node's.")
            content: dict[str, Any] = answer.raise_for_status().json()
            # Scrapyd's errors come with the status 200.
            if content["status"] != "ok":
                raise NodeError(f"{self.url} refused {action}.json: {str(content.get('message')).strip()[-300:]}")
        except httpx.TransportError as error:
            raise NodeError(f"{self.url} does not answer: {error}. Check that scrapyd runs there.") from None
        except (httpx.HTTPError, ValueError, KeyError, TypeError):
            raise NodeError(f"{self.url} does not answer as Scrapyd does. Check the address.") from None
        return content

    def start_worker(self, kind: str) -> str:
        job = f"{kind}-{secrets.token_hex(6)}"
        # Scrapyd may start a process to list the spiders before it answers.
        self.call(
            "schedule", timeout=120, project=PROJECT, spider="source", jobid=job, setting=f"CATALOG_WORKER={kind}"
        )
        return job

    def close(self) -> None:
        self._client.close()


@dataclass
class Keeper:
    """Runs are not sent to nodes: workers take them. So a node that dies only stops taking."""

    node: Node
    scheduler: Scheduler
    # Until then, a node that has never answered is thought to be starting.
    expected_by: float = 0
    trouble: str | None = "It has not answered yet."
    _contact: Contact = field(default_factory=Contact)
    # Jobs that have not yet been heard of in the ledger, by when they were started.
    _starting: dict[str, float] = field(default_factory=dict)
    _false_start: str | None = None
    _rest_until: float = 0
    _next_report: float = 0

    def keep(self) -> None:
        running: set[str] = set()
        try:
            jobs = self.node.call("listjobs")
            pending, running, ended = (_workers(jobs[state]) for state in ("pending", "running", "finished"))
            self._tend(pending, running, ended)
            self.expected_by, trouble = 0, self._false_start
        except NodeError as error:
            if time.monotonic() < self.expected_by:
                return
            # It may be another process when it answers again.
            trouble, self._false_start = str(error), None
        if trouble != self.trouble:
            logger.log(logging.WARNING if trouble else logging.INFO, "%s", trouble or f"{self.node.url} is ready.")
            self.trouble, self._next_report = trouble, 0
        if time.monotonic() >= self._next_report:
            detail: dict[str, Any] = {"error": trouble} if trouble else {"running": len(running)}
            Members(self.scheduler.database).report("node", self.node.url, 0 if trouble else ALIVE_SECONDS, **detail)
            self._next_report = time.monotonic() + REPORT_SECONDS

    def leave(self) -> None:
        Members(self.scheduler.database).leave("node", self.node.url)

    def _tend(self, pending: set[str], running: set[str], ended: set[str]) -> None:
        database, rules = self.scheduler.database, self.scheduler.rules
        members, leases = Members(database), Leases(database, rules)
        with self._contact.judging(seconds_in(rules.lease)) as is_fair:
            heard = {member.name: member for member in members.all("worker")}
        if dead := ended & heard.keys():
            self.scheduler.reclaim(leases.take_from(dead))
            for job in dead:
                members.leave("worker", job)
        for job in running & heard.keys() if is_fair else ():
            if not heard[job].is_alive:
                # Its leases are gone, but it may hold memory, or a source's lock.
                self.node.call("cancel", project=PROJECT, job=job, signal="KILL")
        self._watch_starts(pending | running, ended, heard)
        if not pending and time.monotonic() >= self._rest_until and (kind := self._wanted(running, heard, leases)):
            try:
                self._starting[self.node.start_worker(kind)] = time.monotonic()
            except NodeError as error:
                self._false_start, self._rest_until = str(error), time.monotonic() + _REST_AFTER_FALSE_START

    def _watch_starts(self, listed: set[str], ended: set[str], heard: dict[str, Member]) -> None:
        for job, started in list(self._starting.items()):
            if job not in heard and (job in ended or time.monotonic() - started > _START_SECONDS):
                self._false_start = (
                    f"Workers on {self.node.url} do not reach the ledger. Read a job's log at {self.node.url}/jobs, "
                    "and check the node's CATALOG_LEDGER_URL."
                )
                self._rest_until = time.monotonic() + _REST_AFTER_FALSE_START
                self.node.call("cancel", project=PROJECT, job=job, signal="KILL")
            elif job in listed and job not in heard:
                continue
            del self._starting[job]
        if time.monotonic() >= self._rest_until and any(heard[job].is_alive for job in listed & heard.keys()):
            self._false_start = None

    def _wanted(self, running: set[str], heard: dict[str, Member], leases: Leases) -> str | None:
        waits, most = leases.waits(), self.scheduler.rules.workers_per_node
        claiming = {job for job in running if job not in heard or heard[job].detail["is_claiming"]}
        shared, lone = (sum(job.startswith(kind) for job in claiming) for kind in _KINDS)
        if not shared:
            soonest = Schedules(self.scheduler.database).seconds_to_next_slot()
            if False in waits or (soonest is not None and soonest < _LEAD_SECONDS):
                return "shared"
        if True in waits and not lone and sum(job.startswith("alone") for job in running) < most:
            return "alone"
        is_behind = waits.get(False, 0) > _BACKLOG_SECONDS and running <= heard.keys()
        return "shared" if is_behind and shared < most else None


def _workers(jobs: list[dict[str, Any]]) -> set[str]:
    prefixes = tuple(f"{kind}-" for kind in _KINDS)
    return {job["id"] for job in jobs if job["project"] == PROJECT and job["id"].startswith(prefixes)}
