"""A response body as it arrives: decompressed, counted, hashed, and on disk once it is large."""

import hashlib
import re
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import BinaryIO

from scrapy.exceptions import ResponseDataLossError

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.spec.errors import quoted

IN_MEMORY_BYTES = 2**20
ALWAYS_UNPACKED_BYTES = 2**27
MOST_GROWTH = 200
ACCEPT_ENCODING = "gzip, deflate"
# Takes a gzip or a zlib header, whichever is there.
_EITHER_HEADER = 32 + zlib.MAX_WBITS
# Hashing takes as long as writing, and lets go of the interpreter. One thread keeps the pieces in order.
_HASHER = ThreadPoolExecutor(1, "hasher")
_MOST_UNHASHED = 8


class Spool:
    def __init__(self, content_encoding: str, limit: int, overflow: Path | None) -> None:
        encoding = ",".join(name for name in re.findall(r"[^\s,]+", content_encoding.lower()) if name != "identity")
        if encoding in ("br", "zstd", "compress") or "," in encoding:
            raise TransferRefused(f"the server used Content-Encoding {quoted(encoding)}, which was not asked for")
        self.is_compressed = encoding in ("gzip", "x-gzip", "deflate")
        self._is_deflate, self._inflater = encoding == "deflate", zlib.decompressobj(_EITHER_HEADER)
        self._limit, self._overflow = limit, overflow
        self._file: BinaryIO | None = None
        self._chunks: list[bytes] = []
        self._digest = hashlib.sha256()
        self._hashing: deque[Future[None]] = deque()
        self.received = self.size = 0

    @property
    def body(self) -> bytes:
        return b"".join(self._chunks)

    @property
    def size_and_hash(self) -> tuple[int, str] | None:
        """Of a body that went to disk."""
        wait(self._hashing)
        return (self.size, self._digest.hexdigest()) if self.is_on_disk else None

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def write(self, chunk: bytes) -> None:
        if self._is_deflate and not self.received and chunk[0] & 0x0F != 8:
            # Some servers send deflate without its zlib header.
            self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        self.received += len(chunk)
        for piece in self._inflate(chunk) if self.is_compressed else (chunk,):
            self.size += len(piece)
            self.refuse_over_limit(self.size)
            self._chunks.append(piece)
            if self._overflow and self.size > IN_MEMORY_BYTES:
                self._file = self._file or self._overflow.open("wb")
                for part in self._chunks:
                    self._hashing.append(_HASHER.submit(self._digest.update, part))
                    self._file.write(part)
                    if len(self._hashing) > _MOST_UNHASHED:
                        self._hashing.popleft().result()
                self._chunks.clear()

    def refuse_over_limit(self, size: int) -> None:
        if self._limit and size > self._limit:
            raise TransferRefused(f"the body is over {self._limit:,} bytes. If that is right, raise DOWNLOAD_MAXSIZE")
        if self.is_compressed and size > max(ALWAYS_UNPACKED_BYTES, MOST_GROWTH * self.received):
            raise TransferRefused(f"the body unpacks to over {MOST_GROWTH} times its size, which is the limit")

    def finish(self) -> None:
        if self.is_compressed and self.received and not self._inflater.eof:
            raise ResponseDataLossError("the compressed body was cut short")
        if self._file:
            self._file.close()

    def discard(self) -> None:
        if self._file and self._overflow:
            self._overflow.unlink(missing_ok=True)
            self._file.close()

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        # A full piece may have left output in the inflater, though all its input is taken.
        is_drained = True
        while data or not is_drained:
            if self._inflater.eof:
                if not data.startswith(b"\x1f"):
                    return
                self._inflater = zlib.decompressobj(_EITHER_HEADER)
            try:
                piece = self._inflater.decompress(data, IN_MEMORY_BYTES)
            except zlib.error as error:
                raise ResponseDataLossError(f"the compressed body is damaged ({error})") from None
            yield piece
            is_drained = self._inflater.eof or len(piece) < IN_MEMORY_BYTES
            data = self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
