"""What a run makes of a folder: how far back it looks, which mail is new, and which is done with."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from catalog_crawler.crawling.listing import LIST, Listed
from catalog_crawler.crawling.transports.mailbox_mail import FolderReader, Mail
from catalog_crawler.crawling.transports.mailbox_session import Session
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.base import parse_duration
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.errors import FetchFailed, listed, quoted
from catalog_crawler.spec.mailbox import Mailbox, folder_in
from catalog_crawler.storage.runs import State

# Headers of a listing. They tell the next run what has arrived since, whatever its date.
_VALIDITY, _LAST_UID = "x-uidvalidity", "x-last-uid"


class Round:
    def __init__(self, run: Run, url: str, spec: Mailbox, selection: Selection) -> None:
        self._run, self._url, self._spec, self._selection = run, url, spec, selection
        runs, name = run.workspace.ledger.runs, run.source.name
        last = runs.last_published(name)
        self._published_at = datetime.fromisoformat(last.collected_at) if last else None
        landed = run.workspace.folders(last).raw.listed() if last else []
        self._earlier = next((file.headers for file in landed if (file.method, file.final_url) == (LIST, url)), {})
        self._oldest: datetime | None = None
        if spec.max_age:
            # Not counted from now, or mail would age out while runs fail or nothing runs.
            anchor = last or next(iter(runs.in_state(name, *State)), run.record)
            self._oldest = datetime.fromisoformat(anchor.collected_at) - parse_duration(spec.max_age)
        self._last_uid: int | None = None
        self._mails: list[Mail] = []
        self._latest: dict[str, Listed] = {}

    def read(self, session: Session) -> None:
        self.folder = session.examine(folder_in(self._url))
        is_same = self._earlier.get(_VALIDITY) == str(self.folder.validity)
        self._last_uid = int(self._earlier[_LAST_UID]) if is_same else None
        # A server searches by whole days, in a time zone of its own.
        uids = session.search(self._oldest and (self._oldest - timedelta(days=1)).date(), self._last_uid)
        mails = FolderReader(session, self._url, self.folder, self._spec, self._selection).mails(uids)
        recent = (mail for mail in mails if not self._oldest or mail.received >= self._oldest or self._came_since(mail))
        self._mails = sorted(recent, key=lambda mail: (mail.received, mail.uid))
        # A link in several mails now leads to what the latest of them announced.
        self._latest = {file.url: file for mail in self._mails if not mail.is_deleted for file in mail.files}

    @property
    def files(self) -> list[Listed]:
        return [file for mail in self._mails for file in mail.files if self._latest.get(file.url) is file]

    @property
    def headers(self) -> dict[str, str]:
        folder = self.folder
        return {} if folder.last_uid is None else {_VALIDITY: str(folder.validity), _LAST_UID: str(folder.last_uid)}

    def notices(self) -> list[str]:
        """Of new mail that gives no file. That fails a run with nothing to publish, but never blocks other mail."""
        new = [mail for mail in reversed(self._mails) if not mail.is_deleted and self._is_new(mail)]
        offered = {file.item for mail in new for file in mail.files}
        pending = offered - self._collected(offered)
        notices = []
        if passed := pending - {file.item for file in self._latest.values()}:
            mails = listed([str(mail) for mail in new if any(file.item in passed for file in mail.files)], most=3)
            notices.append(f"A later mail has the same link, which is fetched for that one only: {mails}.")
        if empty := [_with_its_attachments(mail) for mail in new if not mail.files]:
            finding = f"New mail has no wanted {self._spec.take.removesuffix('s')}: {listed(empty, most=3)}."
            if not (pending or self._selection.may_be_missing or self._run.source.entry.checks.allow_empty):
                raise FetchFailed(
                    f"{finding} Check discovery.match. If it is no delivery, move it out of the folder or narrow "
                    "transport.subject; if such mail is normal, set discovery.may_be_missing: true."
                )
            notices.append(finding)
        return notices

    def done_with(self) -> list[int]:
        """Once the run is good: the mails whose files are all published, by it or by an earlier one."""
        needs = {
            mail.uid: {self._latest.get(file.url, file).item for file in mail.files}
            for mail in self._mails
            if mail.files and not (self._spec.after == "mark_read" and b"\\Seen" in mail.flags)
        }
        published = self._collected(item for items in needs.values() for item in items)
        published |= {file.item for file in self._run.files}
        return sorted(uid for uid, items in needs.items() if items <= published)

    def _came_since(self, mail: Mail) -> bool:
        return self._last_uid is not None and mail.uid > self._last_uid

    def _is_new(self, mail: Mail) -> bool:
        if self._last_uid is None:
            return self._published_at is None or mail.received >= self._published_at.replace(microsecond=0)
        return self._came_since(mail)

    def _collected(self, items: Iterable[str | None]) -> set[str]:
        return set(self._run.workspace.ledger.items.latest(self._run.source.name, [*filter(None, items)]))


def _with_its_attachments(mail: Mail) -> str:
    others = listed([quoted(name) for name in mail.unwanted_attachments], most=3)
    return f"{mail} (it has {others})" if others else str(mail)
