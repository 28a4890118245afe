import os

import pytest

from tests.crawling.helpers import FIELDS, published, refused
from tests.crawling.transports.file_servers import drop_folder


@pytest.fixture
def folder(space):
    with drop_folder(space) as served:
        yield served


def test_the_pattern_copies_from_a_path_in_the_workspace(space, folder):
    (folder.root / "meters #1").mkdir()
    space.write("schemas/s@v1.yaml", {"schema": "s@v1", "fields": FIELDS})
    entry = {"name": "s", "owner": "o", "schema_ref": "s@v1", "container": "csv", "pattern": "drop-folder"}
    space.write("catalog/s.yaml", entry | {"transport": {"path": "../home/in/meters #1", "settle": "0s"}})
    assert space.cli("approve", "s", "--by", "tests").code == 0
    assert space.run("s")["state"] == "unchanged"
    dropped = folder.put("meters #1/" + os.fsdecode(b"z\xe4hler\n.csv"), 1)
    assert published(space) == [1]
    assert (dropped.read_text(), dropped.stat().st_nlink) == ("n\n1\n", 1)


def test_a_rewrite_under_the_same_date_and_size_is_noticed(space, folder):
    folder.put("a.csv", 1)
    folder.add(space)
    assert published(space) == [1]
    folder.put("a.csv", 2)
    assert published(space) == [1, 2]


@pytest.mark.parametrize("path", ["../inner/a.csv", "%2E%2E/inner/a.csv", "link.csv", "way/a.csv", "way/", ""])
def test_nothing_outside_the_policys_folders_is_read(space, folder, path):
    outside = folder.put("../inner/a.csv", 4711)
    (folder.root / "link.csv").symlink_to(outside)
    (folder.root / "way").symlink_to(outside.parent)
    folder.add(space, path, discovery="static_path" if path.endswith("csv") else "listing")
    assert "drop_folders" in refused(space)
    assert not list(space.home.glob("data/raw/s/*/*/*.csv"))


def test_with_no_policy_no_folder_is_allowed(space, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    space.add("s", (tmp_path / "a.csv").as_uri(), FIELDS)
    assert "drop_folders" in refused(space)


def test_only_regular_files_are_read(space, folder):
    os.mkfifo(folder.root / "pipe.csv")
    (folder.root / "link.csv").symlink_to(folder.put("below/a.csv", 1))
    folder.add(space)
    assert published(space) == [1]
    folder.add(space, "pipe.csv")
    assert "not a regular file" in refused(space)
