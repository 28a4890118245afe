"""A recording in the making."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from catalog_crawler.authoring.recording import MAX_BYTES, MAX_EVENTS, Event, Recording, snapshot_key
from catalog_crawler.spec.flow.targets import Target


class Log:
    def __init__(self, url: str, on_event: Callable[[Event], None]) -> None:
        self.url, self._on_event = url, on_event
        self._events: list[Event] = []
        self._snapshots: dict[str, str] = {}
        self._addresses: dict[int, str] = {}
        self._size = 0
        self.notes: list[str] = []

    @property
    def is_full(self) -> bool:
        # JSON's escapes can make a snapshot several times as long.
        return len(self._events) >= MAX_EVENTS or self._size > MAX_BYTES // 8

    def arrive(self, tab: int, url: str) -> None:
        self._addresses[tab] = url

    def add(self, tab: int, frames: list[str], message: dict[str, Any]) -> None:
        """`message` is from the script in the page."""
        if message["kind"] == "unmark":
            marks = [n for n, event in enumerate(self._events) if event.kind == "mark" and event.tab == tab]
            self._events = [event for n, event in enumerate(self._events) if n not in marks[-1:]]
            return
        if message["kind"] == "start" and self._events:
            return
        if html := message.get("snapshot"):
            self._size += 0 if snapshot_key(html) in self._snapshots else len(html)
            self._snapshots[snapshot_key(html)] = html
        url = message["url"] if "url" in message and not frames else self._addresses.get(tab, self.url)
        targets = list(filter(None, map(_valid, message.get("targets", ()))))
        place = {"tab": tab, "url": url, "frames": frames, "targets": targets, "snapshot": html and snapshot_key(html)}
        self._events.append(event := Event.model_validate(message | place))
        self._on_event(event)

    def recording(self) -> Recording:
        events = self._events
        if events and events[0].kind != "start":
            # The person was quicker than the page's load event.
            events = [Event(kind="start", url=events[0].url, snapshot=events[0].snapshot), *events]
        used = {event.snapshot: self._snapshots[event.snapshot] for event in events if event.snapshot}
        notes = ["The recording reached its greatest size, and was ended there."] if self.is_full else []
        return Recording(url=self.url, events=events, snapshots=used, notes=self.notes + notes)


def _valid(target: dict[str, Any]) -> Target | None:
    """A page can have tags and roles that no flow can name."""
    try:
        return Target.model_validate(target)
    except ValidationError:
        return None
