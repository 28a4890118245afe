"""What the script in the page reports."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Reported(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Label(_Reported):
    # Readings of the same words, the likeliest first.
    texts: list[str]
    # Where the value is, as seen from the label: under, beside, over or before.
    side: str
    is_firm: bool = False
    # The markup alone makes it so, whatever style sheets are missing.
    is_plain: bool = False


class Fault(_Reported):
    # Follows "it is".
    why: str
    is_plain: bool
    # Hidden together with other text, as in a closed tab.
    is_in_panel: bool
    is_unsure: bool


class Sighting(_Reported):
    """One place where a text is written."""

    id: int
    text: str
    fault: Fault | None
    # Not a few words out of a longer text.
    is_whole: bool
    in_row: bool
    in_other_row: bool
    # The tag of the heading that it is in.
    title: str
    # The figure goes on with this.
    rest: str
    labels: list[Label]
    heading: str


class Row(_Reported):
    # For each claim.
    sightings: list[list[Sighting]]
    # All that is visible in the row.
    neighbours: list[Sighting]


class Seen(_Reported):
    rows: list[Row]
    # Visible texts near the believed labels, anywhere on the page.
    elsewhere: list[Sighting]
    has_scripts: bool
    has_late_styles: bool
