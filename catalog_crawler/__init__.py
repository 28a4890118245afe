"""Governed data feeds from YAML catalog entries. The names in `__all__` are the public Python interface."""

from typing import TYPE_CHECKING, Any

from catalog_crawler.spec.errors import CatalogCrawlerError

if TYPE_CHECKING:
    from catalog_crawler.operations.consume import scan

__all__ = ["CatalogCrawlerError", "scan"]


def __getattr__(name: str) -> Any:
    # Polars and the ledger load on first use, so that commands which need neither start quickly.
    if name != "scan":
        raise AttributeError(name)
    from catalog_crawler.operations.consume import scan

    return scan
