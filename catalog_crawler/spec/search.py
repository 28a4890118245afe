"""What is indexed for search, and how."""

from catalog_crawler.spec.base import Model


class Vectorize(Model):
    """How a source is indexed."""


Vectorizing = bool | Vectorize


class Search(Model):
    """The embedding model."""
