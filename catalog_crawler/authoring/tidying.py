"""From all that a person did, to what a flow has to do."""

import re
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.authoring.recording import MARK, Event, Recording
from catalog_crawler.reading.containers.markup import Element, parse_html, readable_text

_DEEDS = ("navigate", "click", "hover", "input", "select", "check", "key", "scroll", "wait")
_PRESSED = ("Enter", "Tab", "Escape")
_NEXT = re.compile(r"^(?:go to )?(?:next|older)\b|^[›>→]$|rel=\"next\"|\.next$", re.IGNORECASE)
_MORE = re.compile(r"^(?:load|show|see|view) more\b|^more results", re.IGNORECASE)


@dataclass
class Deed:
    """One action of the flow: its event, the place of that in the recording, and the next sight of the page."""

    index: int
    event: Event
    after: Event
    press: str | None = None
    downloads: bool = False


@dataclass
class Course:
    deeds: list[Deed]
    # The page that is read and the marks on it, unless the course ends in a download.
    snapshot: str | None = None
    marks: list[Event] = field(default_factory=list)
    # What brought more of the list, at the end.
    paging: Deed | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def downloads(self) -> bool:
        return any(deed.downloads for deed in self.deeds)


class Pages:
    """A recording's snapshots, each parsed once."""

    def __init__(self, recording: Recording) -> None:
        self._snapshots, self._roots = recording.snapshots, dict[str, Element]()

    def root(self, event: Event) -> Element | None:
        if event.snapshot is not None and event.snapshot not in self._roots:
            self._roots[event.snapshot] = parse_html(self._snapshots[event.snapshot], "A snapshot")
        return self._roots.get(event.snapshot or "")

    def has_changed(self, deed: Deed, *, in_words: bool = False) -> bool | None:
        """None where the recording does not tell."""
        before, after = self.root(deed.event), self.root(deed.after)
        if before is None or after is None or _place(deed.event) != _place(deed.after):
            return None
        return readable_text(before) != readable_text(after) if in_words else _outline(before) != _outline(after)

    def shows_mark(self, event: Event, mark: Event) -> bool:
        root = self.root(event) if _place(event) == _place(mark) else None
        return root is not None and root.find(f".//*[@{MARK}='{mark.number}']") is not None


def course_of(recording: Recording, pages: Pages) -> Course:
    course, events = Course([], notes=list(recording.notes)), recording.events
    for index, event in enumerate(events):
        if event.kind == "download":
            _note_download(course)
        elif event.kind in _DEEDS:
            _add(course, Deed(index, event, next((e for e in events[index + 1 :] if e.kind != "download"), event)))
    # A key that only moved the focus does nothing for a flow, which goes to each field by itself.
    for deed in course.deeds[:-1]:
        deed.press = None if deed.press == "Tab" else deed.press
    course.deeds = [deed for deed in course.deeds if _matters(deed, pages)]
    _end(course, events, pages)
    course.notes = list(dict.fromkeys(course.notes))
    return course


def words_on(event: Event) -> str:
    target = event.targets[0] if event.targets else None
    return (target.name or target.label or target.text or target.css or "") if target else ""


def _place(event: Event) -> tuple[int, list[str]]:
    return event.tab, event.frames


def _outline(root: Element) -> list[Any]:
    return [(node.tag, node.text, [pair for pair in node.items() if pair[0] != MARK]) for node in root.iter("*")]


def _is_same_element(one: Event, other: Event) -> bool:
    return _place(one) == _place(other) and any(target in other.targets for target in one.targets)


def _add(course: Course, deed: Deed) -> None:
    event, deeds = deed.event, course.deeds
    if event.consent:
        course.notes.append("The answer to a cookie banner is left out: a flow dismisses banners by itself.")
    elif event.kind == "key":
        _add_key(course, deed)
    else:
        replaces = {
            "input": ("click", "input"),
            "select": ("click", "select"),
            "check": ("check",),
            "hover": ("hover",),
        }
        kinds = ("click",) if event.double else replaces.get(event.kind, ())
        while deeds and deeds[-1].event.kind in kinds and _is_same_element(deeds[-1].event, event):
            if deeds[-1].downloads or deeds[-1].press == "Enter" or (event.double and deeds[-1].event.double):
                break
            deeds.pop()
        deeds.append(deed)


