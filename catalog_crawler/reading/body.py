"""A file's bytes, on disk, and their text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom

from catalog_crawler.spec.errors import Held

# Containers that are parsed as a whole take several times this in memory.
MAX_DOCUMENT_BYTES = 256 * 2**20
_BINARY_KINDS = {b"PK\3\4": "spreadsheet", b"\xd0\xcf\x11\xe0": "spreadsheet", b"%PDF-": "pdf", b"PAR1\x15": "parquet"}


@dataclass
class Body:
    path: Path
    name: str
    url: str
    content_type: str = ""
    member: str | None = None
    # The bytes of a body that has not reached `path` yet.
    content: bytes | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.member} in {self.url}" if self.member else self.url

    @cached_property
    def head(self) -> bytes:
        with self._open() as file:
            return file.read(4096)

    def refuse_if_too_large(self, advice: str = "Ask for it in pages or periods.") -> None:
        if self.content is None and self.path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise Held(f"{self} is over {MAX_DOCUMENT_BYTES >> 20} MiB, the limit for a file read whole. {advice}")

    def text(self, encoding: str | None, *, markup: bool = False) -> str:
        self.refuse_if_too_large()
        with self.open_text(encoding, markup=markup) as stream:
            return stream.read()

    @contextmanager
    def open_text(self, encoding: str | None, *, markup: bool = False) -> Iterator[TextIO]:
        for signature, kind in _BINARY_KINDS.items():
            if self.head.startswith(signature):
                raise Held(f"{self} is not text, but a {kind} file. Set container: {kind}.")
        marked, mark = read_bom(self.head)
        declared = marked or encoding or http_content_type_encoding(self.content_type)
        declared = declared or (markup and html_body_declared_encoding(self.head)) or "utf-8"
        try:
            with self._open() as file:
                file.seek(len(mark or b""))
                with TextIOWrapper(file, declared, newline="") as stream:
                    yield stream
        except UnicodeError:
            advice = "Set encoding in the container, such as encoding: cp1252."
            raise Held(f"{self} is not {declared} text. {advice}") from None

    def _open(self) -> BinaryIO:
        return self.path.open("rb") if self.content is None else BytesIO(self.content)
