"""The transport that fetches from a mailbox."""

from datetime import timedelta
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import BeforeValidator, Field, model_validator

from catalog_crawler.spec.base import Duration, Regex, Text, checked_by, mistake_at, parse_duration
from catalog_crawler.spec.discovery import Listing
from catalog_crawler.spec.location import Location
from catalog_crawler.spec.secrets import Reference


def folder_in(url: str) -> str:
    return unquote(urlsplit(url).path.strip("/")) or "INBOX"


def _check_sender(text: str) -> None:
    if text.count("@") != 1 or text.endswith("@") or any(char.isspace() or char in "<>,*" for char in text):
        raise ValueError('not an address. Write it like reports@port.example, or "@port.example" for a whole domain.')


Sender = Annotated[str, checked_by(_check_sender)]
Senders = Annotated[
    list[Sender],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]


class Mailbox(Location):
    """A folder on an IMAP server. The address's path names it; the default is INBOX."""

    schemes = ("imaps", "imap")

    kind: Literal["mailbox"] = "mailbox"
    scheme: Literal["imaps", "imap"] = Field(default="imaps", description="With `host`.")
    take: Literal["attachments", "links"] = Field(default="attachments", description="What of a mail is collected.")
    sender: Senders = Field(default=[], description="Only mail from this address or `@domain`, or from one of several.")
    subject: Regex | None = Field(
        default=None, description="Only mail whose subject has this pattern. Its named groups become parameters."
    )
    max_age: Duration | None = Field(
        default=None, description="Pass over mail that was older than this at the last published run. Default: none."
    )
    after: Literal["keep", "mark_read", "move", "delete"] = Field(
        default="keep", description="What becomes of a mail once all its files are published."
    )
    move_to: Text | None = Field(default=None, description="The folder for `after: move`. It is created if need be.")
    allow_cleartext: bool = Field(
        default=False, description="Log in to an `imap://` server that has no STARTTLS. The secret travels unencrypted."
    )
    ca: Reference | None = Field(default=None, description="A private authority's certificate, such as `file:ca.pem`.")

    def admits(self, address: str) -> bool:
        local, _, domain = address.lower().rpartition("@")
        return not self.sender or any(wanted.lower() in (f"{local}@{domain}", f"@{domain}") for wanted in self.sender)

    def problem_with(self, listing: Listing) -> tuple[str, str] | None:
        """The key of a listing that does not fit a mailbox, and why."""
        if self.take == "links" and not listing.match:
            return "match", "say which links are wanted, or one that unsubscribes would be followed too."
        if listing.recursive:
            return "recursive", "a mailbox is read a folder at a time. For several, put a parameter in the path."
        if listing.incremental is False and self.after in ("move", "delete"):
            return "incremental", f"each run would replace the last, and after: {self.after} takes its mail away."
        return None

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.after == "move" and not self.move_to:
            raise mistake_at(("after",), "move needs a folder. Add move_to.")
        if self.move_to and self.after != "move":
            raise mistake_at(("move_to",), "goes with after: move.")
        if self.move_to == folder_in(self.address):
            raise mistake_at(("move_to",), "is the folder that the mail is in. Name another.")
        if self.max_age and not timedelta() < parse_duration(self.max_age) <= timedelta(days=36500):
            raise mistake_at(("max_age",), "must be above zero and within a century. Write it like 30d.")
        return self
