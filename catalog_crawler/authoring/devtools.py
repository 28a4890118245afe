"""The JSON of the Recorder in Chrome's DevTools, as a recording. It has no snapshots, and it has typed passwords."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from catalog_crawler.authoring.devtools_selectors import Selector, tag_of, targets_of, words_of
from catalog_crawler.authoring.recording import CONSENT, MAX_EVENTS, Event, Recording
from catalog_crawler.authoring.redaction import SecretKind, kind_of_secret, redacted, redacted_start
from catalog_crawler.spec.base import Text

_SIGNS_IN = re.compile(r"(?:log|sign).?(?:in|on)|anmeld|einloggen|connexion|entrar|iniciar|accedi|inloggen", re.I)
_NAMES_USER = re.compile(r"user|mail|account|benutzer|usu[aá]rio|utili[sz]a|identifi", re.IGNORECASE)
_DOWNLOADS = re.compile(r"download|export|\b(?:csv|xlsx?|excel)\b", re.IGNORECASE)
_ANSWERS_BANNER = re.compile(r"(?:accept|reject|allow|refuse|decline) (?:all|cookies)", re.IGNORECASE)
_KEYS = ("Enter", "Tab", "Escape", "ArrowDown", "ArrowUp")
_LEFT_OUT = {
    "waitForExpression": "it runs a script, which a flow never does",
    "customStep": "it belongs to an extension, and may run a script",
}


class _Asserted(BaseModel):
    url: str | None = None


class _Step(BaseModel):
    type: Literal[
        "navigate", "click", "doubleClick", "hover", "change", "keyDown", "keyUp", "scroll", "setViewport",
        "waitForElement", "waitForExpression", "emulateNetworkConditions", "close", "customStep",
    ]  # fmt: skip
    target: str = "main"
    frame: list[NonNegativeInt] = []
    selectors: list[Selector] = []
    asserted: list[_Asserted] = Field(default=[], alias="assertedEvents")
    url: str | None = None
    value: Text | None = None
    key: str | None = None
    button: str = "primary"
    visible: bool = True
    count: int = 1

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if (key := {"navigate": "url", "change": "value", "keyDown": "key"}.get(self.type)) and getattr(
            self, key
        ) is None:
            raise ValueError(f"a {self.type} step needs a {key}")
        if self.type in ("click", "doubleClick", "hover", "change") and not targets_of(self.selectors):
            raise ValueError("no selector can be used in a flow. Add an aria/, text/ or CSS selector")
        return self

    @property
    def words(self) -> str:
        return words_of(self.selectors)


class _Export(BaseModel):
    steps: list[_Step] = Field(max_length=MAX_EVENTS)

    @model_validator(mode="after")
    def _starts_on_the_web(self) -> Self:
        if self.start is None:
            raise ValueError("no navigate step opens an http or https address")
        return self

    @property
    def start(self) -> int | None:
        return next((n for n, step in enumerate(self.steps) if step.type == "navigate" and _is_web(step.url)), None)


def from_devtools(data: dict[str, Any], *, download: bool | None = None) -> Recording:
    """The export does not say whether its last click brought a file. With no `download`, the click's words decide."""
    export = _Export.model_validate(data)
    steps, start = export.steps, export.start or 0
    secrets = dict(_secrets(steps))
    known = [steps[index].value or "" for index in secrets]
    url = redacted_start(steps[start].url or "", known)
    events, notes = [Event(kind="start", url=url)], list[str]()
    tabs, addresses, tab = {steps[start].target: 0}, {0: url}, 0
    for index, step in enumerate(steps[start:], start):
        if reason := _reason_to_leave_out(step):
            notes.append(f"Step {index + 1} of the import ({step.type}) is left out: {reason}.")
            continue
        if index > start and (told := _told(step, known, secrets.get(index))):
            tab = tabs.setdefault(step.target, len(tabs))
            addresses.setdefault(tab, redacted(step.target, known) if _is_web(step.target) else addresses[0])
            frames = [f"iframe:nth-of-type({n + 1})" if n else "iframe" for n in step.frame]
            events.append(Event(tab=tab, url=addresses[tab], frames=frames, **told))
        for arrival in filter(_is_web, (step.url, *(asserted.url for asserted in step.asserted))):
            addresses[tab] = url if arrival == steps[start].url else redacted(arrival or "", known)
    last = next((step for step in reversed(steps) if step.type in ("click", "change", "navigate")), steps[start])
    if last.type == "click" and (
        download or (download is None and not last.asserted and _DOWNLOADS.search(last.words))
    ):
        events.append(Event(kind="download", tab=tab, url=addresses[tab]))
    return Recording(url=url, events=[*events, Event(kind="end", tab=tab, url=addresses[tab])], notes=notes)


