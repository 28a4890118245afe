"""The ways in which one request fails."""

from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError, IgnoreRequest, ResponseDataLossError

from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.storage.raw import RawFile

NETWORK_ERRORS = (DownloadFailedError, DownloadTimeoutError, ResponseDataLossError, IgnoreRequest)


class TransferRefused(Exception):
    """This side ended the transfer, and would do so again. The message is a clause, to follow the address."""


class BadStatus(FetchFailed):
    def __init__(self, message: str, file: RawFile) -> None:
        super().__init__(message)
        self.file, self.status = file, file.status
        self.is_missing = file.status in (404, 410)