def _add_key(course: Course, deed: Deed) -> None:
    event, last = deed.event, course.deeds[-1] if course.deeds else None
    is_after_typing = last is not None and last.event.kind == "input" and not last.press
    # DevTools does not say where a key was pressed.
    if (
        last
        and is_after_typing
        and event.key in _PRESSED
        and (_is_same_element(last.event, event) or not event.snapshot)
    ):
        last.press, last.after = event.key, deed.after
    elif event.key == "Enter" and event.targets:
        deed.press = event.key
        course.deeds.append(deed)
    elif event.key != "Tab":
        course.notes.append(f"The key {event.key} is left out: a flow cannot press it there. Click instead.")


def _note_download(course: Course) -> None:
    last = next((deed for deed in reversed(course.deeds) if deed.event.kind != "scroll"), None)
    if last and last.event.kind == "click":
        last.downloads = True
    else:
        course.notes.append("A download that no click started is left out. Start it with a click on its button.")


def _matters(deed: Deed, pages: Pages) -> bool:
    event = deed.event
    if event.kind == "scroll":
        return deed.after is event or pages.has_changed(deed, in_words=True) is not False
    is_in_vain = event.idle and event.url == deed.after.url and pages.has_changed(deed) is False
    return deed.downloads or not is_in_vain


def _end(course: Course, events: list[Event], pages: Pages) -> None:
    """A flow reads what it ends on, so it ends at the last download, or on the page of the last mark."""
    last_mark = max((n for n, event in enumerate(events) if event.kind == "mark"), default=-1)
    last_download = max((deed.index for deed in course.deeds if deed.downloads), default=-1)
    # A tab that was closed gave no last snapshot.
    end = len(events) - 1 if events and events[-1].kind == "end" else len(events)
    if last_download > last_mark:
        end = last_download + 1
    elif last_mark >= 0:
        end = _last_sight_of(last_mark, events, pages)
        course.marks = _marks_shown(events, last_mark, pages)
        for deed in course.deeds:
            deed.downloads = False
    if len(course.marks) < sum(event.kind == "mark" for event in events) or 0 <= last_download < last_mark:
        course.notes.append("Only what the flow ends on is read. Earlier marks and downloads are left out.")
    later = [deed for deed in course.deeds if deed.index >= end]
    course.deeds = [deed for deed in course.deeds if deed.index < end]
    if not course.downloads:
        course.snapshot = events[end].snapshot if end < len(events) and not events[end].frames else None
        later = _take_paging(course, later, pages)
    if later:
        course.notes.append(f"What was done after the last {'mark' if course.marks else 'download'} is left out.")


def _last_sight_of(mark: int, events: list[Event], pages: Pages) -> int:
    end = mark
    while end + 1 < len(events) and pages.shows_mark(events[end + 1], events[mark]):
        end += 1
    return end


def _marks_shown(events: list[Event], last: int, pages: Pages) -> list[Event]:
    # Each page numbers its marks from 1, so a number stands for the latest mark that had it.
    latest = {event.number: event for event in events if event.kind == "mark" and event.tab == events[last].tab}
    return [
        mark
        for _, mark in sorted(latest.items(), key=lambda pair: pair[0] or 0)
        if pages.shows_mark(events[last], mark)
    ]


def _take_paging(course: Course, later: list[Deed], pages: Pages) -> list[Deed]:
    """Nobody goes through a whole list by hand: a scroll or a click that brought more of it stands for all the rest."""
    while course.deeds and _loads_more(course.deeds[-1], pages):
        deed = course.deeds.pop()
        course.paging = deed if course.paging is None or deed.event.kind == "click" else course.paging
    if later and later[0].event.kind == "scroll" and not course.paging:
        # The list dropped the marked rows as it scrolled, or the tab was closed before its next snapshot.
        course.paging = later[0]
        return [deed for deed in later if deed.event.kind != "scroll"]
    words = words_on(later[0].event) if later and later[0].event.kind == "click" and not course.paging else ""
    if _NEXT.search(words) or _MORE.search(words):
        course.paging = later[0]
        return [deed for deed in later if words_on(deed.event) != words and deed.event.kind != "scroll"]
    return later


def is_next(deed: Deed) -> bool:
    return deed.event.kind == "click" and _NEXT.search(words_on(deed.event)) is not None


def _loads_more(deed: Deed, pages: Pages) -> bool:
    is_asking = deed.event.kind == "scroll" or (deed.event.kind == "click" and _MORE.search(words_on(deed.event)))
    return bool(is_asking and pages.has_changed(deed, in_words=True))
