"""Where a run's files stand, and the one step that makes them visible.

Each attempt at a run has places of its own, and one turn to commit. A release gets the next turn that is free.
Abandoning an attempt uses up its turn, so that either it has committed, or it never will.
"""

import hashlib
import io
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.storage.errors import Fenced, ZonesError
from catalog_crawler.storage.locks import FileLock, Lock
from catalog_crawler.storage.raw import RawFolder
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.stored import FORMAT_VERSION, flush_to_disk, read_stored, write_stored

if TYPE_CHECKING:
    import polars as pl

ZONES = ("raw", "curated", "superseded", "quarantine")
# A part of so many rows is written and flushed in the background, while the next one is checked.
_LARGE_PART = 50_000
_WRITER = ThreadPoolExecutor(1, "writer")


class Zones:
    """In a folder of this machine."""

    is_remote = False

    def __init__(self, root: Path) -> None:
        self.root = root
        self.address = str(root)

    def folders(self, record: RunRecord) -> "RunFolders":
        return RunFolders(self.root, record)

    def lock(self, source: str) -> Lock:
        return FileLock(self.root / "locks" / f"{source}.lock")

    def address_of(self, path: Path) -> str:
        """Where a person finds a file that a run has put at this path."""
        return str(path)

    def file(self, name: str) -> Path:
        """On this machine, if it exists."""
        return self.root / name

    def try_out(self) -> None:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()
        except OSError as error:
            advice = "Check the free space and the permissions."
            raise ZonesError(f"Cannot write below {self.root}: {error.strerror}. {advice}") from None