def _is_web(url: str | None) -> bool:
    return (url or "").lower().startswith(("http://", "https://"))


def _reason_to_leave_out(step: _Step) -> str | None:
    if step.type == "navigate" and not _is_web(step.url):
        return "it opens no http or https address"
    if step.button != "primary":
        return "a flow clicks with the main button only"
    if step.type == "waitForElement" and not (step.visible and step.count and targets_of(step.selectors)):
        return "only a wait for an element to show is imported"
    return _LEFT_OUT.get(step.type)


def _told(step: _Step, known: list[str], secret: SecretKind | None) -> dict[str, Any] | None:
    targets = [one for one in targets_of(step.selectors) if redacted(one.describe(), known) == one.describe()]
    match step.type:
        case "navigate":
            return {"kind": "navigate", "value": redacted(step.url or "", known)}
        case "click" | "doubleClick":
            is_consent = bool(re.search(CONSENT, step.words, re.IGNORECASE) or _ANSWERS_BANNER.search(step.words))
            return {"kind": "click", "targets": targets, "double": step.type == "doubleClick", "consent": is_consent}
        case "change" if not secret and (tag_of(step.selectors) == "select" or "listbox" in step.words):
            return {"kind": "select", "targets": targets, "options": [step.value]}
        case "change":
            # A text selector has what was in the field.
            targets = [target for target in targets if target.text is None]
            return {"kind": "input", "targets": targets, "secret": secret, "value": None if secret else step.value}
        case "keyDown" if step.key in _KEYS:
            # Other keys are the letters of what a change step has, passwords too.
            return {"kind": "key", "key": step.key}
        case "hover" | "scroll" | "waitForElement":
            return {"kind": step.type.removesuffix("ForElement"), "targets": targets}
    return None


def _secrets(steps: list[_Step]) -> Iterator[tuple[int, SecretKind]]:
    changes = [index for index, step in enumerate(steps) if step.type == "change" and step.value]
    kinds = {index: kind_of_secret(steps[index].words, steps[index].value or "") for index in changes}
    # Selectors need not say that a field hides its text, so the field between a user's name and signing in counts too.
    for before, index in pairwise(changes):
        submit = next((step for step in steps[index + 1 :] if step.type in ("click", "change", "navigate")), None)
        signs_in = submit is not None and submit.type == "click" and _SIGNS_IN.search(submit.words)
        follows_user = _NAMES_USER.search(steps[before].words) and not _NAMES_USER.search(steps[index].words)
        is_login_page = any(_SIGNS_IN.search(step.url or "") for step in steps[:index]) or _SIGNS_IN.search(
            steps[index].words
        )
        if not kinds[before] and not kinds[index] and (signs_in or (follows_user and is_login_page)):
            kinds[index] = "password" if steps[before].selectors != steps[index].selectors else None
    # Typing can come in several steps, of which only the last is known for a card's number.
    by_field = {steps[index].words: kind for index, kind in kinds.items() if kind}
    by_value = {steps[index].value: kind for index, kind in kinds.items() if kind}
    for index in changes:
        if kind := by_field.get(steps[index].words) or by_value.get(steps[index].value):
            yield index, kind
