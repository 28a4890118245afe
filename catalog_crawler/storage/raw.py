"""A folder of bodies as they were sent, and the manifest that describes them."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from email.message import Message
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from w3lib.url import safe_url_string

from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.storage.database import now
from catalog_crawler.storage.stored import read_stored, write_stored

MANIFEST = "manifest.json"
_SECRET_HEADER = re.compile(r"cookie|auth|token|secret|session|api-?key|signature|csrf|xsrf", re.IGNORECASE)


@dataclass
class RawFile:
    path: Path
    url: str
    final_url: str
    sha256: str = ""
    size: int = 0
    method: str = "GET"
    # Of the method, URL and body, which together say what was asked for.
    request_key: str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    fetched_at: str = field(default_factory=now)
    # False for a page that only marked the end of a list, such as the last page served again.
    is_data: bool = True
    records: int = 0
    # The checksum of the approved version that asked for it.
    asked_under: str = ""
    # What discovery knew of it: its parameters, its name from run to run, its listed version and its period.
    values: dict[str, str | None] = field(default_factory=dict)
    item: str = ""
    stamp: str | None = None
    period: str | None = None
    # It is not there, and the entry allows that.
    is_missing: bool = False
    # The body echoed a secret, in whose place it now has a mark.
    is_redacted: bool = False
    # In a flow: the artifacts that read it, the node that kept it, and the way to it from the root, each step a raw
    # file's name with the position of the row that was followed, or None.
    artifacts: list[str] = field(default_factory=lambda: [MAIN])
    node: str | None = None
    ancestors: Sequence[Sequence[Any]] = field(default_factory=list)
    # Where the zones are elsewhere: copies the body to this machine, unless it is here. Gives its address there.
    bring: Callable[[], str] | None = field(default=None, repr=False, compare=False)

    @classmethod
    def local(cls, path: Path, url: str) -> "RawFile":
        return cls(path, url, url, size=path.stat().st_size, headers={"content-disposition": _attachment(path.name)})

    @property
    def given_name(self) -> str:
        """The publisher's name for the file. It is only ever a value, never a path."""
        if stated := self.headers.get("content-disposition"):
            (disposition := Message())["content-disposition"] = stated
            # The library trips over some malformed continuations.
            with suppress(TypeError, ValueError):
                if name := disposition.get_filename():
                    return name
        return PurePosixPath(unquote(urlsplit(self.final_url).path)).name

    @property
    def was_redirected(self) -> bool:
        return self.final_url != safe_url_string(self.url)

    @property
    def is_in_place(self) -> bool:
        """A quick look, where `verify` reads every byte."""
        try:
            return self.path.stat().st_size == self.size
        except OSError:
            return False

    @property
    def is_intact(self) -> bool:
        """It blocks while every byte is read."""
        if self.bring:
            self.bring()
        return self.is_in_place and sha256_of(self.path) == self.sha256

    def describe(self) -> dict[str, Any]:
        left_out = ("path", "bring") if self.node else ("path", "bring", "artifacts", "node", "ancestors")
        return {"file": self.path.name} | {
            f.name: getattr(self, f.name) for f in fields(self) if f.name not in left_out
        }

    def verify(self) -> None:
        address = self.bring() if self.bring else self.path
        if not self.path.is_file() or sha256_of(self.path) != self.sha256:
            raise CatalogCrawlerError(f"{address} is missing or altered. Restore it from a backup.")


class RawFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._exists = False

    def place_for(self, number: int, url: str) -> Path:
        """Numbered in the order of discovery. Of the server's name, only a plain suffix is kept."""
        if not self._exists:
            self.path.mkdir(parents=True, exist_ok=True)
            self._exists = True
        suffix = re.search(r"\.[A-Za-z0-9]{1,7}$", urlsplit(url).path)
        return self.path / f"{number:06}{suffix[0].lower() if suffix else ''}"

    def seal(self, files: list[RawFile], *, complete: bool, **about: Any) -> None:
        """A release seals a folder again. Its manifest is added beside the first, and the newest one counts."""
        number = self._manifests()
        if complete or not number:
            self._store(manifest_name(number + 1), about | {"complete": complete}, files)

    def manifest(self) -> dict[str, Any]:
        number = self._manifests()
        return self._load(manifest_name(number)) if number else {"complete": False, "files": []}

    def listed(self) -> list[RawFile]:
        """What the manifest says. The bodies may not be on this machine until they are verified."""
        return [RawFile(self.path / Path(file.pop("file")).name, **file) for file in self.manifest()["files"]]

    def files(self) -> list[RawFile]:
        """With their bodies on this machine."""
        return self.listed()

    def _manifests(self) -> int:
        return next(number for number in count() if not (self.path / manifest_name(number + 1)).is_file())

    def _load(self, name: str) -> dict[str, Any]:
        return read_stored(self.path / name)

    def _store(self, name: str, about: dict[str, Any], files: list[RawFile]) -> None:
        write_stored(self.path / name, about | {"files": [file.describe() for file in files]})


def manifest_name(number: int) -> str:
    return MANIFEST if number == 1 else f"manifest.{number}.json"


def save(body: bytes, place: Path) -> str:
    """Returns its SHA-256. Unbuffered, since each system call hands the interpreter to another thread."""
    with place.open("wb", buffering=0) as file:
        rest = memoryview(body)
        while rest:
            rest = rest[file.write(rest) :]
    return hashlib.sha256(body).hexdigest()


def share(existing: Path, place: Path) -> None:
    """Gives a body a second name, so that each run's folder stands alone without storing it twice."""
    try:
        os.link(existing, place)
    except OSError:
        shutil.copyfile(existing, place)


def sha256_of(path: Path) -> str:
    with path.open("rb") as body:
        return hashlib.file_digest(body, "sha256").hexdigest()


def without_secrets(headers: dict[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if not _SECRET_HEADER.search(name)}


def _attachment(name: str) -> str:
    header = Message()
    header.add_header("content-disposition", "attachment", filename=name)
    return str(header["content-disposition"])
