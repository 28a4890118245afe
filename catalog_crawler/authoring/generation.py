"""A recording's flow. It depends on nothing but the recording and the source's name."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from catalog_crawler.authoring.columns import Reading
from catalog_crawler.authoring.expectations import Written, expected, logged_in
from catalog_crawler.authoring.marks import reading_of
from catalog_crawler.authoring.recording import Event, Recording
from catalog_crawler.authoring.redaction import REMOVED
from catalog_crawler.authoring.tidying import Course, Deed, Pages, course_of, is_next
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.flow.templates import literal

# Such as "Inbox (3)".
_HAS_COUNT = re.compile(r"\(\d+\)")


@dataclass
class Generated:
    url: str
    flow: Written
    course: Course
    # How its last page is read, if the recording has that page.
    reading: Reading | None = None
    # By node (None for the login) and action: the place of its event in the recording.
    origins: dict[tuple[str | None, int], int] = field(default_factory=dict)
    # The environment variables that its secrets are in.
    variables: list[str] = field(default_factory=list)


def generate(recording: Recording, name: str) -> Generated:
    return _Writer(recording, name).write()


class _Writer:
    def __init__(self, recording: Recording, name: str) -> None:
        self._recording, self._pages = recording, Pages(recording)
        self._prefix = re.sub(r"^(?=\d)", "_", re.sub(r"\W", "_", name).upper())
        self._course = course_of(recording, self._pages)
        self._secrets = Counter[str]()
        self._made = Generated("", {}, self._course)

    def write(self) -> Generated:
        made, deeds = self._made, self._course.deeds
        made.url = self._address(self._recording.url)
        login, rest = deeds[: _length_of_login(deeds)], deeds[_length_of_login(deeds) :]
        if login:
            made.flow["login"] = self._login(login, rest)
            landing = login[-1].after
            # After the login a flow starts anew. Only from a login page does it find where the person was taken.
            known = (landing.url, *(deed.event.url for deed in login if deed.event.secret == "password"))
            if self._recording.url not in known and not (rest and rest[0].event.kind == "navigate"):
                rest = [Deed(login[-1].index, Event(kind="navigate", value=landing.url), landing), *rest]
        name = self._node_name()
        node: Written = {"actions": self._actions(name, rest)} if rest else {}
        if html := self._recording.snapshots.get(self._course.snapshot or ""):
            made.reading = reading_of(html, self._course.marks)
        if rows := made.reading and made.reading.container.get("rows"):
            node["check"] = {"element": {"css": literal(rows)}}
        if paging := self._course.paging:
            node["expand"] = {"over": "pages", "style": "next" if is_next(paging) else "scroll"}
            node["expand"] |= {"target": self._target(paging)} if paging.event.kind == "click" else {}
        made.flow |= {"nodes": {name: node | {"emit": ["main"]}}, "recording": self._recording.checksum}
        return made

    def _login(self, deeds: list[Deed], rest: list[Deed]) -> Written:
        typed = next(deed for deed in deeds if deed.event.secret == "password")
        is_elsewhere = _origin(typed.event.url) != _origin(self._recording.url)
        login: Written = {"url": _origin(typed.event.url)} if is_elsewhere else {}
        login["actions"] = self._actions(None, deeds)
        state = logged_in(typed.event, deeds[-1].after, self._pages)
        # Where nothing else tells, the flow's first target will do, or else that no password is asked for.
        first = rest[0] if rest and rest[0].event.targets else None
        state = state or ({"element": self._target(first)} if first else {"gone": self._target(deeds[0])})
        return login | {"skip_when": state}

    def _actions(self, node: str | None, deeds: list[Deed]) -> list[Written]:
        actions = []
        for number, deed in enumerate(deeds):
            self._made.origins[node, number] = deed.index
            following = next(
                (one for one in deeds[number + 1 : number + 2] if one.event.kind in ("click", "input")), None
            )
            action = self._action(deed)
            state = expected(deed, action.get("target"), self._target(following) if following else None, self._pages)
            actions.append(action | ({"expect": state} if state else {}))
        return actions

    def _action(self, deed: Deed) -> Written:
        event = deed.event
        if event.kind == "navigate":
            return {"do": "navigate", "url": self._address(event.value or "")}
        if event.kind == "scroll" and not event.targets:
            return {"do": "scroll"}
        target = self._target(deed)
        match event.kind:
            case "click":
                double = {"double": True} if event.double and not deed.downloads else {}
                return {"do": "download" if deed.downloads else "click", "target": target, **double}
            case "input" | "key":
                text = {} if event.kind == "key" else self._typed(event)
                return {"do": "input", "target": target, **text, **({"press": deed.press} if deed.press else {})}
            case "select":
                options = list(map(literal, event.options))
                return {"do": "select", "target": target, "option": options[0] if len(options) == 1 else options}
            case "check":
                return {"do": "select", "target": target, "checked": bool(event.checked)}
            case "hover":
                return {"do": "reveal", "target": target, "by": "hover"}
            case "wait":
                return {"do": "wait", "expect": {"element": target}}
        return {"do": "scroll", "target": target}

    def _typed(self, event: Event) -> Written:
        if not event.secret:
            return {"value": literal(event.value or "")}
        self._secrets[event.secret] += 1
        count = self._secrets[event.secret]
        self._made.variables.append(f"{self._prefix}_{event.secret.upper()}" + (f"_{count}" if count > 1 else ""))
        return {"secret": f"env:{self._made.variables[-1]}"}

    def _target(self, deed: Deed) -> Written:
        event = deed.event
        if not event.targets or len(event.frames) > 1:
            problem = "is in a frame within a frame" if event.targets else "cannot be told from others on its page"
            raise InvalidRequest(
                f"The element of event {deed.index + 1} ({event.kind}) {problem}, so no flow can find it. "
                "Record again, and reach the data another way."
            )
        lasting = (one for one in event.targets if not _HAS_COUNT.search(one.describe()) and not _is_by_place(one.css))
        target = next(lasting, event.targets[0]).model_dump(exclude_none=True)
        return dict(_literal(target | ({"frame": event.frames[0]} if event.frames else {})))

    def _address(self, url: str) -> str:
        if REMOVED in url:
            self._course.notes.append(f"A secret was removed from {url}. If the site needs it, add it under auth.")
            url = re.sub(rf"(?<=//){re.escape(REMOVED)}@|;[^;/?]*{re.escape(REMOVED)}", "", url)
            parts = urlsplit(url)
            query = "&".join(pair for pair in parts.query.split("&") if REMOVED not in pair)
            url = urlunsplit(parts._replace(query=query, fragment="" if REMOVED in parts.fragment else parts.fragment))
        return url.replace("{", "%7B").replace("}", "%7D")

    def _node_name(self) -> str:
        if self._course.downloads:
            return "download"
        deeds = self._course.deeds
        address = deeds[-1].after.url if deeds else self._recording.url
        steps = (PurePosixPath(step).stem for step in reversed(re.split(r"[?#]", address)[0].split("/")[3:]))
        return next(
            (step.lower().replace("-", "_") for step in steps if re.fullmatch(r"[A-Za-z][A-Za-z_-]{2,30}", step)),
            "page",
        )


def _length_of_login(deeds: list[Deed]) -> int:
    """Up to the deed that sends the last password, and any code that is asked for right after it."""
    last = max((n for n, deed in enumerate(deeds) if deed.event.secret == "password"), default=None)
    if last is None or any(deed.downloads for deed in deeds[: last + 2]):
        return 0
    end = _sent_at(deeds, last)
    while end + 1 < len(deeds) and deeds[end + 1].event.secret == "token":
        end = _sent_at(deeds, end + 1)
    return end + 1


def _sent_at(deeds: list[Deed], typed: int) -> int:
    """A click on "show password" or "remember me" comes before the one that sends the form."""
    for index, deed in enumerate(deeds[typed:], typed):
        words = deed.event.targets[0].describe() if deed.event.targets else ""
        is_aside = re.search(r"show|hide|reveal|remember|keep me|stay", words, re.IGNORECASE) or deed.event.idle
        if deed.event.url != deed.after.url or deed.press == "Enter" or (deed.event.kind == "click" and not is_aside):
            return index
    return typed


def _origin(url: str) -> str:
    return "/".join(re.split(r"[/?#]", url)[:3])


def _is_by_place(css: str | None) -> bool:
    return "nth-" in (css or "")


def _literal(value: Any) -> Any:
    return {key: _literal(inner) for key, inner in value.items()} if isinstance(value, dict) else literal(value)
