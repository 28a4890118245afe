"""What a listing says about a file. A transport answers a `LIST` request with these, and they land like any body."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.stored import FORMAT_VERSION, read_stored

LIST = "LIST"


@dataclass(frozen=True)
class Listed:
    url: str
    # What `match` is tried on.
    name: str
    # In UTC, as `database.stamp` writes it. Only an exact time is given: a guess could put a new file last.
    modified: str | None = None
    # Changes whenever the file does. With none, the file is fetched to find out.
    stamp: str | None = None
    # What the file is known by from run to run, if not by its address.
    item: str | None = None
    # For the `param` strategy.
    values: dict[str, str | None] = field(default_factory=dict)


def listing_body(files: Iterable[Listed]) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION, "files": [*map(asdict, files)]}, indent=1).encode()


def read_listing(file: RawFile) -> list[Listed]:
    return [Listed(**listed) for listed in read_stored(file.path)["files"]]
