"""What a published run leaves for the next one to be compared with."""

from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import Any

from catalog_crawler.spec.errors import CatalogCrawlerError

FORMAT_VERSION = 1
KNOWN_ROWS = 300


class Firmness(IntEnum):
    """How sure it is that some text is a value's label, and not just what happens to stand before it."""

    WEAK = 0
    LIKELY = 1
    CERTAIN = 2


@dataclass
class Look:
    """How a field appears. It is kept as first seen, so that small changes cannot add up to another meaning."""

    label: str = ""
    firmness: int = Firmness.WEAK
    # Other wordings: those beside the label, and those that known values have since proven.
    aliases: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    family: str | None = None
    heading: str = ""
    tag: str = ""
    classes: str = ""
    holder: str = ""
    itemprop: str = ""
    # Class names, ids and keys on and around the value, which often say what it is.
    names: list[str] = field(default_factory=list)
    path: str = ""
    matches: int = 1
    siblings: int = 0
    # Other values of the same family in the row, and other places with the same label.
    twins: int = 0
    namesakes: int = 0
    is_cut: bool = False
    # Its label names more text than this.
    is_part: bool = False
    is_unseen: bool = False
    is_aside: bool = False
    has_stand_ins: bool = False
    structured: list[str] = field(default_factory=list)
    # The word after the figure, which may be a unit that is not known as one.
    suffix: str = ""
    currencies: list[str] = field(default_factory=list)
    # In a block that advertises another page.
    is_teaser: bool = False


@dataclass
class BlockLook:
    """How the rows appear."""

    markup: str = ""
    # None where the heading is known to vary.
    headings: list[str] | None = None
    lists: int = 1
    # The markup of neighbours that look like records but were not taken.
    passed_over: list[str] = field(default_factory=list)
    # Every label in the rows, those of columns that are not collected too.
    labels: list[str] = field(default_factory=list)
    rows: int = 0
    # The kinds of block that were taken although they do not look like records.
    strays: list[str] = field(default_factory=list)


@dataclass
class Appearance:
    looks: dict[str, Look] = field(default_factory=dict)
    block: BlockLook | None = None

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Appearance":
        looks = {name: Look(**look) for name, look in stored["looks"].items()}
        return cls(looks, stored["block"] and BlockLook(**stored["block"]))


@dataclass
class Baseline:
    # Of where the rows are looked for, and of each field's extract: a change to one starts its memory afresh.
    rows_basis: str = ""
    field_bases: dict[str, str] = field(default_factory=dict)
    appearance: Appearance = field(default_factory=Appearance)
    # The first rows of the run, as written.
    known: dict[str, list[str | None]] = field(default_factory=dict)
    paging: dict[str, Any] = field(default_factory=dict)

    def stored(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION} | asdict(self)

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Baseline":
        if stored["format_version"] > FORMAT_VERSION:
            raise CatalogCrawlerError("The source's baseline was written by a newer release. Upgrade to it.")
        appearance = Appearance.from_stored(stored["appearance"])
        return cls(stored["rows_basis"], stored["field_bases"], appearance, stored["known"], stored["paging"])
