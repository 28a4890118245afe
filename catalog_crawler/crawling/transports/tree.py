"""The handler for servers that have folders, and that show a file while it is still being written."""

import asyncio
import logging
from collections import deque
from datetime import UTC, datetime
from functools import partial
from urllib.parse import SplitResult, urlsplit

from scrapy.exceptions import DownloadFailedError, ResponseDataLossError

from catalog_crawler.crawling.discovery.selection import BEING_WRITTEN, is_wanted
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.listing import Listed
from catalog_crawler.crawling.transports import files
from catalog_crawler.crawling.transports.files import FileHandler, Intake, Missing, path_of, readable, url_of
from catalog_crawler.crawling.transports.sessions import ConnectionLost, Node, Pool, Session, TurnedDown
from catalog_crawler.crawling.transports.settling import Settling, is_temporary
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.errors import FetchFailed, listed, quoted
from catalog_crawler.spec.file_transports import SharedFolder
from catalog_crawler.storage.database import stamp

logger = logging.getLogger(__name__)

MOST_DEPTH = 32
MOST_FOLDERS = 10_000


class TreeHandler(FileHandler):
    def prepare(self) -> None:
        assert isinstance(self._entry.transport, SharedFolder)
        self._settling = Settling(seconds_in(self._entry.transport.settle))
        self._pools: dict[str, Pool] = {}
        self._watched: dict[str, Node] = {}

    async def log_in(self, address: SplitResult) -> Session:
        raise NotImplementedError

    async def list_files(self, url: str) -> list[Listed]:
        folder, settling = path_of(url).rstrip("/") + "/", self._settling
        walk = partial(self._walk, folder=folder)
        found = before = await self._pool(url).use(walk)
        if settling.watch and any(settling.is_recent(found[name]) for name in filter(self._is_wanted, found)):
            await asyncio.sleep(settling.watch)
            found = await self._pool(url).use(walk)
        wanted = [*filter(self._is_wanted, found)]
        unsettled = {name for name in wanted if before.get(name) != found[name] or settling.is_too_young(found[name])}
        if unsettled:
            self._leave_for_later(sorted(unsettled), url)
        stamps = {name: settling.stamp_of(file) for name, file in found.items()} | dict.fromkeys(
            unsettled, BEING_WRITTEN
        )
        self._watched |= {
            folder + name: found[name] for name in wanted if name not in unsettled and settling.is_recent(found[name])
        }
        return [
            Listed(url_of(folder + name, url), readable(name), _time_of(file), stamps[name])
            for name, file in found.items()
        ]

    async def read_file(self, url: str, intake: Intake) -> dict[str, str]:
        await self._pool(url).use(partial(self._read_whole, path=path_of(url), intake=intake))
        return {}

    async def close(self) -> None:
        await super().close()
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))

    def _pool(self, url: str) -> Pool:
        if (address := urlsplit(url)).netloc not in self._pools:
            log_in, refused = partial(self.log_in, address), partial(self._refused, address.netloc)
            self._pools[address.netloc] = Pool(log_in, refused, self._entry.politeness.max_concurrency)
        return self._pools[address.netloc]

    def _refused(self, server: str, refusal: TurnedDown) -> Exception:
        reference = getattr(self._entry.auth, "secret", "")
        if refusal.is_certain:
            return self._credentials.refused(reference, server, str(refusal))
        # This does not count against the password in later runs.
        advice = "In case the secret is wrong, it was not sent again. Check it, or run again."
        return FetchFailed(f"The login to {server} with {reference} did not go through: {refusal}. {advice}")

    def _is_wanted(self, name: str, below: str = "") -> bool:
        assert isinstance(self._entry.discovery, Selection)
        return is_wanted(self._entry.discovery, readable(below + name))

    async def _walk(self, session: Session, folder: str) -> dict[str, Node]:
        found: dict[str, Node] = {}
        # Each folder comes with the identities of those that lead to it: one that is met again is a link back up.
        pending, folders = deque([("", frozenset[str]())]), 0
        while pending:
            below, above = pending.popleft()
            try:
                nodes = await session.scan(folder + below, partial(self._is_wanted, below=below))
            except Missing as error:
                if not below:
                    raise
                raise DownloadFailedError(f"its folder {quoted(below)} cannot be opened: {quoted(error)}") from None
            above |= {node.identity for node in nodes if node.name == "." and node.identity}
            for node in sorted(nodes, key=lambda node: node.name):
                if not node.name or "/" in node.name:
                    raise TransferRefused(f"it lists {quoted(node.name)}, which is not a name. Tell the publisher")
                if is_temporary(node.name):
                    continue
                name = below + node.name
                if node.kind == "file":
                    found[name] = node
                elif node.kind == "folder" and self._is_recursive and node.identity not in above:
                    pending.append((f"{name}/", above | {node.identity} if node.identity else above))
                    folders += 1
            files.refuse_long_listing(len(found))
            if folders > MOST_FOLDERS or below.count("/") > MOST_DEPTH:
                limits = f"{MOST_FOLDERS:,} folders and {MOST_DEPTH} levels"
                raise TransferRefused(
                    f"it passes the limits of {limits} at {quoted(below)}. Name a folder further down"
                )
        return found

    def _leave_for_later(self, names: list[str], url: str) -> None:
        entry, shown = self._entry, listed([quoted(name) for name in names], most=5)
        # A run that stands for the whole folder, or for a period, would be wrong without them.
        adds_up = entry.is_incremental and not entry.discovery.snapshot_on_pull and not entry.calendar
        if not adds_up:
            raise ResponseDataLossError(f"{shown} may still be being written")
        logger.warning("%s: left for the next run, as it may still be being written: %s", url, shown)

    async def _read_whole(self, session: Session, path: str, intake: Intake) -> None:
        before = await session.stat(path)
        if before.kind != "file":
            raise TransferRefused("it is not a regular file. To collect a folder's files, set discovery: listing")
        intake.spool.refuse_over_limit(before.size or 0)
        if self._settling.is_too_young(before):
            raise TransferRefused("it is newer than transport.settle allows, so it may be incomplete. Run again later")
        watched = self._watched.get(path)
        if watched is None or watched.state != before.state:
            await asyncio.sleep(self._settling.wait_for(before))
        try:
            await session.read(path, files.at_a_fair_rate(intake.write, self._seconds))
            after = await session.stat(path)
        except (ConnectionLost, Missing) as error:
            if not intake.spool.size:
                raise
            raise ResponseDataLossError(f"the transfer could not be confirmed as whole: {error}") from None
        if after.state != before.state:
            raise ResponseDataLossError("the file changed while it was read, so it may still be being written")
        if before.size not in (None, intake.spool.size):
            raise ResponseDataLossError(
                f"the transfer was cut short or altered: {intake.spool.size:,} of {before.size:,} bytes"
            )


def _time_of(file: Node) -> str | None:
    try:
        return None if file.modified is None else stamp(datetime.fromtimestamp(file.modified, UTC))
    except (ValueError, OverflowError, OSError):
        return None
