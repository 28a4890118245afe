"""Copies the zones of one machine to a bucket, and reads each object back."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from catalog_crawler.storage.errors import ZonesError
from catalog_crawler.storage.raw import sha256_of
from catalog_crawler.storage.runs import Runs
from catalog_crawler.storage.s3.bucket import Bucket, each
from catalog_crawler.storage.s3.folders import RUN_MANIFEST, run_manifest
from catalog_crawler.storage.stored import as_stored
from catalog_crawler.storage.zones import ZONES


def upload_zones(data: Path, runs: Runs, bucket: Bucket, on_progress: Callable[[int, int], None]) -> tuple[int, int]:
    """The number of files and of bytes. What an earlier try has sent is only read back."""
    files = size = 0
    for zone in ZONES:
        for source in sorted((data / zone).glob("[!.]*/")):
            paths = {path.relative_to(data).as_posix(): path for path in _files_in(source)}
            present = bucket.sizes(f"{zone}/{source.name}/")
            each(partial(_send, bucket, present), paths.items())
            manifests = _manifests(data, source, runs) if zone in ("curated", "superseded") else {}
            each(partial(_send, bucket, present), manifests.items())
            files, size = files + len(paths), size + sum(path.stat().st_size for path in paths.values())
            on_progress(files, size)
            if zone == "curated":
                # Sent by an earlier try, and superseded since.
                bucket.delete(present.keys() - paths.keys() - manifests.keys())
    return files, size


def _files_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    walk = os.walk(folder, onerror=refuse, followlinks=True)
    return [Path(parent, name) for parent, _, names in walk for name in names if not name.startswith(".")]


def _manifests(data: Path, source: Path, runs: Runs) -> dict[str, bytes]:
    manifests = {}
    for folder in source.glob("*/*/run_id=*"):
        parts = sorted(folder.rglob("part-*.parquet"))
        for record in runs.matching(folder.name.removeprefix("run_id=")):
            key = (folder / RUN_MANIFEST).relative_to(data).as_posix()
            manifests[key] = as_stored(run_manifest(record, folder, parts)).encode()
    return manifests


def _send(bucket: Bucket, present: dict[str, int], thing: tuple[str, Path | bytes]) -> None:
    key, content = thing
    sha256 = sha256_of(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()
    if key not in present:
        bucket.add(key, content)
    if bucket.stored_sha256(key) != sha256:
        raise ZonesError(f"{bucket.url}/{key} differs from the file here. Delete that object, and move again.")
