"""Rules for approvals."""

from catalog_crawler.spec.base import Model


class Approvals(Model):
    """Rules for approvals."""
