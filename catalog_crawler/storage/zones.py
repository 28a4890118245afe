"""Where a run's files stand, and the one step that makes them visible."""

import fcntl
import io
import shutil
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING

from catalog_crawler.spec.names import MAIN
from catalog_crawler.storage.raw import RawFolder
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.stored import FORMAT_VERSION, flush_to_disk, read_stored, write_stored

if TYPE_CHECKING:
    import polars as pl

# A part of so many rows is written and flushed in the background, while the next one is checked.
_LARGE_PART = 50_000
_WRITER = ThreadPoolExecutor(1, "writer")


class RunFolders:
    def __init__(self, data: Path, record: RunRecord) -> None:
        run = Path(f"run_date={record.collected_at[:10]}", f"run_id={record.run_id}")
        published = Path(record.source, f"schema_ref={record.schema_ref}", run)
        self.raw = RawFolder(data / "raw" / record.source / run)
        self.staging = data / "staging" / record.source / record.run_id
        self.curated = data / "curated" / published
        self.superseded = data / "superseded" / published
        self.quarantine = data / "quarantine" / record.source / run
        self.rejected = self.quarantine / "rejected.jsonl"
        # The curated folder holds Parquet alone, so that any reader can open it; the verdict stands with the bytes.
        self._verdict = self.raw.path / "run.json"
        self._writing: list[Future[None]] = []

    def stage(self, number: int, rows: "pl.DataFrame", artifact: str, schema_ref: str) -> None:
        self._finish_writing()
        (folder := _of(artifact, self.staging)).mkdir(parents=True, exist_ok=True)
        about = {"format_version": str(FORMAT_VERSION), "schema_ref": schema_ref}
        metadata = {f"catalog_crawler.{key}": value for key, value in about.items()}
        path = folder / f"part-{number:05}.parquet"
        if len(rows) < _LARGE_PART:
            _write_part(rows, path, metadata)
        else:
            self._writing.append(_WRITER.submit(_write_part, rows, path, metadata, durable=True))

    def _finish_writing(self) -> None:
        """Raises what a write in the background met with."""
        while self._writing:
            self._writing.pop().result()

    def set_aside(self, rejects: "pl.DataFrame") -> None:
        import polars as pl

        self.quarantine.mkdir(parents=True, exist_ok=True)
        with self.rejected.open("ab") as lines:
            lines.write(rejects.with_columns(format_version=pl.lit(FORMAT_VERSION)).write_ndjson().encode())

    def publish(self, verdict: RunRecord, last_check: Callable[[], None] = lambda: None) -> None:
        """The rename is the commit. The verdict goes first, so that the ledger can follow after a kill.

        `last_check` is called when all is staged, and stops the commit by raising.
        """
        self._finish_writing()
        write_stored(self._verdict, asdict(verdict), durable=True)
        for path in (*self.staging.rglob("*"), self.staging):
            flush_to_disk(path)
        last_check()
        _move(self.staging, self.curated)

    def abandon(self) -> RunRecord | None:
        """After this, an attempt that has passed its last check cannot commit. If it already has, gives its verdict."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.staging.rename(self.staging.with_suffix(".abandoned")), ignore_errors=True)
        return self.committed_verdict()

    def discard_raw(self) -> None:
        shutil.rmtree(self.raw.path, ignore_errors=True)

    def committed_verdict(self) -> RunRecord | None:
        return RunRecord.from_dict(read_stored(self._verdict)) if self.curated.is_dir() else None

    def hold(self, verdict: RunRecord) -> None:
        wait(self._writing)
        if self.staging.is_dir():
            shutil.rmtree(self.quarantine / "held", ignore_errors=True)
            _move(self.staging, self.quarantine / "held")
        write_stored(self.quarantine / "run.json", verdict.summary())

    def discard_held(self) -> None:
        shutil.rmtree(self.quarantine / "held", ignore_errors=True)
        (self.quarantine / "run.json").unlink(missing_ok=True)

    def discard_unpublished(self) -> None:
        wait(self._writing)
        shutil.rmtree(self.staging, ignore_errors=True)
        self._verdict.unlink(missing_ok=True)

    def retire(self) -> None:
        if self.curated.is_dir():
            _move(self.curated, self.superseded)

    def parts(self, artifact: str = MAIN) -> list[Path]:
        folder = self.curated if self.curated.is_dir() else self.superseded
        return sorted(_of(artifact, folder).glob("part-*.parquet"))


class SourceLock:
    """One run of a source at a time. The system frees the lock of a killed process at once."""

    def __init__(self, data: Path, source: str) -> None:
        self._path = data / "locks" / f"{source}.lock"
        self._file: IO[bytes] | None = None

    def __enter__(self) -> None:
        self.acquire(wait=True)

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self, *, wait: bool) -> bool:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("ab")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            self.release()
        return self._file is not None

    def release(self) -> None:
        if self._file:
            self._file.close()
        self._file = None


def _of(artifact: str, run_folder: Path) -> Path:
    return run_folder if artifact == MAIN else run_folder / f"artifact={artifact}"


def _write_part(rows: "pl.DataFrame", path: Path, metadata: dict[str, str], *, durable: bool = False) -> None:
    # Written by Python, so that a full disk is an OSError here as everywhere else.
    rows.write_parquet(part := io.BytesIO(), compression="snappy", metadata=metadata)
    path.write_bytes(part.getbuffer())
    if durable:
        flush_to_disk(path)


def _move(folder: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)
