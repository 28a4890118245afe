"""What the zones hold, whatever the ledger says."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from catalog_crawler.storage.disk import Disk
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.zones import ZONES, Zones

if TYPE_CHECKING:
    from catalog_crawler.storage.s3.bucket import Bucket

Store: TypeAlias = "Disk | Bucket"
# Beside the zones, for what must leave `curated/` and may be the only copy. Nothing reads it, and nothing empties it.
SET_ASIDE = "set-aside"
_OF_A_RUN = re.compile(r"([^/]+/[^/]+/(?:schema_ref=([^/]+)/)?run_date=([^/]+)/run_id=([^/.]+)[^/]*)/(.+)")


@dataclass
class Folder:
    key: str
    run_id: str
    day: str
    schema_ref: str
    # Of its files, below it.
    names: set[str] = field(default_factory=set)

    @property
    def attempt(self) -> int:
        return int(found[1]) if (found := re.search(r"\.attempt-(\d+)$", self.key)) else 1

    @property
    def parts(self) -> set[str]:
        return {name for name in self.names if name.endswith(".parquet")}

    def key_in(self, zone: str) -> str:
        return f"{zone}/{self.key.partition('/')[2]}"

    def as_record(self) -> RunRecord:
        """Enough of one to find the run's other places."""
        return RunRecord(self.run_id, self.key.split("/")[1], 0, self.schema_ref, State.PUBLISHED, self.day, self.day)


def store_of(zones: Zones) -> Store:
    return getattr(zones, "bucket", None) or Disk(zones.root)


def sources_in(store: Store, zones: Iterable[str] = ZONES) -> set[str]:
    return {name for zone in zones for name in store.names_in(zone)}


def folders_in(store: Store, zone: str, source: str) -> tuple[list[Folder], list[str]]:
    """The runs' folders, the oldest run first; and the keys of any files outside them."""
    folders: dict[str, Folder] = {}
    others = []
    for key in store.sizes(f"{zone}/{source}/"):
        if found := _OF_A_RUN.fullmatch(key):
            folder = folders.setdefault(found[1], Folder(found[1], found[4], found[3], found[2] or ""))
            folder.names.add(found[5])
        elif not key.endswith("/"):
            others.append(key)
    return sorted(folders.values(), key=lambda folder: (folder.run_id, folder.key)), sorted(others)
