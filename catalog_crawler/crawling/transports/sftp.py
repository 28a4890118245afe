"""SFTP. The library is an extra, so it is loaded only once it is known to be there."""

import warnings
from urllib.parse import SplitResult

from catalog_crawler.crawling.transports.files import require_library
from catalog_crawler.crawling.transports.sessions import Session
from catalog_crawler.crawling.transports.tree import TreeHandler


class SftpHandler(TreeHandler):
    async def log_in(self, address: SplitResult) -> Session:
        require_library("asyncssh", "sftp")
        # Loading it warns of old algorithms that it still has code for, and that are not used here.
        with warnings.catch_warnings(action="ignore"):
            from catalog_crawler.crawling.transports.sftp_session import SftpSession
            from catalog_crawler.crawling.transports.ssh_login import log_in

        connection = await log_in(address, self._entry, self._credentials, self._seconds)
        return await SftpSession.over(connection, self._seconds)
