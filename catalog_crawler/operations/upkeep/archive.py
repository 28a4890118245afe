"""A backup's file: a plain tar, whose last member has the SHA-256 of all the others."""

import hashlib
import io
import json
import os
import shutil
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.storage.raw import share
from catalog_crawler.storage.stored import as_stored, from_stored

ABOUT = "backup.json"
_CHUNK = 2**20


class _Hashed:
    """Hashes what passes through it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.digest = file, hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        self.digest.update(chunk := self._file.read(size))
        return chunk


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self.sha256: dict[str, str] = {}
        self.bytes = 0

    def add(self, name: str, path: Path) -> bool:
        """False if there is no such file. A body that several runs share is stored once."""
        try:
            file = path.open("rb")
        except FileNotFoundError:
            return False
        with file:
            member = self._tar.gettarinfo(arcname=name, fileobj=file)
            member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", int(member.mtime)
            self._tar.addfile(member, None if member.islnk() else (hashed := _Hashed(file)))
        self.sha256[name] = self.sha256[member.linkname] if member.islnk() else hashed.digest.hexdigest()
        self.bytes += member.size
        return True

    def close(self, about: dict[str, Any]) -> None:
        member = tarfile.TarInfo(ABOUT)
        content = as_stored(about | {"sha256": self.sha256}).encode()
        member.size, member.mtime = len(content), int(time.time())
        self._tar.addfile(member, io.BytesIO(content))


@contextmanager
def writing(file: IO[bytes], *, compressed: bool) -> Iterator[Writer]:
    options: dict[str, Any] = {"mode": "w:gz", "compresslevel": 6} if compressed else {"mode": "w"}
    options["copybufsize"] = _CHUNK
    with tarfile.open(fileobj=file, **options) as tar:
        yield Writer(tar)


def unpack(archive: Path, folder: Path) -> dict[str, Any]:
    """Gives what the backup says of itself. Raises unless the folder then has just the files that it lists."""
    found: dict[str, str] = {}
    about: dict[str, Any] | None = None
    try:
        with tarfile.open(archive, "r|*", bufsize=2**16) as tar:
            for member in tar:
                if member.name == ABOUT and member.isfile():
                    about = from_stored(_content(tar, member).read(), archive)
                elif not member.isdir():
                    found[member.name] = _extract(tar, member, folder, found)
    except (tarfile.TarError, EOFError, zlib.error, FileExistsError, NotADirectoryError) as error:
        raise _unusable(archive, str(error)) from None
    if about is None or not isinstance(listed := about.pop("sha256", None), dict):
        raise _unusable(archive, f"it has no {ABOUT}")
    if wrong := [name for name in sorted({*found, *listed}) if found.get(name) != listed.get(name)]:
        raise _unusable(archive, f"{quoted(wrong[0], most=200)} is not as it was written")
    return about | {"files": len(found)}


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path, found: dict[str, str]) -> str:
    name = PurePosixPath(member.name)
    is_known_body = member.islnk() and member.linkname in found
    if name.is_absolute() or ".." in name.parts or not (member.isfile() or is_known_body):
        raise tarfile.TarError(f"{json.dumps(member.name)} is not a file of a workspace")
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    if is_known_body:
        share(folder / member.linkname, path)
        return found[member.linkname]
    with open(path, "xb", opener=lambda at, flags: os.open(at, flags, member.mode & 0o777 | 0o600)) as file:
        shutil.copyfileobj(hashed := _Hashed(_content(tar, member)), file, _CHUNK)
    return hashed.digest.hexdigest()


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = tar.extractfile(member)
    assert content is not None
    return content


def _unusable(archive: Path, cause: str) -> InvalidRequest:
    return InvalidRequest(f"{archive} is damaged, or is no backup: {cause}. Nothing was restored; try another.")
