"""The transport that fetches from a mailbox."""

from typing import Literal

from pydantic import Field

from catalog_crawler.spec.location import Location
from catalog_crawler.spec.secrets import Reference


class Mailbox(Location):
    """A folder on an IMAP server."""

    schemes = ("imaps", "imap")

    kind: Literal["mailbox"] = "mailbox"
    scheme: Literal["imaps", "imap"] = Field(default="imaps", description="With `host`.")
    take: Literal["attachments", "links"] = Field(default="attachments", description="What of a mail is collected.")
    ca: Reference | None = Field(default=None, description="A private authority's certificate, such as `file:ca.pem`.")
