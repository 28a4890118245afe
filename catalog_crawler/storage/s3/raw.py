"""A run's bodies in the bucket. They are sent when the folder is sealed, and the manifest goes last."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from catalog_crawler.storage.raw import MANIFEST, RawFile, RawFolder
from catalog_crawler.storage.s3.bucket import each
from catalog_crawler.storage.stored import as_stored, from_stored

if TYPE_CHECKING:
    from catalog_crawler.storage.s3.zones import BucketZones


class BucketRaw(RawFolder):
    def __init__(self, zones: "BucketZones", path: Path) -> None:
        super().__init__(path)
        self._zones, self._key = zones, zones.key_of(path)
        self.is_sent = False

    def listed(self) -> list[RawFile]:
        files = super().listed()
        for file in files:
            file.bring = partial(self._bring, file.path, file.sha256)
        return files

    def files(self) -> list[RawFile]:
        each(lambda file: self._bring(file.path, file.sha256), files := self.listed())
        return files

    def _bring(self, path: Path, sha256: str) -> str:
        self._zones.cache.use(self.path)
        if not path.is_file():
            self._zones.bucket.download(self._zones.key_of(path), path, sha256 or None)
        return self._zones.address_of(path)

    def _manifests(self) -> int:
        return len(self._zones.bucket.sizes(f"{self._key}/manifest."))

    def _load(self, name: str) -> dict[str, Any]:
        text = self._zones.bucket.read(f"{self._key}/{name}")
        return from_stored(text or b"", self._zones.address_of(self.path / name))

    def _store(self, name: str, about: dict[str, Any], files: list[RawFile]) -> None:
        bucket, key_of = self._zones.bucket, self._zones.key_of
        # A release has most of them there already.
        stored = bucket.sizes(f"{self._key}/") if name != MANIFEST else {}
        bodies = [file.path for file in files if file.is_data or file.path.is_file()]
        paths = [path for path in (*bodies, *self.path.glob("witness/*")) if key_of(path) not in stored]
        each(lambda path: bucket.add(key_of(path), path), paths)
        bucket.add(f"{self._key}/{name}", as_stored(about | {"files": [file.describe() for file in files]}).encode())
        self.is_sent = True