class RunFolders:
    def __init__(self, root: Path, record: RunRecord) -> None:
        self._root, self._source, self._run_id, self._attempt = root, record.source, record.run_id, record.attempt
        self._is_open = record.state in (State.QUEUED, State.RUNNING)
        self._is_release = self._is_open and record.decision == "released"
        day, run = f"run_date={record.collected_at[:10]}", f"run_id={record.run_id}"
        own = Path(record.source, day, run + mark_of(record.attempt))
        published = Path(record.source, f"schema_ref={record.schema_ref}", day, run)
        self.raw = RawFolder(root / "raw" / own)
        self.curated = root / "curated" / published
        self.superseded = root / "superseded" / published
        self._quarantine = root / "quarantine" / own
        # The curated folder holds Parquet alone, so that any reader can open it; the verdict stands with the bytes.
        self._verdict = self.raw.path / "run.json"
        self._rejects = self._quarantine / "rejected.jsonl"
        self._parts = record.parts
        self._writing: list[Future[None]] = []
        # Each part with its SHA-256, once it is written.
        self._staged: dict[Path, str] = {}
        # Chosen before the ledger knows of the release, so that whoever abandons it then takes this very turn.
        self._turn = self._free_turn() if self._is_release else 1
        self.staging = self._staging_of(self._attempt, self._turn)

    @property
    def quarantine(self) -> Path:
        return self._quarantine

    @property
    def rejected(self) -> Path:
        return self.quarantine / "rejected.jsonl"

    @property
    def raw_uri(self) -> str:
        return self.raw.path.absolute().as_uri().replace("%3D", "=")

    @property
    def curated_uri(self) -> str:
        return self.curated.absolute().as_uri().replace("%3D", "=").replace("%40", "@")

    def places(self) -> dict[str, str]:
        """The address in each zone that has files of the run."""
        return {zone: str(folder) for zone, folder in self.by_zone().items() if folder.is_dir()}

    def stage(self, number: int, rows: "pl.DataFrame", artifact: str, schema_ref: str) -> None:
        self._finish_writing()
        (folder := folder_of(artifact, self.staging)).mkdir(parents=True, exist_ok=True)
        about = {"format_version": str(FORMAT_VERSION), "schema_ref": schema_ref}
        metadata = {f"catalog_crawler.{key}": value for key, value in about.items()}
        self._staged[path := folder / f"part-{number:05}.parquet"] = ""

        def write(*, durable: bool) -> None:
            self._staged[path] = _write_part(rows, path, metadata, durable=durable)

        if len(rows) < _LARGE_PART:
            write(durable=False)
        else:
            self._writing.append(_WRITER.submit(write, durable=True))

    def staged(self, artifact: str = MAIN) -> list[Path]:
        self._finish_writing()
        return sorted(path for path in self._staged if path.parent == folder_of(artifact, self.staging))

    def set_aside(self, rejects: "pl.DataFrame") -> None:
        import polars as pl

        self.quarantine.mkdir(parents=True, exist_ok=True)
        with self._rejects.open("ab") as lines:
            lines.write(rejects.with_columns(format_version=pl.lit(FORMAT_VERSION)).write_ndjson().encode())

    def reopen(self) -> None:
        """For a held run that is read again. Its rejects stay until `renew_rejects`, in case that is cut short."""
        self._rejects = self._quarantine / ".rejected.jsonl.part"
        self._rejects.unlink(missing_ok=True)

    def renew_rejects(self) -> None:
        if self._rejects.is_file():
            self._rejects.replace(self.rejected)
        else:
            self.rejected.unlink(missing_ok=True)

    def publish(self, verdict: RunRecord, last_check: Callable[[], None] = lambda: None) -> None:
        """The rename is the commit. The verdict goes first, so that the ledger can follow after a kill.

        `last_check` is called when all is staged, and stops the commit by raising. The verdict is given its `parts`.
        """
        try:
            self._finish_writing()
            for earlier in range(1, self._attempt):
                self._use_up(earlier, 1)
            if self._attempt > 1 and (committed := self.committed_verdict()):
                raise Fenced(f"Attempt {committed.attempt} has already published this run, so this one ends")
            verdict.parts = {path.relative_to(self.staging).as_posix(): sha256 for path, sha256 in self._staged.items()}
            write_stored(self._verdict, asdict(verdict), durable=True)
            for path in (*self._staged, *{path.parent for path in self._staged} | {self.staging}):
                flush_to_disk(path)
            last_check()
            # The mark is made before the folder is taken away. So without a mark, the folder is still the whole one.
            if self._mark(self._attempt, self._turn).exists():
                raise Fenced
            _move(self.staging, self.curated)
        except FileNotFoundError:
            if self._mark(self._attempt, self._turn).exists():
                raise Fenced from None
            raise

    def abandon(self) -> RunRecord | None:
        """After this, the attempt cannot commit. If the run is committed already, gives its verdict."""
        for turn in range(1, (self._turn if self._staged else self._free_turn()) + 1):
            self._use_up(self._attempt, turn)
        return self.committed_verdict()

    def committed_verdict(self) -> RunRecord | None:
        folders = [self.curated, self.superseded]
        if self._attempt > 1:
            # An earlier attempt may have had another day or version.
            places = (f"{zone}/{self._source}/*/*/{self.curated.name}" for zone in ("curated", "superseded"))
            folders = [folder for place in places for folder in self._root.glob(place)]
        if not (folder := next(filter(Path.is_dir, folders), None)):
            return None
        # An attempt writes its verdict only once no earlier one can commit, so the last is that of the commit.
        paths = (self._root / "raw" / self._source / folder.parent.name).glob(f"{folder.name}*/run.json")
        if not (verdicts := [RunRecord.from_dict(read_stored(path)) for path in paths]):
            raise ZonesError(f"{folder} is published, but {self._verdict} is gone. Restore it, or remove that folder.")
        return max(verdicts, key=lambda verdict: verdict.attempt)

    def discard_raw(self) -> None:
        shutil.rmtree(self.raw.path, ignore_errors=True)

    def hold(self, verdict: RunRecord) -> None:
        wait(self._writing)
        if self.staging.is_dir():
            shutil.rmtree(self._quarantine / "held", ignore_errors=True)
            _move(self.staging, self._quarantine / "held")
        write_stored(self._quarantine / "run.json", verdict.summary())

    def discard_held(self) -> None:
        shutil.rmtree(self._quarantine / "held", ignore_errors=True)
        (self._quarantine / "run.json").unlink(missing_ok=True)

    def discard_unpublished(self) -> None:
        wait(self._writing)
        shutil.rmtree(self.staging, ignore_errors=True)
        self._verdict.unlink(missing_ok=True)

    def retire(self) -> None:
        if self.curated.is_dir():
            _move(self.curated, self.superseded)

    def parts(self, artifact: str = MAIN) -> list[Path]:
        folder = self.curated if self.curated.is_dir() else self.superseded
        own = folder_of(artifact, folder)
        found = set(own.glob("part-*.parquet"))
        if self._parts is None or not found:
            return sorted(found)
        listed = {path for name in self._parts if (path := folder / name).parent == own}
        if missing := listed - found:
            raise ZonesError(f"{min(missing)} is missing. Restore it, or use reprocess.")
        return sorted(listed)

    def remove(self, zone: str) -> None:
        """For retention. The files of every attempt go."""
        folder = self.by_zone()[zone]
        for found in list(folder.parent.parent.glob(f"*/{self.curated.name}*") if self._attempt > 1 else [folder]):
            with suppress(FileNotFoundError):
                # Renamed first, so that no reader finds a part of it.
                shutil.rmtree(doomed := self.staging.with_name(f"{self._run_id}.removed"), ignore_errors=True)
                _move(found, doomed)
                shutil.rmtree(doomed)

    def by_zone(self) -> dict[str, Path]:
        return dict(zip(ZONES, (self.raw.path, self.curated, self.superseded, self._quarantine), strict=True))

    def _finish_writing(self) -> None:
        """Raises what a write in the background met with."""
        while self._writing:
            self._writing.pop().result()

    def _staging_of(self, attempt: int, turn: int) -> Path:
        return self._root / "staging" / self._source / (self._run_id + mark_of(attempt, turn))

    def _mark(self, attempt: int, turn: int) -> Path:
        return self._root / "abandoned" / self._source / (self._run_id + mark_of(attempt, turn))

    def _free_turn(self) -> int:
        return next(turn for turn in count(1) if not self._mark(self._attempt, turn).exists())

    def _use_up(self, attempt: int, turn: int) -> None:
        mark, staging = self._mark(attempt, turn), self._staging_of(attempt, turn)
        try:
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        finally:
            # Also on a full disk, to which this gives room.
            shutil.rmtree(doomed := staging.with_name(f"{staging.name}.abandoned"), ignore_errors=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(staging.rename(doomed), ignore_errors=True)


def mark_of(attempt: int, turn: int = 1) -> str:
    return (f".attempt-{attempt}" if attempt > 1 else "") + (f".turn-{turn}" if turn > 1 else "")


def folder_of(artifact: str, run_folder: Path) -> Path:
    return run_folder if artifact == MAIN else run_folder / f"artifact={artifact}"


def _write_part(rows: "pl.DataFrame", path: Path, metadata: dict[str, str], *, durable: bool = False) -> str:
    """Gives its SHA-256."""
    # Written by Python, so that a full disk is an OSError here as everywhere else.
    rows.write_parquet(part := io.BytesIO(), compression="snappy", metadata=metadata)
    path.write_bytes(part.getbuffer())
    if durable:
        flush_to_disk(path)
    return hashlib.sha256(part.getbuffer()).hexdigest()


def _move(folder: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)
