"""How long things are kept."""

from catalog_crawler.spec.base import Model


class Retention(Model):
    """How long things are kept."""
