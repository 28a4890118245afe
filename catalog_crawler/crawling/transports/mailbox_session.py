"""One connection to an IMAP server. Every method blocks, and only `abort` may be called while another runs."""

import re
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from imaplib import IMAP4
from itertools import chain, repeat
from typing import Any
from urllib.parse import urlsplit

from scrapy.exceptions import DownloadFailedError

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.mailbox_parts import text_of
from catalog_crawler.spec.errors import FetchFailed, InvalidRequest, listed, needs_extra, quoted
from catalog_crawler.spec.mailbox import Mailbox
from catalog_crawler.storage.batches import batched

CHUNK_BYTES = 2**20
_MAILS_AT_ONCE = 500
# RFC 5530's ways to say that the secret is not at fault.
_BUSY = re.compile(r"\[(?:UNAVAILABLE|INUSE|LIMIT)\]")


class Gone(Exception):
    """The folder or the mail is not there."""


class LoginRefused(Exception):
    """The server's own words."""


@dataclass(frozen=True)
class Folder:
    name: str
    # Mails keep their numbers for as long as this stays the same.
    validity: int
    # The number of the latest arrival, if the server tells.
    last_uid: int | None = field(default=None, compare=False)


class Session:
    def __init__(self, url: str, spec: Mailbox, tls: ssl.SSLContext, timeout: float) -> None:
        try:
            from imapclient import IMAPClient
        except ImportError:
            raise InvalidRequest(needs_extra("A mailbox", "mail")) from None
        address = urlsplit(url)
        is_encrypted = address.scheme == "imaps"
        self._client = IMAPClient(address.hostname, address.port, ssl=is_encrypted, ssl_context=tls, timeout=timeout)
        self._client.normalise_times = False
        # IMAPClient would log the whole conversation, with other people's mail and whatever the server echoes.
        self._client._imap.debug = 0
        self._folder: Folder | None = None
        try:
            if not is_encrypted and self._client.has_capability("STARTTLS"):
                self._client.starttls(tls)
            elif not is_encrypted and not spec.allow_cleartext:
                raise TransferRefused(
                    "the server offers no STARTTLS, so the secret was not sent. "
                    "Use imaps://; to send it unencrypted, set transport.allow_cleartext: true"
                )
        except BaseException:
            self.close(politely=False)
            raise

    def log_in(self, username: str, secret: str, *, is_token: bool) -> None:
        has_plain = self._client.has_capability("AUTH=PLAIN")
        if not (is_token or has_plain or re.fullmatch(r"[ -~]+\0[ -~]*", f"{username}\0{secret}")):
            raise TransferRefused("the server has no AUTH=PLAIN, and so takes only ASCII names and passwords")
        try:
            if is_token or has_plain:
                proof = f"user={username}\1auth=Bearer {secret}\1\1" if is_token else f"\0{username}\0{secret}"
                # A second challenge carries the refusal, and wants an empty answer.
                answers = chain([proof], repeat(""))
                self._client.sasl_login("XOAUTH2" if is_token else "PLAIN", lambda challenge: next(answers))
            else:
                # imaplib quotes the password, but not a name such as DOMAIN\user.
                self._client.login('"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", username)), secret)
        except (IMAP4.error, OSError) as error:
            words = re.sub(r"^b'(.*)'$", r"\1", str(error)).replace(secret, "***").rstrip(".")
            if _BUSY.search(words):
                raise DownloadFailedError(f"the server takes no login now: {quoted(words, most=160)}") from None
            if isinstance(error.__context__, IMAP4.abort) or isinstance(error, OSError):
                # Some servers hang up on a wrong password, so it is not sent again.
                raise FetchFailed(
                    f"{self._client.host} broke off during the login: {quoted(words, most=160)}. "
                    "Check the secret and the account, then run again."
                ) from None
            raise LoginRefused(quoted(words, most=160)) from None

    def examine(self, name: str, *, to_change: bool = False) -> Folder:
        try:
            status = self._client.select_folder(name, readonly=not to_change)
        except IMAP4.error as error:
            if isinstance(error, IMAP4.abort) or name.upper() == "INBOX" or name in (names := self._folder_names()):
                raise
            raise Gone(f"no such folder, only {listed(names)}") from None
        self._folder = Folder(name, status[b"UIDVALIDITY"], status[b"UIDNEXT"] - 1 if b"UIDNEXT" in status else None)
        return self._folder

    def return_to(self, folder: Folder) -> None:
        if self._folder != folder and self.examine(folder.name) != folder:
            raise Gone("the server has renumbered the folder since it was listed; the next run will list it anew")

    def search(self, since: date | None, or_above: int | None) -> list[int]:
        criteria: list[object] = ["SINCE", since] if since else ["ALL"]
        if since and or_above is not None:
            # Not N:*, which always takes in the last mail.
            criteria = ["OR", *criteria, "UID", f"{or_above + 1}:{2**32 - 1}"]
        return sorted(self._client.search(criteria))

    def describe(self, uids: Sequence[int], *items: str) -> Iterator[tuple[int, dict[bytes, Any]]]:
        """Leaves out mail that has gone meanwhile. Any `BODY[...]` comes under the key BODY."""
        for batch in batched(uids, _MAILS_AT_ONCE):
            answers = {uid: _by_plain_keys(answer) for uid, answer in self._client.fetch(batch, items).items()}
            keys = [re.split(r"[.\[]", item)[0].encode() for item in items]
            whole = {uid for uid, answer in answers.items() if all(answer.get(key) is not None for key in keys)}
            if withheld := self._still_there([uid for uid in batch if uid not in whole]):
                raise DownloadFailedError(f"the server lists mail {withheld[0]}, but does not send it")
            yield from ((uid, answers[uid]) for uid in batch if uid in whole)

    def chunks(self, uid: int, section: str, size: int = 0) -> Iterator[bytes]:
        """Some servers only estimate `size`, so the end is where they send no more."""
        offset = 0
        while True:
            answer = dict(self.describe([uid], f"BODY.PEEK[{section}]<{offset}.{CHUNK_BYTES}>"))
            chunk = answer[uid][b"BODY"] if answer else b""
            if not answer or (not chunk and not self._still_there([uid])):
                raise Gone("the mail has left the folder since it was listed")
            yield chunk
            offset += len(chunk)
            if not chunk or (offset == size and len(chunk) < CHUNK_BYTES):
                return

    def tidy(self, folder: Folder, uids: Sequence[int], spec: Mailbox) -> None:
        client = self._client
        if self.examine(folder.name, to_change=True) != folder:
            raise Gone("the server has renumbered the folder")
        can_move = spec.after == "move" and client.has_capability("MOVE")
        if spec.after != "mark_read" and not can_move and not client.has_capability("UIDPLUS"):
            raise TransferRefused("the server lacks UIDPLUS, so other mail could be expunged too. Use after: mark_read")
        if spec.move_to and not client.folder_exists(spec.move_to):
            client.create_folder(spec.move_to)
        for batch in batched(uids, _MAILS_AT_ONCE):
            if spec.after == "mark_read":
                client.add_flags(batch, [b"\\Seen"], silent=True)
            elif can_move:
                client.move(batch, spec.move_to)
            else:
                if spec.move_to:
                    client.copy(batch, spec.move_to)
                client.delete_messages(batch, silent=True)
                client.uid_expunge(batch)

    def abort(self) -> None:
        """Wakes the thread that waits for the server."""
        with suppress(OSError):
            socket.socket.shutdown(self._client.socket(), socket.SHUT_RDWR)

    def close(self, *, politely: bool) -> None:
        """Never with IMAP's CLOSE, which expunges what others have flagged."""
        with suppress(IMAP4.error, OSError):
            if politely:
                self._client.logout()
        with suppress(OSError):
            self._client.shutdown()

    def _still_there(self, uids: list[int]) -> list[int]:
        if not uids:
            return []
        # A server tells of what other clients have expunged only when it is given the chance.
        self._client.noop()
        return list(self._client.search(["UID", ",".join(map(str, uids))]))

    def _folder_names(self) -> list[str]:
        return sorted(text_of(name) for _, _, name in self._client.list_folders())


def _by_plain_keys(answer: dict[bytes, Any]) -> dict[bytes, Any]:
    return {key.partition(b"[")[0]: value for key, value in answer.items()}
