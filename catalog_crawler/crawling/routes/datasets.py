"""A vendor's dataset product: trigger a job, wait for it, download its records.

The ledger knows of a job before it is triggered, so neither a retry nor the next run pays for it again.
"""

import asyncio
import hashlib
import json
import mmap
import re
import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.auth.grant import Download
from catalog_crawler.crawling.http import SPOOL_TO, SPOOLED
from catalog_crawler.crawling.routes.bright_data import BrightDataApi, NoAnswer
from catalog_crawler.crawling.routes.carrier import Setting
from catalog_crawler.crawling.routes.faults import RouteFailed, VendorBusy
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed
from catalog_crawler.spec.routes import Dataset

_API = "/datasets/v3"
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 30
# An input that the vendor could not collect is reported as a record among the others.
_ERROR_RECORD = re.compile(rb'"error_code"\s*:\s*"([^"]{1,100})"')


class DatasetCarrier(BrightDataApi[Dataset]):
    def __init__(self, name: str, route: Dataset, setting: Setting) -> None:
        super().__init__(name, route, setting)
        self._ledger, self._wait = setting.ledger, seconds_in(route.wait)
        self._downloaded: set[str] = set()

    async def send(self, request: Request, direct: Download) -> Response:
        entry = self.setting.entry
        inputs = [{"url": request.url, **entry.unblocking.inputs}]
        key = hashlib.sha256(json.dumps([entry.name, self.name, self.route.dataset_id, inputs]).encode()).hexdigest()
        await self.secret(self.route.api_key)
        resumable = seconds_in(self.route.resume_within)
        job = self._ledger.claim_job(key, unknown_for=self._wait, known_for=resumable)
        if job and not job.snapshot:
            raise self._in_doubt(job.triggered_at, "")
        snapshot = job.snapshot if job and job.snapshot else await self._trigger(key, inputs, direct)
        give_up, pause = time.monotonic() + self._wait, _FIRST_PAUSE_SECONDS
        while (response := await self._records(key, snapshot, request, direct)) is None:
            if (left := give_up - time.monotonic()) <= 0:
                advice = f"The next run takes it up; to wait longer, raise {self.where('wait')}."
                raise FetchFailed(f"The dataset job {snapshot} is not ready after {self.route.wait}. {advice}")
            await asyncio.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        self._downloaded.add(key)
        return response

    async def close(self, *, has_all: bool) -> None:
        for key in self._downloaded if has_all else ():
            self._ledger.end_job(key)

    async def _trigger(self, key: str, inputs: list[dict[str, Any]], direct: Download) -> str:
        query = urlencode({"dataset_id": self.route.dataset_id, "include_errors": "true"})
        try:
            self.pay()
            answer = await self.call(direct, f"{_API}/trigger?{query}", inputs)
            if 300 <= answer.status < 500:
                raise self.fault(answer.status, answer.body.decode(errors="replace"), answer)
        except CatalogCrawlerError as error:
            if isinstance(error, NoAnswer) and error.was_sent:
                raise self._in_doubt(time.time(), " Its answer was lost.") from None
            self._ledger.end_job(key)
            raise
        snapshot = _members(answer).get("snapshot_id")
        if answer.status >= 500 or not isinstance(snapshot, str) or not re.fullmatch(r"[\w-]{1,100}", snapshot):
            raise self._in_doubt(time.time(), f" It answered HTTP {answer.status}, {self.said(answer.body)}.")
        self._ledger.name_job(key, snapshot)
        return snapshot

    async def _records(self, key: str, snapshot: str, request: Request, direct: Download) -> Response | None:
        """None while they are not ready."""
        answer = await self.call(direct, f"{_API}/progress/{snapshot}")
        progress = _members(answer) if answer.status == 200 else {}
        if progress.get("status") in ("failed", "error", "canceled", "cancelled") or progress.get("errors"):
            raise self._failed(key, snapshot, self.said(answer.body))
        if progress.get("status") == "ready":
            answer = await self.call(direct, f"{_API}/snapshot/{snapshot}?format=json", for_=request)
            if answer.status == 200:
                if code := _error_code(request, answer):
                    raise self._failed(key, snapshot, f"a record has the error {self.said(code)}")
                return answer.replace(headers={"Content-Type": "application/json"})
        if answer.status in (404, 410):
            raise self._failed(key, snapshot, "the vendor no longer has it")
        if answer.status in (200, 202):
            return None
        fault = self.fault(answer.status, answer.body.decode(errors="replace"), answer)
        if isinstance(fault, VendorBusy) or (isinstance(fault, RouteFailed) and answer.status >= 500):
            return None
        raise fault

    def _failed(self, key: str, snapshot: str, why: str) -> FetchFailed:
        self._ledger.end_job(key)
        advice = "Check the address and unblocking.inputs. The next run triggers a new job."
        return FetchFailed(f"The dataset job {snapshot} did not collect everything: {why}. {advice}")

    def _in_doubt(self, triggered_at: float, what_came: str) -> FetchFailed:
        until = datetime.fromtimestamp(triggered_at + self._wait, UTC)
        return FetchFailed(
            f"A dataset job was sent to Bright Data, and it is not known whether it started.{what_came} So as not to "
            f"pay twice, none is triggered for this input until {until:%Y-%m-%d %H:%M:%S} UTC. Run again then, or "
            f"lower {self.where('wait')}."
        )


def _members(answer: Response) -> dict[str, Any]:
    try:
        content = json.loads(answer.body)
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def _error_code(request: Request, answer: Response) -> bytes | None:
    if not request.meta[SPOOLED]:
        return next(iter(_ERROR_RECORD.findall(answer.body)), None)
    with request.meta[SPOOL_TO].open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as body:
        return next(iter(_ERROR_RECORD.findall(body)), None)
