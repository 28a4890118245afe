"""How the fleet runs what is due."""

from typing import Annotated

from pydantic import Field

from catalog_crawler.spec.base import Model, Text, checked_by, seconds_in


def _check_span(text: str) -> None:
    if seconds_in(text) < 1:
        raise ValueError("must be 1s or more.")


Span = Annotated[Text, checked_by(_check_span)]


class Fleet(Model):
    """Attempts, leases and workers."""

    attempts: int = Field(default=3, ge=1, le=100, description="Failed attempts that make a run a dead letter.")
    backoff: Span = Field(default="30s", description="The wait after the first failure. It doubles with each.")
    longest_backoff: Span = Field(default="1h", description="Where the doubling stops.")
    lease: Span = Field(default="30s", description="How long a silent worker keeps its runs.")
    workers_per_node: int = Field(default=2, ge=1, le=256, description="Jobs that claim runs on one node: its cores.")
    worker_lifetime: Span = Field(default="15m", description="How long a job goes on claiming runs.")
    alone_above_mb: float = Field(
        default=100, gt=0, description="A source whose last run fetched more shares its process with no other run."
    )
    triggers_per_hour: int = Field(
        default=30, ge=0, description="Of one source by one caller, through the API, the console and the agent tools."
    )

    def wait_after(self, failures: int) -> float:
        return min(seconds_in(self.backoff) * 2.0 ** (failures - 1), seconds_in(self.longest_backoff))
