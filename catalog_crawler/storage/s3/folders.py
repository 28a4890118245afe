"""A run's places in the bucket.

S3 cannot rename, so the commit is a conditional put: of the run's manifest, to its attempt's key in `commits/`. To
abandon the attempt is to put something else there. Those keys outlive the run's folders, so that a fence never falls.
A copy of the manifest then goes beside the parts, and readers take only what a manifest lists.
"""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from catalog_crawler.spec.names import MAIN
from catalog_crawler.storage.errors import Fenced, Undecided, ZonesError
from catalog_crawler.storage.raw import sha256_of
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.s3.bucket import each
from catalog_crawler.storage.s3.raw import BucketRaw
from catalog_crawler.storage.stored import as_stored, from_stored, read_stored
from catalog_crawler.storage.zones import RunFolders, folder_of, mark_of

if TYPE_CHECKING:
    from catalog_crawler.storage.s3.zones import BucketZones

logger = logging.getLogger(__name__)

RUN_MANIFEST = "_manifest.json"
_ABANDONED = as_stored({"abandoned": True}).encode()


def run_manifest(record: RunRecord, folder: Path, parts: list[Path], mark: str = "") -> dict[str, Any]:
    """Parts of different attempts share a prefix in the bucket, so each attempt's have its mark."""
    described = [
        {
            "file": part.with_stem(part.stem + mark).relative_to(folder).as_posix(),
            "size": part.stat().st_size,
            "sha256": sha256_of(part),
        }
        for part in parts
    ]
    keys = ("source", "run_id", "schema_ref", "collected_at", "replaces", "accepted_from")
    return {key: getattr(record, key) for key in keys} | {"parts": described}


