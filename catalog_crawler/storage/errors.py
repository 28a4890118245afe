"""What can go wrong in the zones."""

from catalog_crawler.spec.errors import CatalogCrawlerError


class ZonesError(CatalogCrawlerError):
    """The zones could not be read or written."""


class Fenced(CatalogCrawlerError):
    """This attempt may no longer commit."""

    def __init__(self, cause: str = "This attempt was given up, and another process has taken over its run") -> None:
        super().__init__(f"{cause}. It published nothing; `catalog-crawler runs` shows what became of the run.")


class Undecided(CatalogCrawlerError):
    """The run may have committed. Its record must stay open, for recovery to settle."""
