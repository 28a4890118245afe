"""An element as a walk saw it, with or without a browser."""

from dataclasses import dataclass

from catalog_crawler.spec.flow.targets import OneOf, Target


@dataclass(frozen=True)
class Found:
    # Among all that its target fits.
    index: int
    text: str
    # The whole address that it leads to, if it is or holds one link.
    link: str | None
    is_visible: bool
    is_enabled: bool
    # The text of the row or card that it stands in.
    surroundings: str
    # For each selector of rows that was asked about, the index of the row that it belongs to.
    rows: list[int | None]

    def as_target(self, among: Target, *, in_same_row: bool) -> OneOf:
        surroundings = self.surroundings if in_same_row else None
        return OneOf(among=among, index=self.index, seen=self.text, surroundings=surroundings)
