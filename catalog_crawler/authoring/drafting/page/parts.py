"""A pattern that takes an example out of a longer text, and its like out of the other rows' texts."""

import re
from collections.abc import Iterator, Sequence

_NUMBER = r"[-+−]?\d(?:[\d.,]*\d)?"


def find_part(text: str, example: str) -> re.Match[str] | None:
    """The example as whole words or a whole figure: 4 is no part of 14, 4.5 or -4."""
    words = r"\s*".join(map(re.escape, example.split()))
    before = r"(?<!\d)(?<!\d[.,])(?<!^[-−])(?<!\s[-−])" if example[0].isdigit() else r"(?<![^\W\d_])"
    after = r"(?![.,]?\d)" if example[-1].isdigit() else r"(?![^\W\d_])"
    return re.search(before + words + after, text, re.IGNORECASE)


def pattern_for(part: re.Match[str], others: Sequence[str | None]) -> str | None:
    texts = [text for text in others if text]
    fitting = [pattern for pattern in _patterns(part) if taken(pattern, part.string) == part[0]]
    return max(fitting, key=lambda pattern: sum(bool(taken(pattern, text)) for text in texts), default=None)


def taken(pattern: str, text: str) -> str | None:
    return match[1] if (match := re.search(pattern, text)) else None


def _patterns(part: re.Match[str]) -> Iterator[str]:
    before, after = part.string[: part.start()][-200:], part.string[part.end() :]
    # The word or sign on either side. A figure there is another value, and no landmark.
    lead = re.search(r"(?:[^\W\d]+\W*|[^\w\s]+\s*)$", before)
    trail = re.match(r"\s*(?:[^\w\s]|[^\W\d]+)", after)
    sign = re.search(r"\s?[^\w\s]+\s*$", before)
    starts = [_literal(found[0]) for found in (lead, sign) if found] if before else ["^"]
    ends = ([_literal(trail[0])] if trail else []) if after else ["$"]
    shapes = [_NUMBER] if re.fullmatch(_NUMBER, part[0]) else [_shape(part[0])] if re.search(r"\d", part[0]) else []
    for shape in shapes:
        # The word after a figure is its unit: without it, 2 hours would pass for 2 minutes.
        yield from (f"{start}({shape}){end}" for start in starts for end in ends)
    for start in starts:
        yield from (f"{start}(.+?){end}" for end in ends)
    for shape in shapes:
        yield from (f"({shape}){end}" for end in ends)
        yield from (f"{start}({shape})" for start in (*starts, ""))
    words = r"\S+" + r" \S+" * part[0].count(" ")
    yield from (*(f"{start}({words})" for start in starts), *(f"({words}){end}" for end in ends))


def _shape(text: str) -> str:
    runs = re.findall(r"\d+|[^\W\d_]+|.", text)
    return "".join(r"\d+" if run.isdigit() else r"[^\W\d]+" if run.isalpha() else _literal(run) for run in runs)


def _literal(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
