import errno

import pytest

from catalog_crawler.storage import zones
from tests.crawling.helpers import FIELDS, ROWS, published, refused


@pytest.fixture(autouse=True)
def every_part_is_large(monkeypatch):
    monkeypatch.setattr(zones, "_LARGE_PART", 1)


def test_a_part_that_is_written_in_the_background_is_whole_when_it_is_published(site, space):
    space.add("s", site.serve("/a", ROWS), FIELDS)
    assert published(space) == [1, 2, 3]


def test_a_write_that_fails_in_the_background_publishes_nothing(site, space, monkeypatch):
    def fill_the_disk(rows, path, metadata, durable=False):
        path.write_bytes(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(zones, "_write_part", fill_the_disk)
    space.add("s", site.serve("/a", ROWS), FIELDS)
    assert "No space left" in refused(space)
