"""Download handlers for what is not HTTP. A crawl has the one for its entry's own transport, and no other."""

from catalog_crawler.spec.transport import Transport

_HANDLERS = {
    "ftp": "ftp.FtpHandler",
    "sftp": "sftp.SftpHandler",
    "s3": "s3.S3Handler",
    "folder": "folder.FolderHandler",
    "mailbox": "mailbox.MailboxHandler",
}


def handlers_for(transport: Transport) -> dict[str, str]:
    if transport.kind not in _HANDLERS:
        return {}
    return dict.fromkeys(transport.schemes, f"{__name__}.{_HANDLERS[transport.kind]}")
