"""What FTP, FTPS, SFTP and the drop folder do alike."""

import asyncio
import hashlib
import logging
import time

import pytest

from catalog_crawler.crawling.transports import settling, tree
from tests.crawling.helpers import ONE_TRY, numbers, published, refused, wait_until
from tests.crawling.transports.file_servers import (
    LONG_AGO,
    PASSWORD,
    drop_folder,
    ftp_server,
    set_secrets,
    sftp_server,
)
from tests.leaks import leaks

EVERY = pytest.mark.parametrize("served", ["ftp", "ftps", "sftp", "folder"], indirect=True)
NUMBERED = {"kind": "template", "params": {"n": {"range": [1, 6]}}}


@pytest.fixture
def served(request, space, tmp_path, monkeypatch):
    set_secrets(monkeypatch)
    servers = {
        "ftp": lambda: ftp_server(tmp_path / "files"),
        "list": lambda: ftp_server(tmp_path / "files", without=["MLSD"]),
        "ftps": lambda: ftp_server(tmp_path / "files", tls="explicit"),
        "sftp": lambda: sftp_server(tmp_path / "files"),
        "folder": lambda: drop_folder(space),
    }
    with servers[getattr(request, "param", "ftp")]() as started:
        yield started
        wait_until(lambda: not started.connections)


@pytest.fixture
def meanwhile(monkeypatch):
    """What happens while a run watches its files, in place of the wait."""
    actions = []

    class Instant:
        gather = staticmethod(asyncio.gather)

        @staticmethod
        async def sleep(seconds):
            for action in actions if seconds else ():
                action()

    monkeypatch.setattr(tree, "asyncio", Instant)
    return actions


@EVERY
def test_new_late_and_revised_files_are_collected_once_and_replay_offline(space, served, caplog):
    caplog.set_level(logging.DEBUG)
    served.put("a.csv", 1)
    served.add(space)
    assert published(space, "-s", "LOG_LEVEL=DEBUG") == [1]
    served.put("b.csv", 2)
    served.put("c.csv", 3, at=LONG_AGO - 1200)
    assert published(space) == [1, 3, 2]
    assert space.run("s")["state"] == "unchanged"
    revised = served.put("a.csv", 4, at=LONG_AGO + 1)
    assert published(space) == [1, 3, 2, 4]
    assert sorted(row["n"] for row in space.export("s")) == [2, 3, 4]
    revised.unlink()
    asked = len(served.commands)
    assert space.cli("fixtures", "add", "s").code == space.cli("fixtures", "test").code == 0
    assert len(served.commands) == asked
    assert not leaks(space, [PASSWORD], caplog)


@EVERY
def test_a_large_file_streams_to_the_raw_zone_within_the_limit(space, served):
    content = served.put("big.csv", "n,pad\n" + f"7,{'x' * 1000}\n" * 3000).read_bytes()
    served.add(space, "big.csv")
    assert "DOWNLOAD_MAXSIZE" in refused(space, "-s", "DOWNLOAD_MAXSIZE=2000000")
    assert published(space) == [7] * 3000
    (raw,) = space.home.glob("data/raw/s/*/*/*.csv")
    assert raw.read_bytes() == content
    assert hashlib.sha256(content).hexdigest() in raw.with_name("manifest.json").read_text()


@pytest.mark.parametrize("served", ["ftp", "list", "sftp", "folder"], indirect=True)
def test_any_name_is_fetched_and_no_link_leads_in_circles(space, served):
    names = ["a b.csv", "#1?.csv", "100%25;type=a.csv", "größe 東京.csv", "-l *[x].csv", "{n}.csv", "d e/f/deep.csv"]
    for n, name in enumerate(names):
        served.put(name, n)
    for name in ("x.csv.part", ".x.csv.Ab3", "~$x.csv", ".staging/x.csv"):
        served.put(name, 99)
    (served.root / "d e/f/up").symlink_to("..")
    (served.root / "again").symlink_to(".")
    served.add(space, discovery={"kind": "listing", "recursive": True})
    assert sorted(published(space)) == [*range(len(names))]


