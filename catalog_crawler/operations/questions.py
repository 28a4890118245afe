"""A draft's open questions. They stand in its text, so deleting one closes it, and they travel with the files."""

import re
from collections.abc import Iterable, Mapping

from catalog_crawler.spec.approval import INCOMPLETE, QUESTION
from catalog_crawler.spec.wording import on_one_line

_STARTS = f"{QUESTION}|{INCOMPLETE}"
_COMMENT = re.compile(rf"^ *# ({_STARTS})(.*(?:\n *# (?!{_STARTS}).*)*)", re.MULTILINE)


def gaps_in(text: str) -> list[str]:
    """What an entry's comments say that it leaves out."""
    return [_one_line(words) for label, words in _COMMENT.findall(text) if label == INCOMPLETE]


def is_written(question: str, texts: Iterable[str]) -> bool:
    wanted = _one_line(question)
    return any(_one_line(words).startswith(wanted) for text in texts for _, words in _COMMENT.findall(text))


def still_open(asked: Iterable[Mapping[str, str]], texts: list[str]) -> list[dict[str, str]]:
    """One that never stood in the text cannot be closed there."""
    remaining = (one for one in asked if not one.get("is_comment") or is_written(one["text"], texts))
    return [{"key": one["key"], "text": one["text"]} for one in remaining]


def _one_line(words: str) -> str:
    joined = re.sub(r"\n *#", " ", words)
    return " ".join(on_one_line(joined).split())
