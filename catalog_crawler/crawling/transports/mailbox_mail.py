"""The mails of a folder that pass an entry's filters, and the files that each of them offers."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.parser import HeaderParser
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from catalog_crawler.crawling.discovery.selection import is_wanted
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.listing import Listed
from catalog_crawler.crawling.transports.mailbox_links import links_in
from catalog_crawler.crawling.transports.mailbox_parts import Part, decoded, parts_of, text_of, words_of
from catalog_crawler.crawling.transports.mailbox_session import Folder, Gone, Session
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.mailbox import Mailbox
from catalog_crawler.storage.database import stamp

MOST_LETTER_BYTES = 2**24
_HEADERS = ("from", "subject", "date", "message-id")
_PART_PATH = re.compile(r"/(.+);UIDVALIDITY=(\d+)/;UID=(\d+)/;SECTION=([\d.]+)")


@dataclass
class Mail:
    uid: int
    # The same in any folder and under any number.
    key: str
    received: datetime
    flags: tuple[bytes, ...]
    values: dict[str, str | None]
    files: list[Listed] = field(default_factory=list)
    unwanted_attachments: list[str] = field(default_factory=list)

    @property
    def is_deleted(self) -> bool:
        return b"\\Deleted" in self.flags

    def __str__(self) -> str:
        subject, sender = quoted(self.values["subject"]), quoted(self.values["sender"])
        return f"{subject} from {sender}, received {self.received:%Y-%m-%d %H:%M} UTC"


def part_in(url: str) -> tuple[Folder, int, str]:
    """The folder, the mail and the section in an address of RFC 5092."""
    if not (found := _PART_PATH.fullmatch(urlsplit(url).path)):
        raise TransferRefused("it is not the address of an attachment")
    return Folder(unquote(found[1]), int(found[2])), int(found[3]), found[4]


class FolderReader:
    def __init__(self, session: Session, url: str, folder: Folder, spec: Mailbox, selection: Selection) -> None:
        self._session, self._spec, self._selection = session, spec, selection
        address = urlsplit(url)
        self._base = f"{address.scheme}://{address.netloc}/{quote(folder.name)};UIDVALIDITY={folder.validity}"

    def mails(self, uids: Sequence[int]) -> Iterator[Mail]:
        """Filters are applied here, since servers differ in what their search takes for a match."""
        headers = f"BODY.PEEK[HEADER.FIELDS ({' '.join(_HEADERS)})]"
        found = (self._mail(*answer) for answer in self._session.describe(uids, "INTERNALDATE", "FLAGS", headers))
        passing = {mail.uid: mail for mail in found if mail}
        firsts: dict[str, int] = {}
        for uid, answer in self._session.describe(list(passing), "BODYSTRUCTURE"):
            mail, parts = passing[uid], list(parts_of(answer[b"BODYSTRUCTURE"]))
            with suppress(Gone):
                # Equal headers mean a second delivery, unless the sender reuses them for other content.
                first = firsts.setdefault(mail.key, uid)
                if first != uid and (content := self._digest(uid)) != self._digest(first):
                    mail.key += f"-{content}"
                files = self._links(mail, parts) if self._spec.take == "links" else self._attachments(mail, parts)
                mail.files = list(files)
                yield mail

    def _mail(self, uid: int, answer: dict[bytes, Any]) -> Mail | None:
        parsed = HeaderParser().parsestr(text_of(answer[b"BODY"]))
        author, subject, sent, message_id = (re.sub(r"\r?\n", "", parsed.get(name, "")).strip() for name in _HEADERS)
        if not self._spec.admits(sender := address_in(author)):
            return None
        if not (found := re.search(self._spec.subject or "", subject := words_of(subject))):
            return None
        received = answer[b"INTERNALDATE"].astimezone(UTC)
        # The time of arrival may not survive a migration, so it serves only where the headers say too little.
        identity = [message_id, sent, sender, subject, "" if message_id and sent else received.isoformat()]
        key = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        values = {"subject": subject, "sender": sender, "received": _instant(received), "sent": _sent(sent)}
        values |= {"message_id": message_id or None} | found.groupdict()
        return Mail(uid, key, received, answer[b"FLAGS"], values)

    def _attachments(self, mail: Mail, parts: list[Part]) -> Iterator[Listed]:
        received, names = stamp(mail.received), list[str]()
        for part in parts:
            if (name := part.file_name) and not self._wants(name):
                mail.unwanted_attachments.append(name)
            elif name:
                names.append(name)
                url = f"{self._base}/;UID={mail.uid}/;SECTION={part.section}"
                item = f"mail:{mail.key}/{names.count(name)}/{name}"
                yield Listed(url, name, received, f"{received} {part.size}", item, mail.values)

    def _links(self, mail: Mail, parts: list[Part]) -> Iterator[Listed]:
        letters = [part for part in parts if part.media_type in ("text/html", "text/plain") and not part.file_name]
        by_alternative: dict[str, list[str]] = {}
        # The two forms of a letter may spell a link differently, and its file is wanted once.
        for part in sorted(letters, key=lambda part: part.media_type != "text/html"):
            if not by_alternative.get(part.alternative):
                by_alternative[part.alternative] = [*filter(self._wants, links_in(part, self._letter(mail, part)))]
        for link in dict.fromkeys(link for links in by_alternative.values() for link in links):
            yield Listed(link, link, stamp(mail.received), mail.key, f"mail:{mail.key}/{link}", mail.values)

    def _letter(self, mail: Mail, part: Part) -> bytes:
        content = b""
        try:
            for piece in decoded(self._session.chunks(mail.uid, part.section, part.size), part.encoding):
                if len(content := content + piece) > MOST_LETTER_BYTES:
                    raise TransferRefused(f"its text is over {MOST_LETTER_BYTES:,} bytes. Move it out of the folder")
        except TransferRefused as refusal:
            raise TransferRefused(f"the mail {mail} cannot be read: {refusal}") from None
        return content

    def _wants(self, name: str) -> bool:
        """Chosen here already, so that private links and the names of other files are not stored with the run."""
        return is_wanted(self._selection, name)

    def _digest(self, uid: int) -> str:
        digest = hashlib.sha256()
        for chunk in self._session.chunks(uid, "TEXT"):
            digest.update(chunk)
        return digest.hexdigest()[:24]


def address_in(author: str) -> str:
    """Of a From header. The standard parsers give up on `a@b <a@b>` and `Doe, J <a@b>`, which robots do write."""
    bare = re.sub(r'"(?:[^"\\]|\\.)*"|\([^()]*\)', " ", author[:2000])
    addresses = re.findall(r"<\s*([^<>\s]+)\s*>", bare) or [word for word in re.split(r"[\s,;]", bare) if "@" in word]
    return addresses[-1].lower() if addresses else ""


def _instant(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _sent(header: str) -> str | None:
    try:
        moment = parsedate_to_datetime(header)
        # -0000 means UTC, but reads like a time with no zone.
        return _instant(moment.replace(tzinfo=moment.tzinfo or UTC)) if moment.tzinfo or "-0000" in header else None
    except (ValueError, OverflowError):
        return None