@pytest.mark.parametrize("served", ["ftp", "sftp", "folder"], indirect=True)
@pytest.mark.parametrize(("path", "discovery"), [("gone.csv", "static_path"), ("gone/", "listing")])
def test_what_is_missing_fails_the_run(space, served, path, discovery):
    served.add(space, path, discovery=discovery)
    assert "is not there" in refused(space)


@pytest.mark.parametrize("served", ["ftp", "sftp"], indirect=True)
def test_a_wrong_password_is_sent_once(space, served, monkeypatch):
    monkeypatch.setenv("FILES_PASSWORD", "not-the-password")
    served.add(space, "{n}.csv", discovery=NUMBERED, politeness={"max_rps": 5000, "max_concurrency": 6})
    diagnosis = refused(space)
    assert "env:FILES_PASSWORD" in diagnosis
    assert "not-the-password" not in diagnosis
    assert len(served.passwords) == 1


@pytest.mark.parametrize("served", ["ftp", "sftp", "folder"], indirect=True)
def test_a_growing_file_is_left_for_the_next_run(space, served, meanwhile):
    served.put("a.csv", 1)
    served.put("b.csv", "n\n2", at=None)
    served.add(space, transport={"settle": "2s"})
    meanwhile.append(lambda: served.put("b.csv", 22, at=None))
    assert published(space) == [1]
    meanwhile.clear()
    assert published(space) == [1, 22]


@pytest.mark.parametrize("served", ["ftp"], indirect=True)
def test_a_folder_whose_only_file_grows_is_unchanged(space, served, meanwhile):
    served.put("b.csv", "n\n2", at=None)
    served.add(space)
    meanwhile.append(lambda: served.put("b.csv", 22, at=None))
    assert space.run("s")["state"] == "unchanged"
    meanwhile.clear()
    assert published(space) == [22]


@pytest.mark.parametrize("served", ["folder"], indirect=True)
def test_dots_in_a_path_leave_its_placeholders_whole(space, served):
    served.put("2024/03.csv", 1)
    discovery = {"kind": "template", "params": {"d": {"period": "month"}}}
    transport = {"kind": "folder", "url": None, "path": "in/../in/{d:%Y/%m}.csv"}
    served.add(space, transport=transport, discovery=discovery, timezone="UTC")
    assert published(space, "--window", "2024-03/2024-03") == [1]


@pytest.mark.parametrize(
    ("path", "discovery"), [("b.csv", "static_path"), ("", {"kind": "listing", "incremental": False})]
)
def test_a_growing_file_fails_a_run_that_needs_it(space, served, meanwhile, path, discovery):
    served.put("a.csv", 1)
    served.put("b.csv", "n\n2", at=None)
    served.add(space, path, discovery=discovery)
    meanwhile.append(lambda: served.put("b.csv", 22, at=None))
    assert "still be being written" in refused(space, *ONE_TRY)


@pytest.mark.parametrize("served", ["folder"], indirect=True)
def test_a_long_settle_time_goes_by_the_date(space, served, meanwhile):
    served.put("readme.txt", "")
    served.put("a.csv", 1, at=time.time() - 60)
    served.add(space, transport={"settle": "1h"}, discovery={"kind": "listing", "match": "csv"})
    assert space.run("s")["state"] == "unchanged"
    served.put("a.csv", 1, at=time.time() - 3700)
    served.put("b.csv", 2, at=time.time() + 10**7)
    assert published(space) == [1, 2]


def test_a_file_rewritten_within_the_second_of_its_date_is_noticed(space, served):
    now = int(time.time())
    served.put("a.csv", 1, at=now)
    served.add(space, transport={"settle": "0s"})
    assert published(space) == [1]
    served.put("a.csv", 2, at=now)
    assert space.run("s")["state"] == "published"
    assert numbers(space) == [1, 2]


def test_folders_nest_only_so_deep(space, served, monkeypatch):
    monkeypatch.setattr(tree, "MOST_DEPTH", 2)
    served.put("a/b/c/d.csv", 1)
    served.add(space, discovery={"kind": "listing", "recursive": True})
    assert "2 levels" in refused(space)


@pytest.mark.parametrize("name", ["parts.csv", "a.tmp.csv", "temp", "a~b.csv"])
def test_ordinary_names_are_not_temporary(name):
    assert not settling.is_temporary(name)
