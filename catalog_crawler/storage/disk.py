"""Files below a folder of this machine, by the keys and with the methods that a bucket has."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from catalog_crawler.storage.raw import sha256_of


class Disk:
    def __init__(self, root: Path) -> None:
        self._root, self.url = root, str(root)

    def read(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def stored_sha256(self, key: str) -> str | None:
        with suppress(FileNotFoundError):
            return sha256_of(self._root / key)
        return None

    def sizes(self, folder: str) -> dict[str, int]:
        """Of all but hidden files. One that goes meanwhile is left out."""
        found = {}
        for parent, folders, names in os.walk(self._root / folder, onerror=_unless_gone, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            prefix = Path(parent).relative_to(self._root).as_posix()
            for name in (name for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):
                    found[f"{prefix}/{name}"] = Path(parent, name).stat().st_size
        return found

    def names_in(self, folder: str) -> list[str]:
        """Of the folders directly below it."""
        return [path.name for path in (self._root / folder).glob("[!.]*/")]

    def move(self, folder: str, target: str, names: Iterable[str] | None = None) -> None:
        """Without `names`, all of it, and in one step unless the target exists."""
        old, new = self._root / folder, self._root / target
        if names is None and not new.exists():
            names = ["."]
        for name in names or [key.removeprefix(f"{folder}/") for key in self.sizes(folder)]:
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (old / name).replace(new / name)
        # An empty folder would pass for a run that has no parts.
        for path in (*old.glob("*/"), old):
            with suppress(OSError):
                path.rmdir()

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self._root / key).unlink(missing_ok=True)


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
