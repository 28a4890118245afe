"""The words of a PDF page, and the lines and phrases that they form."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from catalog_crawler.reading.documents.elements import Box

BULLET = "[•◦▪▫■□●○‣⁃∙·➢➤►✓\ufffd\x7f\ue000-\uf8ff]"
MARKER = re.compile(rf"{BULLET}|[-–*]|\(?(?:\d{{1,3}}|[a-z]|[ivx]{{2,4}})[.)]")
# A gap of so many times the type's size is no space between words.
_WIDE_GAP = 0.8


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    is_bold: bool = False

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def is_in(self, box: Box) -> bool:
        return box[0] <= self.x < box[2] and box[1] <= self.y < box[3]


class Phrase:
    """Words side by side: a line, or a part of one."""

    __slots__ = ("bottom", "is_bold", "left", "right", "size", "text", "top", "words")

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.text = words[0].text + "".join(_between(before, word) + word.text for before, word in pairwise(words))
        self.left, self.top, self.right, self.bottom = box_of(words)
        self.size = usual_size(words)
        self.is_bold = all(word.is_bold for word in words if any(map(str.isalnum, word.text)))

    def parts(self) -> "list[Phrase]":
        """Split at wide gaps, but for the one after a list's marker."""
        groups = [[self.words[0]]]
        for before, word in pairwise(self.words):
            gap = (word.left - before.right) / max(min(before.size, word.size), 1)
            is_marked = len(groups[-1]) == 1 and MARKER.fullmatch(before.text) and not word.text[0].isdigit()
            is_marked = is_marked or bool(re.fullmatch(BULLET, before.text))
            if gap < (3 if is_marked else _WIDE_GAP):
                groups[-1].append(word)
            else:
                groups.append([word])
        return [self] if len(groups) == 1 else list(map(Phrase, groups))


def _between(before: Word, word: Word) -> str:
    """Type that touches a word is raised or lowered. Without its mark, 10² would read 102."""
    size = max(before.size, word.size)
    if word.left - before.right > 0.1 * size or abs(word.y - before.y) < 0.15 * size:
        return " "
    return "^" if word.y < before.y and word.text[0].isdigit() else ""


def box_of(words: Sequence[Word]) -> Box:
    lefts, tops, rights, bottoms = zip(*((word.left, word.top, word.right, word.bottom) for word in words), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def usual_size(words: Iterable[Word]) -> float:
    letters = Counter[float]()
    for word in words:
        letters[word.size] += len(word.text)
    return max(letters, key=letters.__getitem__, default=0)


def lines_of(words: Iterable[Word]) -> list[Phrase]:
    """From the top. A word is on a line if over half of it, or of the line's tallest word, is level with the other."""
    lines: list[list[Word]] = []
    tallest = None
    for word in sorted(words, key=lambda word: word.y):
        shared = min(word.bottom, tallest.bottom) - max(word.top, tallest.top) if tallest else 0
        if tallest and shared > 0.55 * min(word.bottom - word.top, tallest.bottom - tallest.top):
            lines[-1].append(word)
            # A drop capital or a tall bracket would gather several lines.
            tallest = word if tallest.size < word.size < 1.6 * tallest.size or tallest.size > 2 * word.size else tallest
        else:
            lines.append([tallest := word])
    return [Phrase(sorted(line, key=lambda word: word.left)) for line in lines]


def text_of(words: Iterable[Word]) -> str:
    return " ".join(line.text for line in lines_of(words))
