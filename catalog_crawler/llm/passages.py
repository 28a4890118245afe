"""Finds a model's words in the text that it was given."""

import re
import unicodedata
from collections.abc import Iterator

# One number, with its sign and marks: "5" is no more a part of "-5" or "1.5" than of "15".
_NUMBER = re.compile(r"(?:(?<!\w)[-\u2212][$£€¥]?)?(?:(?<![\w.])\.)?\d+(?:[.,'\u2019]\d+|[\u00a0\u2009\u202f]\d{3})*")
_SCRIPTS_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


class Passages:
    def __init__(self, text: str) -> None:
        self._text = text
        pieces = [_fold(char) for char in text]
        self._folded = "".join(pieces)
        self._origins = [index for index, piece in enumerate(pieces) for _ in piece]
        self._within_numbers = {
            index for number in _NUMBER.finditer(text) for index in range(number.start() + 1, number.end())
        }

    def find(self, words: str) -> str | None:
        """The text's own spelling of these whole words, whatever their case and spacing."""
        found = list(self._spellings(_fold(words)))
        return words if words in found else next(iter(found), None)

    def _spellings(self, wanted: str) -> Iterator[str]:
        at = -1
        while wanted and (at := self._folded.find(wanted, at + 1)) >= 0:
            start, end = self._origins[at], self._origins[at + len(wanted) - 1] + 1
            if self._is_boundary(start) and self._is_boundary(end) and _fold(self._text[start:end]) == wanted:
                yield self._text[start:end]

    def _is_boundary(self, index: int) -> bool:
        if index in (0, len(self._text)):
            return True
        before, after = self._text[index - 1], self._text[index]
        return not (index in self._within_numbers or _is_mark(after) or (_in_word(before) and _in_word(after)))


def _fold(text: str) -> str:
    return "".join(unicodedata.normalize("NFD", char.casefold()) for char in text if not char.isspace())


def _is_mark(char: str) -> bool:
    return unicodedata.category(char).startswith("M")


def _in_word(char: str) -> bool:
    return (char.isalnum() or _is_mark(char)) and not unicodedata.name(char, "").startswith(_SCRIPTS_WITHOUT_SPACES)
