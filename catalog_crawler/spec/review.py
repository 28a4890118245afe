"""Which records wait for a person."""

from catalog_crawler.spec.base import Model


class Review(Model):
    """Which records wait for a person."""
