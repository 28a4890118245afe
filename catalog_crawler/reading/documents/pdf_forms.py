"""What was filled in or typed onto a page. A viewer shows it, but it is not in the page's content."""

from collections.abc import Iterator
from typing import Any

from pdfminer.pdftypes import resolve1
from pdfminer.utils import decode_text

from catalog_crawler.reading.documents.words import Word

_UNSEEN = 2 | 32
_PASSWORD, _PUSH_BUTTON = 1 << 13, 1 << 16
_DEEPEST_FIELD = 16
_TICKED, _UNTICKED = "[x]", "[ ]"


def filled_in(page: Any, size: float) -> Iterator[Word]:
    """Each value as one word, where its field is."""
    listed = resolve1(page.page_obj.annots)
    for note in map(resolve1, listed if isinstance(listed, list) else ()):
        if isinstance(note, dict) and "Rect" in note and (text := " ".join(_shown(note).replace("\0", "").split())):
            left, top, right, bottom = _box(page, [float(resolve1(edge)) for edge in resolve1(note["Rect"])])
            top = (top + bottom - size) / 2 if bottom - top < 3 * size else top
            yield Word(text, left, top, min(right, left + len(text) * size / 2), top + size, size)


def _shown(note: dict[str, Any]) -> str:
    kind, flags = _text(note.get("Subtype")), _inherited(note, "Ff") or 0
    if kind not in ("Widget", "FreeText") or (resolve1(note.get("F")) or 0) & _UNSEEN:
        return ""
    if kind == "FreeText":
        return _text(note.get("Contents"))
    if flags & (_PASSWORD | _PUSH_BUTTON):
        return ""
    value = _inherited(note, "V")
    if _text(_inherited(note, "FT")) == "Btn":
        return _UNTICKED if _text(note.get("AS", value)) in ("", "Off") else _TICKED
    # A list's choice may be stored as a code, beside the label that is shown.
    options = map(resolve1, _inherited(note, "Opt") or ())
    labels = {_text(pair[0]): _text(pair[-1]) for pair in options if isinstance(pair, list) and pair}
    return ", ".join(labels.get(text, text) for text in map(_text, value if isinstance(value, list) else [value]))


def _inherited(field: Any, key: str) -> Any:
    for _ in range(_DEEPEST_FIELD):
        if not isinstance(field, dict):
            break
        if key in field:
            return resolve1(field[key])
        field = resolve1(field.get("Parent"))
    return None


def _text(value: Any) -> str:
    value = resolve1(value)
    value = value.get_data() if hasattr(value, "get_data") else getattr(value, "name", value)
    if isinstance(value, bytes):
        return value[3:].decode(errors="replace") if value.startswith(b"\xef\xbb\xbf") else decode_text(value)
    return value if isinstance(value, str) else ""


def _box(page: Any, rect: list[float]) -> tuple[float, float, float, float]:
    """From the file's coordinates to those of the page as it is shown."""
    x0, y0, x1, y1 = page.page_obj.mediabox
    corners = [
        {90: (y - y0, x - x0), 180: (x1 - x, y - y0), 270: (y1 - y, x1 - x)}.get(page.rotation, (x - x0, y1 - y))
        for x, y in (rect[:2], rect[2:4])
    ]
    (left, right), (top, bottom) = (sorted(corner[axis] + page.mediabox[axis] for corner in corners) for axis in (0, 1))
    return left, top, right, bottom
