"""Makes pytest replay the fixture of every `catalog/NAME.yaml` that it comes across, as one test per field."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from catalog_crawler.operations.fixtures import Replay
    from catalog_crawler.storage.workspace import Workspace

WHOLE_RUN = "run"
_SIGNS_OF_A_WORKSPACE = ("scrapy.cfg", "catalog/fixtures")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_entry = file_path.suffix == ".yaml" and file_path.parent.name == "catalog"
    home = file_path.parent.parent
    # The plugin loads in every project of the environment, and other projects have catalog folders too.
    if is_entry and (home / "schemas").is_dir() and any((home / sign).exists() for sign in _SIGNS_OF_A_WORKSPACE):
        return EntryFile.from_parent(parent, path=file_path)
    return None


class EntryFile(pytest.File):
    @cached_property
    def workspace(self) -> "Workspace":
        from catalog_crawler.storage.workspace import Workspace

        return Workspace(self.path.parent.parent)

    @cached_property
    def replay(self) -> "Replay":
        from catalog_crawler.operations.fixtures import replay

        return replay(self.workspace, self.path.stem)

    def collect(self) -> Iterator[pytest.Item]:
        from catalog_crawler.spec.errors import CatalogCrawlerError
        from catalog_crawler.spec.names import qualified

        try:
            published = self.workspace.draft(self.path.stem).source.published
            fields = [qualified(artifact, name) for artifact, own in published.items() for name in own.column_names]
        except CatalogCrawlerError:
            # The replay reports the mistake.
            fields = []
        yield ReplayItem.from_parent(self, name=WHOLE_RUN, field=None, known=fields)
        for name in fields:
            yield ReplayItem.from_parent(self, name=f"field[{name}]", field=name, known=fields)


class ReplayItem(pytest.Item):
    def __init__(self, *, field: str | None, known: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._field, self._known = field, known

    def runtest(self) -> None:
        assert isinstance(self.parent, EntryFile)
        replay = self.parent.replay
        if self._field is None:
            dropped = [f"{name} {lines[0]}" for name, lines in replay.differences.items() if name not in self._known]
            problems = replay.faults + dropped
        else:
            problems = replay.differences.get(self._field, [])
            if replay.faults and not replay.rows and not problems:
                pytest.skip("The run gave no rows to compare.")
        if problems:
            pytest.fail("\n".join(problems), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.stem}: {self.name}"
