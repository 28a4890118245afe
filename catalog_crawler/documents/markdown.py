"""Elements, assembled as Markdown in which collected text stays text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

_MARKUP = re.compile(r"[\\|`*\[\]<>~#$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_OPENS_BLOCK = re.compile(r"^(\d{1,9}(?=[.)](?:\s|$))|(?=[-+=:]))")
_ITEM = re.compile(r"( *(?:-|\d{1,9}\.) )(.*)")


def assembled(elements: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """A rule parts the documents, and each says where it is from."""
    last: Mapping[str, Any] | None = None
    for element in elements:
        if last is None or element["url"] != last["url"] or element["element"] <= last["element"]:
            yield ("\n---\n\n" if last else "") + f"Source: {_inert(element['url'] or '')}\n"
        yield f"\n{_block(element)}\n"
        last = element


def _block(element: Mapping[str, Any]) -> str:
    kind, text = element["type"], element["text"]
    if kind == "title":
        return f"{'#' * min(max(element['level'] or 1, 1), 6)} {_inert(text)}"
    if kind == "table" and element["cells"]:
        header, *rows = element["cells"]
        return "\n".join([_row(header), f"|{' --- |' * len(header)}", *map(_row, rows)])
    if kind == "list":
        items = ((_ITEM.fullmatch(line), line) for line in text.splitlines())
        return "\n".join(item[1] + _line(item[2]) if item else f"- {_line(line)}" for item, line in items)
    return "  \n".join(_line(line) for line in text.splitlines() if line.strip())


def _row(cells: Sequence[str | None]) -> str:
    return f"| {' | '.join(_inert(cell or '') for cell in cells)} |"


def _line(text: str) -> str:
    return _OPENS_BLOCK.sub(r"\1\\", _inert(text))


def _inert(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split()))
