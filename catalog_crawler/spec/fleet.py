"""How the fleet runs what is due."""

from catalog_crawler.spec.base import Model


class Fleet(Model):
    """Attempts, leases and batches."""
