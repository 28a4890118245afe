"""What is watched, and who is told."""

from catalog_crawler.spec.base import Model


class Monitors(Model):
    """What counts as trouble for a source."""


class Owner(Model):
    """Where an owner is told."""


class Alerting(Model):
    """How alerts and events are sent."""
