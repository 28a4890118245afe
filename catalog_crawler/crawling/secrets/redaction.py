"""Keeps secrets out of what is written.

Where a response echoes a secret, a mark takes its place before anything else sees it. The mark is the same in every
run, so a fixture replays without the secret; and a link that holds one gets the secret back on the wire.
"""

import logging
import mmap
import re
import threading
import traceback
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

MARK = "REDACTED"
# Of a cookie or token that keeps changing, this many values stay hidden.
_KEPT_PER_MARK = 16
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", " ": r"\+"}
_PACKED = re.compile(rb"\x1f\x8b|PK\x03\x04|BZh\d|\xfd7z|%PDF|PAR1|.*?\0", re.DOTALL)
_ACTIVE: WeakSet["Redactor"] = WeakSet()
# Any thread may log while a run adds its first secret.
_ACTIVE_LOCK = threading.RLock()


@dataclass(frozen=True)
class _Hidden:
    value: str
    mark: bytes
    # A part that is the same in every encoding, and much quicker to search for than the pattern.
    anchor: bytes
    in_messages: re.Pattern[bytes]
    in_bodies: re.Pattern[bytes] | None


class Redactor:
    def __init__(self) -> None:
        self._hidden: list[_Hidden] = []
        self._echoed: dict[str, str] = {}

    def hide(self, label: str, value: str, *, param: str | None = None, in_bodies: bool = True) -> None:
        """`param` is the query parameter that carries it, after which even a common word is known for the secret."""
        mark = f"{MARK}-{re.sub(r'[^A-Za-z0-9]+', '-', label)}"
        self._add(mark, value, param, in_bodies)
        for encode in (b64encode, urlsafe_b64encode) if len(value) >= 8 else ():
            self._add(f"{mark}-base64", encode(value.encode()).decode().rstrip("="), None, in_bodies)
        with _ACTIVE_LOCK:
            _ACTIVE.add(self)
        _watch_logs()

    def scrub(self, text: str) -> str:
        content = text.encode(errors="surrogatepass")
        for hidden in self._hidden:
            content = hidden.in_messages.sub(hidden.mark, content) if hidden.anchor in content else content
        return content.decode(errors="surrogatepass")

    def mark_header(self, value: bytes) -> bytes:
        for hidden in self._hidden:
            value = self._marked(hidden, value)
        return value

    def mark_body(self, body: bytes) -> bytes:
        """A packed or binary body is left alone, since a change of length would break it."""
        return body if _PACKED.match(body[:1024]) else self.mark_header(body)

    def mark_file(self, path: Path) -> bool:
        """As `mark_body`, for a body that is too large for memory. Returns whether it changed."""
        draft, has_changed = path.with_name(f".{path.name}.part"), False
        for hidden in self._hidden:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as body:
                if _PACKED.match(body[:1024]) or not hidden.in_bodies or body.find(hidden.anchor) < 0:
                    continue
                if not hidden.in_bodies.search(body):
                    continue
                with draft.open("wb") as marked, memoryview(body) as view:
                    done = 0
                    for start, end in map(re.Match.span, hidden.in_bodies.finditer(body)):
                        marked.writelines((view[done:start], hidden.mark))
                        done = end
                    marked.write(view[done:])
            draft.replace(path)
            self._echoed[hidden.mark.decode()], has_changed = hidden.value, True
        return has_changed

    def restore(self, text: str, encode: Callable[[str], str]) -> str:
        """Only what the server itself has echoed, so that a page cannot ask for another secret by its mark."""
        for mark in sorted(self._echoed, key=len, reverse=True):
            text = text.replace(mark, encode(self._echoed[mark]))
        return text

    def _marked(self, hidden: _Hidden, content: bytes) -> bytes:
        pattern = hidden.in_bodies
        if pattern is None or hidden.anchor not in content or not pattern.search(content):
            return content
        self._echoed[hidden.mark.decode()] = hidden.value
        return pattern.sub(hidden.mark, content)

    def _add(self, mark: str, value: str, param: str | None, in_bodies: bool) -> None:
        if not value or (not param and any(hidden.value == value for hidden in self._hidden)):
            return
        spellings = "".join(map(_spellings, value))
        # A short or plain secret may also be a value in the data, which must not be changed.
        is_distinct = len(value) >= 16 or (len(value) >= 8 and not value.isalpha() and re.search("[A-Za-z]", value))
        whole = rf"{spellings}(?![\w%.-])"
        in_messages = spellings if is_distinct or len(value) >= 10 else f"(?<==){whole}"
        key = "" if len(value) >= 10 else param and rf"\b{re.escape(param)}"
        in_data = spellings if is_distinct else None if key is None else f"(?<={key}=){whole}"
        anchor = max(re.split("[^A-Za-z0-9]", value), key=len).encode()
        pattern = re.compile(in_data.encode()) if in_data and in_bodies else None
        new = _Hidden(value, mark.encode(), anchor, re.compile(in_messages.encode()), pattern)
        dropped = [hidden for hidden in self._hidden if hidden.mark == new.mark][:-_KEPT_PER_MARK]
        kept = [hidden for hidden in self._hidden if hidden not in dropped]
        # The longest first, since one may hold another.
        self._hidden = sorted([*kept, new], key=lambda hidden: -len(hidden.value))


def _spellings(char: str) -> str:
    """A pattern for the character as itself, and as a URL, JSON or HTML would write it."""
    if char.isascii() and char.isalnum():
        return char
    percent, code = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode()), ord(char)
    escapes = [percent, rf"\\u{code:04x}", f"&#0*{code};", f"&#x0*{code:x};", *filter(None, [_ENTITIES.get(char)])]
    return rf"(?:(?i:{'|'.join(escapes)})|\\?{re.escape(char)})"


def scrub_all(text: str) -> str:
    """Of the secrets of every run in this process."""
    with _ACTIVE_LOCK:
        redactors = list(_ACTIVE)
    for redactor in redactors:
        text = redactor.scrub(text)
    return text


@cache
def _watch_logs() -> None:
    """At the making of a record, since a filter would see only one logger's or one handler's."""
    make_plain = logging.getLogRecordFactory()

    def make(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make_plain(*arguments, **options)
        if not _ACTIVE:
            return record
        try:
            message = record.getMessage()
        except (TypeError, ValueError, KeyError):
            message = f"{record.msg} {record.args}"
        if (clean := scrub_all(message)) != message:
            record.msg, record.args = clean, ()
        if isinstance(record.exc_info, tuple) and record.exc_info[1]:
            trace = "".join(traceback.format_exception(record.exc_info[1])).rstrip()
            if (clean := scrub_all(trace)) != trace:
                record.exc_info, record.exc_text = None, clean
        return record

    logging.setLogRecordFactory(make)
