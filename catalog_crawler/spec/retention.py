"""How long things are kept."""

from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

from catalog_crawler.spec.base import Model, Text, checked_by, parse_duration

FOREVER = "forever"


def parse_keep(text: str) -> timedelta | None:
    if text == FOREVER:
        return None
    try:
        span = parse_duration(text)
    except ValueError:
        span = timedelta()
    # Also, 6m would be taken for months.
    if not timedelta(days=1) <= span <= timedelta(days=36_500):
        raise ValueError(f'"{text}" is no time to keep something. Write days, from 1d to 36500d, or {FOREVER}.')
    return span


Keep = Annotated[Text, checked_by(parse_keep)]


class ZoneRule(Model):
    """How long the files of some sources are kept. Those of a source's latest published run always are."""

    sources: list[Text] = Field(min_length=1, description='Names, or patterns such as "port-*". "*" is all.')
    raw: Keep = Field(
        default=FOREVER, description="Bodies, from their collection. Without them a run cannot be traced or rebuilt."
    )
    curated: Keep = Field(default=FOREVER, description="Published rows, from their collection. Exports lose them.")
    superseded: Keep = Field(default=FOREVER, description="Rows that were replaced, from when they were.")
    quarantine: Keep = Field(default=FOREVER, description="Rejected rows and evidence, from their collection.")


class Retention(Model):
    """How long things are kept: a number of days, such as 90d, or forever."""

    unchanged_runs: Keep = Field(default="30d", description="The records of runs that found nothing new.")
    failed_runs: Keep = Field(default="90d", description="The records of failed runs that have no data in raw/.")
    model_calls: Keep = Field(default="365d", description="Calls to models, and with them the cached answers.")
    zones: list[ZoneRule] = Field(
        default_factory=list, description="The first rule that names a source holds. Without one, no file is removed."
    )

    def rule_for(self, source: str) -> ZoneRule | None:
        return next((rule for rule in self.zones if any(fnmatchcase(source, name) for name in rule.sources)), None)
