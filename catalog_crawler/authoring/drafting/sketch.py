"""What a look at a sample finds: where its records and fields are. Types come later, from the values."""

from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.spec.errors import InvalidRequest


class NothingToDraft(InvalidRequest):
    """The sample is a login wall, a block page, empty, or of an unknown kind. The message says which."""


@dataclass(frozen=True)
class Question:
    """Something that no sample can tell, for the person who approves."""

    # Where the answer goes, such as `timezone` or `fields.depth.unit`.
    key: str
    text: str
    # Left unanswered, the draft is known to publish a part of the data, so approval refuses it.
    is_incomplete: bool = False


WHICH_TABLE = Question(
    "container", "Is this the table that you want? The sample has others. Choose one with --example FIELD=VALUE."
)


@dataclass
class FieldSketch:
    name: str
    # As the publisher calls it, with any unit: `Depth (m)`.
    label: str = ""
    # As a contract writes it. None is the column of the field's name.
    extract: dict[str, Any] | None = None
    # Further keys of the contract's field that are known already, such as `type: url` or `regex`.
    keys: dict[str, Any] = field(default_factory=dict)


@dataclass
class Sketch:
    # As an entry writes them: `container`, and any of `transport`, `auth`, `discovery` and `steps`.
    entry: dict[str, Any]
    fields: list[FieldSketch]
    questions: list[Question] = field(default_factory=list)
    # What was seen and why it was chosen, a sentence each.
    notes: list[str] = field(default_factory=list)
