"""Archives and compression around a container, recognised by their first bytes and unpacked within limits."""

import bz2
import errno
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import Any

from catalog_crawler.reading.body import Body
from catalog_crawler.spec.errors import Held, listed, quoted

MAX_NESTING = 4
MAX_MEMBERS = 10_000
# Unpacked bytes, over all members and levels: so many times the file's size, within these bounds.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 128 * 2**20
MAX_UNPACKED_BYTES = 16 * 2**30

_STREAMS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WRAPPED_NAME = re.compile(r"\.(?:zip|tar|tgz|gz|bz2|xz)$", re.IGNORECASE)
_PACKER_LITTER = re.compile(r"(?:^|/)(?:__MACOSX/|\._|\.DS_Store$|Thumbs\.db$)")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, RuntimeError, ValueError)


class Unpacker:
    def __init__(self, outer: Body, pattern: str | None) -> None:
        self._outer, self._pattern = outer, pattern
        size = outer.path.stat().st_size
        self._limit = self._allowance = min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * size))
        self._passed_over: list[str] = []
        self._members = 0

    def bodies(self) -> Iterator[Body]:
        """Each is a temporary file that lasts until the next is asked for."""
        found = False
        try:
            for body in self._unpack(self._outer, depth=0):
                found = True
                yield body
        except (*_DAMAGE, OSError) as error:
            # The decompressors report damage as an OSError with no number, or seek to an impossible place.
            if getattr(error, "errno", None) not in (None, errno.EINVAL):
                raise
            cause = quoted(error, most=120)
            raise Held(f"{self._outer} is damaged, cut short or encrypted: {cause}. Ask the publisher.") from None
        if not found:
            holds = listed([quoted(name) for name in self._passed_over]) or "nothing"
            raise Held(f"{self._outer} has no member to read: it holds {holds}. Check members in the container.")

    def _unpack(self, body: Body, depth: int) -> Iterator[Body]:
        inner = self._open(body)
        if inner is None:
            yield body
            return
        if depth >= MAX_NESTING:
            raise Held(f"{self._outer} nests archives more than {MAX_NESTING} deep, which is the limit.")
        for member, stream in inner:
            with stream, NamedTemporaryFile(prefix="catalog-crawler-") as copy:
                while chunk := stream.read(2**20):
                    self._spend(len(chunk))
                    copy.write(chunk)
                copy.flush()
                unpacked = replace(body, path=Path(copy.name), content_type="", name=_WRAPPED_NAME.sub("", body.name))
                if member:
                    unpacked.name = PurePosixPath(member).name
                    unpacked.member = f"{body.member}/{member}" if body.member else member
                yield from self._unpack(unpacked, depth + 1)

    def _open(self, body: Body) -> Iterator[tuple[str | None, Any]] | None:
        for signature, open_stream in _STREAMS.items():
            if re.match(signature, body.head):
                return iter([(None, open_stream(body.path))])
        if body.head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in body.head[:257]:
            return self._tar_members(body)
        if body.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with zipfile.ZipFile(body.path) as archive:
                if not _WORKBOOK_PARTS & set(archive.namelist()):
                    return self._zip_members(body)
                self._spend(sum(member.file_size for member in archive.infolist()))
        return None

    def _zip_members(self, body: Body) -> Iterator[tuple[str, Any]]:
        with zipfile.ZipFile(body.path) as archive:
            chosen = self._choose([member.filename for member in archive.infolist() if not member.is_dir()])
            if sum(archive.getinfo(name).file_size for name in chosen) > self._allowance:
                self._spend(self._limit + 1)
            for name in chosen:
                yield name, archive.open(name)

    def _tar_members(self, body: Body) -> Iterator[tuple[str, Any]]:
        with body.path.open("rb") as file, tarfile.open(fileobj=file, mode="r:") as archive:
            members = list(islice(archive, MAX_MEMBERS + 1))
            if len(members) > MAX_MEMBERS:
                raise self._too_many_members()
            # tarfile takes a header that is damaged or cut off for the end of the archive.
            file.seek(archive.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("the archive has no end mark")
            for name in self._choose([member.name for member in members if member.isfile()]):
                yield name.removeprefix("./"), archive.extractfile(name)

    def _choose(self, names: list[str]) -> list[str]:
        self._members += len(names)
        if self._members > MAX_MEMBERS:
            raise self._too_many_members()
        for name in names:
            if re.search(r"^[/\\]|^[A-Za-z]:|(?:^|[/\\])\.\.(?:$|[/\\])", name):
                raise Held(f"{self._outer} has a member whose path climbs out of it: {quoted(name)}. It is refused.")
        if len(set(names)) < len(names):
            raise Held(f"{self._outer} has two members of the same name. Ask the publisher which one counts.")
        names = sorted((name for name in names if not _PACKER_LITTER.search(name)), key=_natural_order)
        if self._pattern is None:
            if len(names) > 1:
                holds = listed([quoted(name) for name in names], most=5)
                raise Held(f'{self._outer} holds {holds}. Say which to read, such as members: "*.csv".')
            return names
        chosen = [name for name in names if self._matches(name)]
        self._passed_over += sorted(set(names) - set(chosen))
        # What is wanted may stand inside further archives.
        return chosen or [name for name in names if _WRAPPED_NAME.search(name)]

    def _too_many_members(self) -> Held:
        return Held(f"{self._outer} has more than {MAX_MEMBERS:,} members, which is the limit.")

    def _matches(self, name: str) -> bool:
        assert self._pattern
        spellings = {name, PurePosixPath(name).name}
        spellings |= {_WRAPPED_NAME.sub("", spelling) for spelling in spellings}
        return any(fnmatchcase(spelling.lower(), self._pattern.lower()) for spelling in spellings)

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise Held(f"{self._outer} unpacks to more than {self._limit >> 20:,} MiB, the limit for its size.")


def _natural_order(name: str) -> str:
    """Puts part-2 before part-10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)
