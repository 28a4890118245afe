"""The zones of a fleet."""

import uuid
from pathlib import Path

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.locks import LedgerLock, Lock
from catalog_crawler.storage.pairing import require_marker
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.s3.bucket import Bucket
from catalog_crawler.storage.s3.cache import Cache
from catalog_crawler.storage.s3.folders import BucketFolders
from catalog_crawler.storage.zones import Zones


class BucketZones(Zones):
    is_remote = True

    def __init__(self, bucket: Bucket, cache: Path, database: Database) -> None:
        super().__init__(cache)
        self._bucket, self._database, self.address = bucket, database, bucket.url
        self._is_checked = False
        self.cache = Cache(cache, database)

    @property
    def bucket(self) -> Bucket:
        """Checked at its first use: another endpoint may have a bucket of the same name."""
        if not self._is_checked:
            require_marker(self._database, self._bucket)
            self._is_checked = True
            self.cache.trim_if_due()
        return self._bucket

    def folders(self, record: RunRecord) -> BucketFolders:
        return BucketFolders(self, record)

    def lock(self, source: str) -> Lock:
        return LedgerLock(self._database, "source", source)

    def key_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def address_of(self, path: Path) -> str:
        return f"{self.address}/{self.key_of(path)}" if path.is_relative_to(self.root) else str(path)

    def file(self, name: str) -> Path:
        if not (path := self.root / name).is_file():
            self.bucket.download(name, path)
        return path

    def try_out(self) -> None:
        """Each right that runs need."""
        super().try_out()
        self.bucket.add(key := f"probes/{uuid.uuid4()}", b"")
        self.bucket.delete(self.bucket.sizes(key))
