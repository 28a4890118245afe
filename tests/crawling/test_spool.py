import gzip
import tracemalloc
import zlib

import pytest

from catalog_crawler.crawling import spool as spooling
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.spool import IN_MEMORY_BYTES, Spool
from catalog_crawler.storage.raw import sha256_of

BODY = b"n\n" + b"1\n" * 500


def bare_deflate(body):
    return zlib.compress(body, wbits=-zlib.MAX_WBITS)


@pytest.mark.parametrize("step", [1, 7, 10_000])
@pytest.mark.parametrize(
    ("encoding", "sent"),
    [
        ("GZip", gzip.compress(BODY)),
        ("identity, gzip", gzip.compress(BODY)),
        ("gzip", gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]) + b"\0\0"),
        ("deflate", zlib.compress(BODY)),
        ("deflate", bare_deflate(BODY)),
        ("UTF-8", BODY),
    ],
    ids=range(6),
)
def test_body_is_the_same_however_it_is_packed_and_split(encoding, sent, step):
    spool = Spool(encoding, 0, None)
    for start in range(0, len(sent), step):
        spool.write(sent[start : start + step])
    spool.finish()
    assert spool.body == BODY


@pytest.mark.parametrize("extra", [0, 1, 20, 100])
def test_output_that_is_left_in_the_inflater_is_not_lost(extra):
    body, spool = b"a" * (IN_MEMORY_BYTES + extra), Spool("deflate", 0, None)
    spool.write(bare_deflate(body))
    spool.finish()
    assert spool.size == len(body)


def test_memory_does_not_grow_with_the_body(tmp_path):
    spool = Spool("", 0, tmp_path / "body")
    tracemalloc.start()
    for n in range(200):
        spool.write(bytes([n]) * 2**16)
    spool.finish()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * IN_MEMORY_BYTES and (tmp_path / "body").stat().st_size == 200 * 2**16
    assert spool.size_and_hash == (200 * 2**16, sha256_of(tmp_path / "body"))


def test_bomb_is_refused_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(spooling, "ALWAYS_UNPACKED_BYTES", 2 * IN_MEMORY_BYTES)
    spool = Spool("gzip", 0, tmp_path / "body")
    with pytest.raises(TransferRefused, match="200 times"):
        spool.write(gzip.compress(bytes(16 * IN_MEMORY_BYTES)))
    spool.discard()
    assert spool.size < 5 * IN_MEMORY_BYTES and not list(tmp_path.iterdir())
