"""Who may use the console, the API and the agent tools."""

from catalog_crawler.spec.base import Model


class Identity(Model):
    """Sign-in."""
