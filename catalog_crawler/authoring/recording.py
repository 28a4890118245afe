"""A recording: what a person did in a browser, and what its pages were like. It holds no secret and no time."""

import hashlib
import json
from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from catalog_crawler.authoring.redaction import SecretKind
from catalog_crawler.spec.flow.targets import Target

FORMAT_VERSION = 1
MAX_EVENTS = 2000
MAX_SNAPSHOT_CHARACTERS = 5_000_000
MAX_BYTES = 256 * 2**20

# Attributes that snapshots add: the number of a marked element, and that a style sheet hides one.
OWN_ATTRIBUTES = "data-recorder-"
MARK = f"{OWN_ATTRIBUTES}mark"
HIDDEN = f"{OWN_ATTRIBUTES}hidden"
# A class or an id that a build tool or a framework made up, and that the next release of the site will change.
MADE_UP = (
    r"\d[A-Za-z]|\d{3}|^(?:css|sc|jsx|jss|svelte|emotion|styled|ng|ember|mui|radix|react|headlessui)[-_\d]|^_|^[:«]"
    r"|__(?=[\w-]{5,8}$)(?:[\w-]*\d|[\w-]+[A-Z]{2}|(?:[\w-]*[A-Z]){2})"
    r"|^(?=[A-Za-z]{5,7}$)[a-z]*[A-Z][a-z]?[A-Z]|(?:^|[-_])[a-z]{1,2}\d[a-z\d]{2,}$"
)
CONSENT = r"cookie|consent|gdpr|onetrust|didomi|usercentrics"

Kind = Literal[
    "start",
    "navigate",
    "click",
    "hover",
    "input",
    "select",
    "check",
    "key",
    "scroll",
    "wait",
    "download",
    "mark",
    "end",
]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Event(_Part):
    kind: Kind
    # 0 is the first tab, and its popups count on from there.
    tab: int = 0
    # The address of the tab and the key of a snapshot, both from just before the event.
    url: str = ""
    snapshot: str | None = None
    # A selector for each `iframe` that it happened in, outermost first.
    frames: list[str] = []
    # Ways to find its element, best first. Each fitted nothing else.
    targets: list[Target] = []
    # The text that was typed, the address that was opened, or the name of the file that came.
    value: str | None = None
    secret: SecretKind | None = None
    options: list[str] = []
    checked: bool | None = None
    key: str | None = None
    double: bool = False
    # A click on something that does not look as if it answered clicks.
    idle: bool = False
    # It answered a cookie banner.
    consent: bool = False
    # A mark's number in the snapshots, and the name that the person gave it.
    number: int | None = None
    name: str | None = None


class Recording(_Part):
    url: str
    events: list[Event]
    # By the start of their SHA-256, so that a page which did not change is there once.
    snapshots: dict[str, str] = {}
    # What could not be recorded or imported.
    notes: list[str] = []

    @cached_property
    def content(self) -> bytes:
        data = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return json.dumps({"format_version": FORMAT_VERSION} | data, indent=1).encode() + b"\n"

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for number, event in enumerate(self.events, 1):
            if event.snapshot is not None and event.snapshot not in self.snapshots:
                raise ValueError(f"the snapshot of event {number} is missing")
        return self


def snapshot_key(html: str) -> str:
    return hashlib.sha256(html.encode()).hexdigest()[:16]
