"""Which records wait for a person."""

from pydantic import Field

from catalog_crawler.spec.base import Model


class Review(Model):
    """Which records wait for a person before they are published."""

    min_confidence: float = Field(gt=0, le=1, description="A record with a lower confidence waits. 1 trusts no repair.")
    max_waiting: int = Field(default=10_000, ge=1, le=100_000, description="A run with more such records is held.")
