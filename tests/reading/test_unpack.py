import bz2
import gzip
import io
import lzma
import tarfile

import pytest

from catalog_crawler.reading import unpack
from tests.reading.support import found, held, rows, zipped
from tests.support import field

CSV = b"port,ships\nFaro,1\n"


def tarred(members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CSV),
        gzip.compress(CSV[:12]) + gzip.compress(CSV[12:]),
        bz2.compress(CSV),
        lzma.compress(CSV),
        zipped({"a.csv": CSV, "__MACOSX/._a.csv": "x"}),
        gzip.compress(tarred({"./d/a.csv": CSV})),
        zipped({"in.zip": zipped({"a.csv.gz": gzip.compress(CSV)})}),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("options", [{}, {"members": "*.CSV"}])
def test_wrappers_nest(space, content, options):
    assert rows(space, content, container=options) == [("Faro", 1)]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_are_chosen_by_pattern_and_read_in_order(space, pack):
    content = pack({"d/p10.csv": CSV, "d/p2.csv": b"Ships;Port\n2;Sines\n", "notes.txt": b"x"})
    fields = [found("file", "file_name"), field("ships", "int")]
    assert rows(space, content, fields, {"members": "*.csv"}) == [("p2.csv", 2), ("p10.csv", 1)]
    assert "members:" in held(space, content)
    assert "notes.txt" in held(space, content, container={"members": "*.json"})


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../a.csv", "d/../../a.csv", "/a.csv", "..\\a.csv", "C:a.csv"])
def test_a_path_that_climbs_out_is_refused(space, pack, name):
    assert "climbs out" in held(space, pack({name: CSV}))


TWO = tarred({"a.csv": CSV, "b.csv": CSV})


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CSV)[:-5],
        zipped({"a.csv": CSV})[:-30],
        zipped({"a.csv": CSV})[20:].rjust(200, b"\0").replace(b"\0\0\0\0", b"PK\3\4", 1),
        TWO[:1024],
        TWO[:1100],
        TWO[:1540],
        TWO[:1024] + b"x" * 512 + TWO[1536:],
    ],
    ids=range(7),
)
def test_a_damaged_archive_publishes_nothing(space, content):
    assert "damaged" in held(space, content, container={"members": "*.csv"})


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_a_bomb_is_refused(space, monkeypatch, pack):
    monkeypatch.setattr(unpack, "ALWAYS_ALLOWED_BYTES", 2**20)
    assert "the limit for its size" in held(space, pack(b"0" * 2**22))


def test_nesting_has_a_limit(space):
    content = CSV
    for _ in range(unpack.MAX_NESTING):
        content = gzip.compress(content)
    assert rows(space, content) == [("Faro", 1)]
    assert "limit" in held(space, gzip.compress(content))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_have_a_limit(space, monkeypatch, pack):
    monkeypatch.setattr(unpack, "MAX_MEMBERS", 2)
    assert "more than 2 members" in held(space, pack(dict.fromkeys("abc", CSV)), container={"members": "*"})