class BucketFolders(RunFolders):
    raw: BucketRaw

    def __init__(self, zones: "BucketZones", record: RunRecord) -> None:
        self._zones, self._key = zones, zones.key_of
        self._commits = f"commits/{record.source}/{record.run_id}"
        super().__init__(zones.root, record)
        self.raw = BucketRaw(zones, self.raw.path)
        self._has_quarantine = self._is_open
        self._doubt: Undecided | None = None
        self._has_new_rejects = False

    @property
    def quarantine(self) -> Path:
        """Of a finished run, a fresh copy of all but the held rows."""
        if not self._has_quarantine:
            bucket, prefix = self._zones.bucket, f"{self._key(self._quarantine)}/"
            self._zones.cache.use(self._quarantine)
            paths = {self._root / key: key for key in bucket.sizes(prefix) if not key.startswith(f"{prefix}held/")}
            for path in self._files_in(self._quarantine):
                if path not in paths:
                    path.unlink(missing_ok=True)
            each(lambda path: bucket.download(paths[path], path), paths)
            self._has_quarantine = True
        return self._quarantine

    @property
    def raw_uri(self) -> str:
        return self._zones.address_of(self.raw.path)

    @property
    def curated_uri(self) -> str:
        return self._zones.address_of(self.curated)

    def places(self) -> dict[str, str]:
        return {zone: self._zones.address_of(path) for zone, path in self.by_zone().items() if self._keys_in(path)}

    def reopen(self) -> None:
        shutil.rmtree(self._quarantine, ignore_errors=True)
        super().reopen()

    def renew_rejects(self) -> None:
        super().renew_rejects()
        self._has_new_rejects = True

    def publish(self, verdict: RunRecord, last_check: Callable[[], None] = lambda: None) -> None:
        self._finish_writing()
        bucket, parts = self._zones.bucket, sorted(self._staged)
        manifest = run_manifest(verdict, self.staging, parts, mark_of(self._attempt, self._turn))
        verdict.parts = {own["file"]: own["sha256"] for own in manifest["parts"]}
        keys = {part: self._key(self.curated / own["file"]) for part, own in zip(parts, manifest["parts"], strict=True)}
        if (self._attempt, self._turn) != (1, 1):
            for earlier in range(1, self._attempt):
                bucket.create(self._commit_key(earlier, 1), _ABANDONED)
            if committed := self.committed_verdict():
                raise Fenced(f"Attempt {committed.attempt} has already published this run, so this one ends")
        try:
            self._send_quarantine()
            each(lambda part: bucket.add(keys[part], part), parts)
            last_check()
        except Exception:
            with suppress(ZonesError):
                self.abandon()
            raise
        commit = as_stored({"manifest": manifest, "verdict": asdict(verdict)}).encode()
        self._commit(commit, verdict)
        self._clear_spool()

    def _commit(self, commit: bytes, verdict: RunRecord) -> None:
        failure: ZonesError | Fenced = Fenced()
        try:
            if self._zones.bucket.create(self._commit_key(self._attempt, self._turn), commit):
                self._announce(from_stored(commit, self._commits))
                return
        except ZonesError as error:
            failure = error
        # The put may have arrived, or may still. Taking its key is the only way to know.
        settles = "The source's next run, or the scheduler, will find out and record it."
        try:
            committed = self.abandon()
        except ZonesError as error:
            self._doubt = Undecided(f"It is not known whether run {self._run_id} was published. {error} {settles}")
            raise self._doubt from error
        if committed is None:
            raise failure
        if (committed.attempt, committed.finished_at) != (verdict.attempt, verdict.finished_at):
            self._doubt = Undecided(f"Another process has published run {self._run_id}, and will record it.")
            raise self._doubt

    def abandon(self) -> RunRecord | None:
        bucket, turn = self._zones.bucket, self._turn if self._staged else self._free_turn()
        if self._staged or not self._committed():
            bucket.create(self._commit_key(self._attempt, turn), _ABANDONED)
        commit = self._committed()
        if commit:
            self._announce(commit)
        kept = {part["file"] for part in commit["manifest"]["parts"]} if commit else set()
        marks = {mark_of(self._attempt, used) for used in range(1, turn + 1)}
        prefix = f"{self._key(self.curated)}/"
        bucket.delete(key for key in bucket.sizes(prefix) if _mark_in(key) in marks and key[len(prefix) :] not in kept)
        return RunRecord.from_dict(commit["verdict"]) if commit else None

    def committed_verdict(self) -> RunRecord | None:
        return RunRecord.from_dict(commit["verdict"]) if (commit := self._committed()) else None

    def hold(self, verdict: RunRecord) -> None:
        super().hold(verdict)
        with self._if_possible():
            self._zones.bucket.delete(self._keys_in(self._quarantine / "held"))

    def discard_held(self) -> None:
        if self._keys_in(self._quarantine):
            self._zones.bucket.delete(
                [*self._keys_in(self._quarantine / "held"), self._key(self._quarantine / "run.json")]
            )

    def discard_unpublished(self) -> None:
        if self._doubt:
            raise self._doubt
        super().discard_unpublished()
        if self._is_open:
            with self._if_possible():
                self._send_quarantine()
                self._clear_spool()

    def retire(self) -> None:
        bucket, manifest = self._zones.bucket, self._key(self.curated / RUN_MANIFEST)
        if text := bucket.read(manifest):
            names = [part["file"] for part in from_stored(text, manifest)["parts"]]
            each(lambda name: bucket.copy(self._key(self.curated / name), self._key(self.superseded / name)), names)
            bucket.add(self._key(self.superseded / RUN_MANIFEST), text)
        self._remove(self.curated)

    def parts(self, artifact: str = MAIN) -> list[Path]:
        self._zones.cache.use(self.curated)
        if not (self.curated / RUN_MANIFEST).is_file() and not self._bring(RUN_MANIFEST):
            return []
        listed = {self.curated / part["file"]: part for part in read_stored(self.curated / RUN_MANIFEST)["parts"]}
        paths = sorted(path for path in listed if path.parent == folder_of(artifact, self.curated))

        def bring(path: Path) -> None:
            if not self._bring(listed[path]["file"], listed[path]["sha256"]):
                address = self._zones.address_of(path)
                raise ZonesError(f"{address} is missing or altered. Restore it, or use reprocess.")

        each(bring, (path for path in paths if not path.is_file()))
        return paths

    def remove(self, zone: str) -> None:
        self._remove((folder := self.by_zone()[zone]).with_name(self.curated.name))
        shutil.rmtree(self.curated if zone == "superseded" else folder, ignore_errors=True)

    def _remove(self, folder: Path) -> None:
        """With those of other attempts. Manifests go first, so that no reader is led to what is gone."""
        keys = self._zones.bucket.sizes(self._key(folder))
        manifests = [key for key in keys if "manifest." in PurePosixPath(key).name]
        self._zones.bucket.delete(manifests)
        self._zones.bucket.delete(keys.keys() - manifests)

    def _bring(self, name: str, sha256: str | None = None) -> bool:
        keys = (self._key(folder / name) for folder in (self.curated, self.superseded))
        return any(self._zones.bucket.download(key, self.curated / name, sha256) for key in keys)

    def _commit_key(self, attempt: int, turn: int) -> str:
        return f"{self._commits}{mark_of(attempt, turn)}.json"

    def _free_turn(self) -> int:
        taken = self._zones.bucket.sizes(self._commits)
        return next(turn for turn in count(1) if self._commit_key(self._attempt, turn) not in taken)

    def _committed(self) -> dict[str, Any] | None:
        bucket = self._zones.bucket
        keys = (key for key, size in bucket.sizes(self._commits).items() if size > len(_ABANDONED))
        found = (from_stored(bucket.read(key) or b"", f"{bucket.url}/{key}") for key in keys)
        return next((commit for commit in found if "verdict" in commit), None)

    def _announce(self, commit: dict[str, Any]) -> None:
        # The attempt that committed may have had another day or version.
        theirs, bucket = RunFolders(self._root, RunRecord.from_dict(dict(commit["verdict"]))), self._zones.bucket
        if self._staged or not self._keys_in(theirs.superseded):
            bucket.add(self._key(theirs.curated / RUN_MANIFEST), as_stored(commit["manifest"]).encode())

    def _send_quarantine(self) -> None:
        bucket = self._zones.bucket
        each(lambda path: bucket.replace(self._key(path), path), self._files_in(self._quarantine))
        if self._has_new_rejects and not self.rejected.is_file():
            bucket.delete([self._key(self.rejected)])

    def _clear_spool(self) -> None:
        """Bodies that could not be sent stay, until the cache needs the room."""
        sent = [self.raw.path] if self.raw.is_sent and not self._is_release else []
        for folder in (self.staging, self._quarantine, *sent):
            shutil.rmtree(folder, ignore_errors=True)

    def _keys_in(self, folder: Path) -> list[str]:
        return list(self._zones.bucket.sizes(f"{self._key(folder)}/"))

    def _files_in(self, folder: Path) -> list[Path]:
        return [path for path in folder.rglob("[!.]*") if path.is_file()]

    @contextmanager
    def _if_possible(self) -> Iterator[None]:
        """The ledger has the diagnosis too, so a store that is down must not keep it from being told."""
        try:
            yield
        except ZonesError as error:
            logger.warning("The evidence of run %s stays in %s. %s", self._run_id, self._quarantine, error)


def _mark_in(key: str) -> str | None:
    name = PurePosixPath(key)
    return "".join(name.suffixes[:-1]) if name.suffix == ".parquet" else None
