"""The parts of a mail, as the server describes them, and the decoding of their names and bytes."""

import binascii
import mimetypes
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.headerregistry import HeaderRegistry
from email.utils import collapse_rfc2231_value, decode_params, unquote
from itertools import takewhile
from typing import Any

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.spec.errors import quoted

_SIGNATURE = re.compile(r"application/(?:x-)?(?:pkcs7-signature|pgp-signature|pgp-keys)|text/(?:x-)?vcard")
_LETTER = re.compile(r"text/(?:plain|(?:x-amp-|watch-)?html|enriched|calendar|rfc822-headers)|message/.*")
_NOT_BASE64 = bytes(byte for byte in range(256) if not re.fullmatch(rb"[A-Za-z0-9+/=]", bytes([byte])))


@dataclass(frozen=True)
class Part:
    # IMAP's number for it, such as 2.1.
    section: str
    media_type: str
    params: dict[str, str]
    encoding: str
    # Before decoding.
    size: int
    # None for the letter itself, and for what decorates or signs it.
    file_name: str | None
    # Parts that say the same in different forms share this.
    alternative: str


def parts_of(structure: Any, section: str = "", within: str = "", alternative: str | None = None) -> Iterator[Part]:
    """The leaves of a BODYSTRUCTURE, with those of any mail that is attached to it."""
    if children := _children(structure):
        subtype = text_of(structure[1 if isinstance(structure[0], list) else len(children)]).lower()
        alternative = alternative or (f"{section}*" if subtype == "alternative" else None)
        for number, child in enumerate(children, 1):
            yield from parts_of(child, f"{section}.{number}".lstrip("."), subtype, alternative)
        return
    section, media_type = section or "1", f"{text_of(structure[0])}/{text_of(structure[1])}".lower()
    if media_type in ("message/rfc822", "message/global") and len(structure) > 8 and isinstance(structure[7], tuple):
        yield from parts_of(structure[8], section if _children(structure[8]) else f"{section}.1")
        return
    place = 9 if media_type.startswith("text/") else 8
    stated = structure[place] if len(structure) > place and isinstance(structure[place], tuple) else (None, None)
    disposition, params = text_of(stated[0]).lower(), _params(structure[2])
    name = _params(stated[1]).get("filename") or params.get("name")
    is_shown = within == "related" or disposition == "inline" or (structure[3] and disposition != "attachment")
    if _SIGNATURE.fullmatch(media_type) or (media_type.startswith("image/") and is_shown):
        name = None
    elif not name and (disposition == "attachment" or not _LETTER.fullmatch(media_type)):
        name = f"attachment-{section}{mimetypes.guess_extension(media_type) or ''}"
    encoding = text_of(structure[5]).strip().lower() or "7bit"
    yield Part(section, media_type, params, encoding, int(structure[6]), name or None, alternative or section)


def text_of(value: object) -> str:
    """Headers should be ASCII. Those that are not are mostly UTF-8, and otherwise Latin-1."""
    if not isinstance(value, bytes):
        return "" if value is None else str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def words_of(header: str) -> str:
    """On one line, with RFC 2047's encoded words decoded."""
    text = re.sub(r"\r?\n", "", header)
    # One mail with a garbled header must not keep the folder from being read.
    with suppress(ValueError):
        text = str(HeaderRegistry()("subject", text))
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]+", " ", text).strip()


def decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    if encoding == "base64":
        return _from_base64(chunks)
    if encoding == "quoted-printable":
        return _from_quoted_printable(chunks)
    if encoding in ("7bit", "8bit", "binary"):
        return iter(chunks)
    raise TransferRefused(f"the mail uses the transfer encoding {quoted(encoding)}. Ask the sender for base64")


def _children(structure: Any) -> list[Any]:
    """IMAPClient gathers them into a list, though not inside an attached mail."""
    first = structure[0]
    return first if isinstance(first, list) else list(takewhile(lambda part: isinstance(part, tuple), structure))


def _params(flat: Any) -> dict[str, str]:
    texts = [text_of(value) for value in flat or ()]
    pairs = [(name.lower(), value) for name, value in zip(texts[::2], texts[1::2], strict=False)]
    # Python cannot sort a name's numbered pieces together with its whole form.
    pieced = {name.partition("*")[0] + "*" for name, _ in pairs if re.search(r"\*\d", name)}
    pairs, params = [pair for pair in pairs if pair[0] not in pieced], {}
    # RFC 2231's forms come last, and so win over a plain name that stands in for them.
    for name, value in decode_params([("", ""), *pairs])[1:]:
        plain = (value[0] or "utf-8", value[1], unquote(value[2])) if isinstance(value, tuple) else value
        try:
            params[name] = words_of(collapse_rfc2231_value(plain))
        except ValueError:
            params[name] = words_of(plain[2])
    return params


def _from_base64(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    try:
        for chunk in chunks:
            data = rest + chunk.translate(None, _NOT_BASE64)
            # Some senders encode line by line, and a decoder stops at the first padding.
            *padded, last = re.split(rb"=+", data)
            whole = len(last) - len(last) % 4
            rest = last[whole:]
            yield b"".join(binascii.a2b_base64(piece + b"==") for piece in (*padded, last[:whole]))
        binascii.a2b_base64(rest)
    except binascii.Error:
        raise TransferRefused("its base64 is damaged or cut short. Remove the mail, and ask for it again") from None


def _from_quoted_printable(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        lines, newline, rest = (rest + chunk).rpartition(b"\n")
        # Relays may pad lines, which would hide the = of a soft line break.
        yield binascii.a2b_qp(re.sub(rb"=[ \t]+(?=\r?\n)", b"=", lines + newline))
    yield binascii.a2b_qp(rest)
