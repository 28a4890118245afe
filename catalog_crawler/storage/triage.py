"""`triage/` in a held run's quarantine folder: two pictures, and what a model made of the change."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from catalog_crawler.storage.stored import read_stored, write_stored

_FOLDER, _REPORT = "triage", "triage.json"


@dataclass
class Triage:
    quarantine: Path
    url: str | None = None
    # The run that `before` is from.
    compared_with: str | None = None
    # A model's own words, which nothing has checked, and that model.
    account: str | None = None
    model: str | None = None
    # Why a part is missing.
    notes: list[str] = field(default_factory=list)

    def add_picture(self, when: str, png: bytes) -> None:
        (self.quarantine / _FOLDER).mkdir(parents=True, exist_ok=True)
        (self.quarantine / _FOLDER / f"{when}.png").write_bytes(png)

    def save(self) -> None:
        content = {key: value for key, value in vars(self).items() if key != "quarantine"}
        write_stored(self.quarantine / _FOLDER / _REPORT, content)


def read_triage(quarantine: Path) -> dict[str, Any] | None:
    """With the paths of the pictures as `before` and `after`."""
    if not (report := quarantine / _FOLDER / _REPORT).is_file():
        return None
    pictures = {when: report.with_name(f"{when}.png") for when in ("before", "after")}
    return read_stored(report) | {when: str(path) if path.is_file() else None for when, path in pictures.items()}
