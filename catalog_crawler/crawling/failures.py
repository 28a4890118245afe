"""The ways in which one request fails."""

from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError, IgnoreRequest, ResponseDataLossError

from catalog_crawler.spec.errors import FetchFailed

NETWORK_ERRORS = (DownloadFailedError, DownloadTimeoutError, ResponseDataLossError, IgnoreRequest)


class TransferRefused(Exception):
    """This side ended the transfer, and would do so again. The message is a clause, to follow the address."""


class BadStatus(FetchFailed):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
