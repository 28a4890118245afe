"""How a route fails. The type selects the recovery."""

from scrapy.http import Response

from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, Held


class RouteFailed(FetchFailed):
    """The route's own fault, such as a bad key, and not the site's. After `tries`, the next route is taken."""

    def __init__(self, message: str, *, tries: int = 1) -> None:
        super().__init__(message)
        self.tries = tries


class ProxyFailed(RouteFailed):
    """One proxy of a pool is at fault, and another may do."""


class VendorBusy(FetchFailed):
    """The vendor's own rate limit. It is waited out, and neither slows the site's budget nor changes the route."""

    def __init__(self, message: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Blocked(CatalogCrawlerError):
    """No route gave the page. `response` is what came instead, which is kept with the run."""

    def __init__(self, message: str, response: Response) -> None:
        super().__init__(message)
        self.response = response


class BlockedByStatus(Blocked, FetchFailed):
    """It came with an error status, so the run fails."""


class BlockedInDisguise(Blocked, Held):
    """It came as a success, so the run is held."""
