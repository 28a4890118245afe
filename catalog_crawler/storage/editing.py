"""Changes to a workspace's own files, which are undone if the ledger does not follow."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from catalog_crawler.storage.database import Database

# By their path in the workspace. None removes one.
Files = Mapping[str, str | bytes | None]


@contextmanager
def writing_with_files(database: Database, home: Path, files: Files) -> Iterator[Connection]:
    """One transaction, at whose end the files are written. Where there is no catalog folder, none is."""
    before: dict[Path, bytes | None] = {}
    try:
        with database.writing() as connection:
            yield connection
            for name, content in files.items() if (home / "catalog").is_dir() else ():
                path = home / name
                old = path.read_bytes() if path.is_file() else None
                if (new := content.encode() if isinstance(content, str) else content) != old:
                    _put(path, new)
                    before[path] = old
    except BaseException:
        for path, old in before.items():
            _put(path, old)
        raise


def _put(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
        if path.parent.parent.name == "fixtures":
            with suppress(OSError):
                path.parent.rmdir()
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        part.write_bytes(content)
        if path.exists():
            part.chmod(path.stat().st_mode)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
