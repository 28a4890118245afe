"""The actions that carried out an instruction, and how long they can be trusted to mean the same.

A click on "24" that meant yesterday still works tomorrow, and fetches the wrong day. So each choice that the agent
made is one of three kinds. One that the instruction or a proven placeholder spells out lasts. Any other holds while the
page offers the same alternatives; and if it may depend on the date, on that date only.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from catalog_crawler.browser.agent.desk import Deed, Move
from catalog_crawler.browser.agent.instruction import Instruction
from catalog_crawler.browser.agent.naming import digest
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.flow.actions import Input, Select
from catalog_crawler.spec.flow.templates import SLOT, fill, literal
from catalog_crawler.storage.memos import Memos
from catalog_crawler.storage.stored import read_stored, write_stored

MOST_LESSONS = 1000
# From so many alike, one is a pick, as of a weekday in any language. Fewer are controls, such as Cancel and OK.
_A_PICK_FROM = 3
_WORDS = ("name", "label", "text", "value", "option")
# As in "Friday if today is Monday", which spells out a choice that is right on one day.
_HAS_CASES = re.compile(r"\b(if|when|unless|else|otherwise|or)\b")
_TIME_OF_DAY = re.compile(r"\d[:h]\d\d|\d\s?[ap]m\b|\b(hours?|minutes?|now|current)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Replay:
    action: Deed
    # Digests of the elements like its target, and of the list's options, where those must not have changed.
    peers: str | None
    options: str | None


class Lessons:
    """One source's. It is a cache: what is missing, damaged or from a newer release is learnt again."""

    def __init__(self, folder: Path, memos: Memos | None = None, *, read_only: bool = False) -> None:
        """With `memos`, they are kept there for every machine, and not in the folder."""
        self._folder, self._memos, self._read_only = folder, memos, read_only
        self._shelf = "/".join(folder.parts[-2:])

    def recall(self, instruction: Instruction, today: date) -> list[Replay]:
        def filled(text: str) -> str:
            return fill(text, lambda slot: instruction.proven[slot[0]])

        with suppress(OSError, CatalogCrawlerError, ValueError, KeyError, TypeError):
            path = self._path(instruction)
            lesson = self._memos.read(f"{self._shelf}/{path.name}") if self._memos else read_stored(path)
            if lesson["only_on"] in (None, today.isoformat()):
                deeds = TypeAdapter[Deed](Deed)
                return [
                    Replay(deeds.validate_python(_reworded(step["action"], filled)), step["peers"], step["options"])
                    for step in lesson["steps"]
                ]
        return []

    def learn(self, instruction: Instruction, moves: Sequence[Move], today: date) -> None:
        teacher = _Teacher(instruction)
        steps = [teacher.step(move) for move in moves]
        if self._read_only or not steps or teacher.follows_the_clock:
            return
        only_on = today.isoformat() if teacher.is_dated and not instruction.proves_period else None
        lesson = {"instruction": instruction.text, "only_on": only_on, "steps": steps}
        with suppress(OSError, CatalogCrawlerError):
            if self._memos:
                self._memos.write(f"{self._shelf}/{self._path(instruction).name}", lesson)
                self._memos.keep_newest(self._shelf, MOST_LESSONS)
                return
            write_stored(self._path(instruction), lesson)
            for path in sorted(self._folder.glob("*.json"), key=lambda path: path.stat().st_mtime)[:-MOST_LESSONS]:
                path.unlink()

    def forget(self, instruction: Instruction) -> None:
        if not self._read_only:
            with suppress(OSError, CatalogCrawlerError):
                if self._memos:
                    self._memos.forget(f"{self._shelf}/{self._path(instruction).name}")
                self._path(instruction).unlink()

    def _path(self, instruction: Instruction) -> Path:
        proof = instruction.written_proof.model_dump(mode="json", exclude_defaults=True)
        return self._folder / f"{digest([instruction.text, instruction.unproven, proof])}.json"


class _Teacher:
    def __init__(self, instruction: Instruction) -> None:
        self._instruction = instruction
        self._slots = {value: slot for slot, value in reversed(instruction.proven.items())}
        self.is_dated = self.follows_the_clock = False

    def step(self, move: Move) -> dict[str, Any]:
        action, element = move.action, move.element
        written = _reworded(action.model_dump(exclude_defaults=True), lambda text: self._slots.get(text, literal(text)))
        step: dict[str, Any] = {"action": written, "peers": None, "options": None}
        if element is None:
            return step
        target = element.target
        given = action.value if isinstance(action, Input) else action.option if isinstance(action, Select) else None
        name = target.name or target.label or target.text or target.css or ""
        # A field is chosen for its purpose. It is what goes into it that is a pick.
        is_field = given is not None and not _has_digit(name)
        if not is_field and (element.is_positional or not self._is_spelt_out(name)):
            step["peers"] = digest(element.peers)
            self._note(name, len(element.peers))
        if target.within and not self._is_spelt_out(around := target.within.name or target.within.css or ""):
            # Where each section has the same control, the pick is the section.
            step["peers"] = None if name in self._slots else digest(element.peers)
            self._note(around, len(element.peers))
        if isinstance(given, str) and given and not self._is_spelt_out(given):
            step["options"] = digest(element.options) if element.options else None
            self._note(given, len(element.options) if element.options else _A_PICK_FROM)
        return step

    def _is_spelt_out(self, choice: str) -> bool:
        """A number must be in quotes: on the fourth of a month, "2 days ago" is the day 2 by chance."""
        text = SLOT.sub(" ", self._instruction.text).casefold()
        if choice in self._slots or choice in self._instruction.values.values():
            return True
        if _HAS_CASES.search(text):
            return False
        if _has_digit(choice):
            return any(f"{opens}{choice.casefold()}{closes}" in text for opens, closes in ('""', "''", "“”"))
        return bool(re.search(rf"(?<!\w){re.escape(choice.casefold())}(?!\w)", text))

    def _note(self, choice: str, alternatives: int) -> None:
        if _has_digit(choice) or alternatives >= _A_PICK_FROM:
            self.is_dated = True
            self.follows_the_clock |= bool(_TIME_OF_DAY.search(f"{choice} {SLOT.sub('', self._instruction.text)}"))


def _has_digit(text: str) -> bool:
    return any(char.isnumeric() for char in text)


def _reworded(action: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    return {
        key: _reworded(value, change) if isinstance(value, dict) else change(value) if key in _WORDS else value
        for key, value in action.items()
    }
