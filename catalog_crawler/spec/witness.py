"""The witness: a second look at a page, as a person sees it, before its values are published."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from catalog_crawler.spec.base import Duration, Model, default_tag, seconds_in

Kind = Literal["layout", "agent"]
Response = Literal["publish", "hold"]


class Witness(Model):
    """Looks at HTML pages after a repair, and holds the run if a value is not seen where it is believed to be."""

    kind: Kind = Field(
        default="layout", description="`layout` judges the saved page with no model. `agent` asks the browser agent."
    )
    sample: float = Field(default=0, ge=0, le=1, description="The share of runs with no new repair that it also sees.")
    on_unavailable: Response = Field(default="publish", description="When it cannot look, as with no browser.")
    on_inconclusive: Response = Field(default="publish", description="When it looks, and cannot tell.")
    max_pages: int = Field(default=3, ge=1, le=50, description="Pages that it looks at in one run.")
    timeout: Duration = Field(default="2m", description="For all of a run's pages. After it, it is unavailable.")


WitnessSetting = Annotated[Witness, default_tag("kind", "layout")]


@dataclass(frozen=True)
class Terms:
    """What holds for one source."""

    witnesses: tuple[Witness, ...]
    sample: float
    holds_unavailable: bool
    holds_inconclusive: bool
    max_pages: int
    seconds: float


def strictest(*settings: Witness | None) -> Terms | None:
    """Of the policy's setting and the entry's, so that an entry cannot loosen the policy. Each kind named looks."""
    if not (given := [setting for setting in settings if setting]):
        return None
    return Terms(
        tuple({setting.kind: setting for setting in reversed(given)}.values()),
        max(setting.sample for setting in given),
        any(setting.on_unavailable == "hold" for setting in given),
        any(setting.on_inconclusive == "hold" for setting in given),
        max(setting.max_pages for setting in given),
        max(seconds_in(setting.timeout) for setting in given),
    )
