"""Whether a nearly empty row at the end of a table is a note, or a row that has few values."""

import re
from enum import Enum, auto

from catalog_crawler.reading.containers.header import is_figure

WORD = re.compile(r"[^\W\d_]{2,}")
# "#1 Dock" and a spreadsheet's "#N/A" are values.
_FOOTNOTE = re.compile(
    r"[*©†]|#(?!\d|[A-Z_/0]+[!?]?$)|[(\[]\w[)\]]\s|(?:\w+ )?(?:sources?|notes?|updated|generated)\s*:", re.IGNORECASE
)
# Such as "Fonte: o porto", but also "Pier 4: north".
_LABELLED = re.compile(r"[^\W\d_][^:=]{1,40}[:=](?!//)(?:\D|$)")
_SENTENCE_WORDS = 6


class Verdict(Enum):
    ROW = auto()
    # Neither published nor dropped, but rejected.
    DOUBTFUL = auto()
    NOTE = auto()


def judge(text: str, column: list[str], *, is_lone: bool, is_short: bool, stands_apart: bool) -> Verdict:
    """`text` is the row's first value, and `column` the values above it."""
    if _is_unlike(_FOOTNOTE, text, column):
        return Verdict.NOTE
    among_figures = bool(column) and all(map(is_figure, column)) and not is_figure(text)
    if _is_unlike(_LABELLED, text, column):
        return Verdict.NOTE if is_short or stands_apart or among_figures else Verdict.DOUBTFUL
    words = len(WORD.findall(text))
    if not is_lone or not words:
        return Verdict.ROW
    more_words = words - max((len(WORD.findall(cell)) for cell in column), default=0)
    is_wordy = words > 2 and more_words > 0
    if stands_apart or is_short:
        is_note = is_wordy or among_figures or (stands_apart and (is_short or not column))
        return Verdict.NOTE if is_note else Verdict.ROW
    if (among_figures and words > 2) or (words >= _SENTENCE_WORDS and more_words > 3):
        return Verdict.NOTE if column else Verdict.DOUBTFUL
    return Verdict.DOUBTFUL if (among_figures and words > 1) or (column and more_words > 3) else Verdict.ROW


def _is_unlike(pattern: re.Pattern[str], text: str, column: list[str]) -> bool:
    return pattern.match(text) is not None and not any(map(pattern.match, column))
