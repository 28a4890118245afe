"""What a walk is made of: moves with their placeholders filled, and the sights that they lead to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_crawler.browser.agent.instruction import Instruction
from catalog_crawler.browser.found import Found
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.flow.actions import BaseAction
from catalog_crawler.spec.flow.expansion import OverPages
from catalog_crawler.spec.flow.steps import Step
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.storage.raw import RawFile

if TYPE_CHECKING:
    from catalog_crawler.crawling.flows.surfer import Surfer


@dataclass(frozen=True)
class Open:
    # Relative to the current page, unless it is whole.
    url: str
    # A public host gave it, so it may not be a private address.
    is_from_public: bool = False
    # Collected text went into it.
    is_collected: bool = False


@dataclass(frozen=True)
class Enter:
    """Opens the transport's address, and logs in if need be."""

    ask: Ask


@dataclass(frozen=True)
class Turn:
    """Goes to a list's next page."""

    control: Target
    link: str | None
    rows: Target | None
    must_advance: bool


@dataclass(frozen=True)
class LoadAll:
    expansion: OverPages
    rows: str


Deed = Open | Enter | Turn | LoadAll | Instruction | BaseAction | State


@dataclass(frozen=True)
class Move:
    step: Step
    deed: Deed
    # False for an action whose `expect` follows as a move of its own.
    ends_step: bool = True
    # What its node and that node's children point at. A dialog that holds any of it is not dismissed.
    spared: tuple[Target, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Lane:
    """Which tab, with which settings. A page that is opened by its address leaves its parent's tab as it is."""

    depth: int
    render: bool
    timeout: float
    delay: float = 0
    user_agent: str | None = None
    is_from_public: bool = False


@dataclass
class Capture:
    url: str
    content: bytes | Path | RawFile
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200


@dataclass(eq=False)
class Sight:
    """One state of the site, and how to come back to it."""

    lane: Lane
    trail: tuple[Move, ...]
    url: str
    is_public: bool
    # Whatever its surfer needs to know it again.
    token: object
    # What each target fits, as far as that has been asked.
    surveys: dict[Target, list[Found]] = field(default_factory=dict)


class Missing(FetchFailed):
    """A page or a file is not there. The entry may allow that."""

    def __init__(self, message: str, capture: Capture) -> None:
        super().__init__(message)
        self.capture = capture


@dataclass(eq=False)
class Stumble(Exception):
    """A step has failed, and may yet be tried again."""

    step: Step
    cause: str
    surfer: "Surfer | None" = None
    # Only a check failed.
    is_unmet: bool = False
    is_final: bool = False
    missing: Capture | None = None
