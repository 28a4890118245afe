"""A workspace: the YAML files that people edit, beside the data that runs leave."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.catalog import Catalog
from catalog_crawler.storage.database import LEDGER_URL, ledger_url
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.zones import RunFolders, SourceLock

if TYPE_CHECKING:
    from catalog_crawler.storage.runs import RunRecord
    from catalog_crawler.storage.versions import Version


class Workspace(Catalog):
    def __init__(self, home: Path, ledger: str | None = None, zones: str | None = None) -> None:
        """`ledger` and `zones` are URLs. Without them, all is kept in `data/`."""
        super().__init__(home)
        self.data = self.home / "data"
        self.ledger_place = ledger_url(ledger) if ledger else self.data / "ledger.sqlite"
        self.zones_url = zones

    @classmethod
    def find(cls, home: str | Path | None = None) -> "Workspace":
        here = Path.cwd()
        project = next((folder for folder in (here, *here.parents) if (folder / "scrapy.cfg").is_file()), here)
        folder = Path(home or os.environ.get("CATALOG_HOME") or project).expanduser()
        workspace = cls(folder, os.environ.get(LEDGER_URL), os.environ.get("CATALOG_ZONES_URL"))
        if not (workspace.home / "catalog").is_dir() and not workspace.has_ledger:
            advice = "Run `catalog-crawler init`, or set CATALOG_HOME."
            raise InvalidRequest(f"{workspace.home} is not a workspace: it has no catalog folder. {advice}")
        return workspace

    @property
    def has_ledger(self) -> bool:
        return not isinstance(self.ledger_place, Path) or self.ledger_place.is_file()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.ledger_place)

    def folders(self, record: "RunRecord") -> RunFolders:
        return RunFolders(self.data, record)

    def lock(self, source: str) -> SourceLock:
        return SourceLock(self.data, source)

    def policy(self, by: str = SYSTEM) -> Policy:
        return self.ledger.versions.policy(self.policy_document(), by)

    def approved(self, name: str) -> "Version":
        if self.has_ledger and (version := self.ledger.versions.current(name)):
            return version
        self.draft(name)
        raise InvalidRequest(f"{name} is not approved. Run `catalog-crawler approve {name} --by YOUR_NAME`.")
