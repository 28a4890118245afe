"""A workspace: the YAML files that people edit, beside the data that runs leave."""

from __future__ import annotations

import os
import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.catalog import Catalog
from catalog_crawler.storage.database import LEDGER_URL, ledger_url
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.locks import Lock
from catalog_crawler.storage.memos import Memos
from catalog_crawler.storage.pairing import MARKER, require_pair
from catalog_crawler.storage.private import Private
from catalog_crawler.storage.stored import read_stored
from catalog_crawler.storage.zones import RunFolders, Zones

if TYPE_CHECKING:
    from catalog_crawler.spec.policy import Policy
    from catalog_crawler.storage.runs import RunRecord
    from catalog_crawler.storage.s3.bucket import Bucket
    from catalog_crawler.storage.versions import Version

MOVED = "moved.json"


class Workspace(Catalog):
    """Threads may share it."""

    def __init__(self, home: Path, ledger: str | None = None, zones: str | None = None) -> None:
        """`ledger` and `zones` are URLs. Without them, all is kept in `data/`."""
        super().__init__(home)
        if zones and not ledger:
            raise InvalidRequest(f"Zones on S3 need a ledger that every machine sees. Set {LEDGER_URL} too.")
        self.data = self.home / "data"
        self.local_ledger = self.data / "ledger.sqlite"
        self.ledger_place = ledger_url(ledger) if ledger else self.local_ledger
        self.is_shared = bool(ledger)
        self.bucket: Bucket | None = None
        if zones:
            from catalog_crawler.storage.s3 import bucket

            self.bucket = bucket.Bucket(zones)
        self.zones_url = self.bucket.url if self.bucket else None
        self._opening = threading.Lock()

    @classmethod
    def find(cls, home: str | Path | None = None) -> Workspace:
        here = Path.cwd()
        project = next((folder for folder in (here, *here.parents) if (folder / "scrapy.cfg").is_file()), here)
        folder = Path(home or os.environ.get("CATALOG_HOME") or project).expanduser()
        workspace = cls(folder, os.environ.get(LEDGER_URL), os.environ.get("CATALOG_ZONES_URL"))
        if not workspace.is_shared and (workspace.data / MOVED).is_file():
            moved = read_stored(workspace.data / MOVED)
            settings = f"{LEDGER_URL} ({moved['ledger']})"
            settings += f" and CATALOG_ZONES_URL ({moved['zones']})" if moved["zones"] else ""
            raise InvalidRequest(f"{workspace.home} was moved. Set {settings}.")
        if not workspace.is_shared and (workspace.data / MARKER).is_file():
            raise InvalidRequest(f"The ledger of {workspace.home} is on PostgreSQL. Set {LEDGER_URL}.")
        if not (workspace.home / "catalog").is_dir() and not workspace.has_ledger:
            advice = "Run `catalog-crawler init`, or set CATALOG_HOME."
            raise InvalidRequest(f"{workspace.home} is not a workspace: it has no catalog folder. {advice}")
        return workspace

    @property
    def has_ledger(self) -> bool:
        return self.is_shared or self.local_ledger.is_file()

    @cached_property
    def ledger(self) -> Ledger:
        with self._opening:
            ledger = vars(self).get("ledger") or Ledger(self.ledger_place)
            if self.is_shared:
                require_pair(ledger.database, self.bucket or self.data, self.local_ledger)
            vars(self)["ledger"] = ledger
        return ledger

    @cached_property
    def zones(self) -> Zones:
        if self.bucket is None:
            return Zones(self.data)
        from catalog_crawler.storage.s3.zones import BucketZones

        return BucketZones(self.bucket, self.data / "cache", self.ledger.database)

    @cached_property
    def private(self) -> Private:
        return Private(self.data, Memos(self.ledger.database) if self.bucket else None)

    def folders(self, record: RunRecord) -> RunFolders:
        return self.zones.folders(record)

    def lock(self, source: str) -> Lock:
        """One run of a source at a time. The lock of a killed process is freed at once."""
        return self.zones.lock(source)

    def try_zones(self) -> None:
        """Raises unless they are the ledger's own, and can be written."""
        if self.ledger:
            self.zones.try_out()

    def policy(self, by: str = SYSTEM) -> Policy:
        return self.ledger.versions.policy(self.policy_document(), by)

    def approved(self, name: str) -> Version:
        if self.has_ledger and (version := self.ledger.versions.current(name)):
            return version
        self.draft(name)
        raise InvalidRequest(f"{name} is not approved. Run `catalog-crawler approve {name} --by YOUR_NAME`.")
