import errno
import io
import stat
import tarfile
from datetime import UTC, datetime, timedelta

import pytest

from catalog_crawler.operations.retention import prune
from catalog_crawler.operations.upkeep import archive, backup
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import RunFolders
from tests.crawling.helpers import numbers
from tests.operations.upkeep.keeping import Series, killed, verified


@pytest.fixture
def source(space, site):
    (series := Series(space, site)).collect()
    return series


@pytest.fixture
def restored(space, tmp_path, monkeypatch):
    """From here on, `space` is the copy. Gives what its verification found."""

    def restore(file):
        done = space.cli("restore", file, home := tmp_path / "copy", "--json")
        assert done.code == 0, done.out + done.err
        space.home = home
        monkeypatch.setenv("CATALOG_HOME", str(home))
        return [found["kind"] for found in done.json["report"]["findings"]]

    return restore


def test_a_backup_is_of_one_moment_whatever_happens_while_it_is_written(space, source, restored, tmp_path, monkeypatch):
    source.collect()
    space.write("policy.yaml", {"retention": {"zones": [{"sources": ["s"], "raw": "1d", "superseded": "1d"}]}})
    runs, add, deeds = space.cli("runs", "--json").json, archive.Writer.add, []

    def go_on_meanwhile(writer, name, path):
        if name.startswith("data/curated") and not deeds:
            deeds.extend([space.cli("reprocess", "s").code, source.collect()])
            deeds.append(prune(Workspace.find(), at=datetime.now(UTC) + timedelta(days=2)))
        return add(writer, name, path)

    monkeypatch.setattr(archive.Writer, "add", go_on_meanwhile)
    assert space.cli("backup", tmp_path / "b.tar.gz").code == 0 and "backup" in deeds[-1].notes[0]
    assert restored(tmp_path / "b.tar.gz") == []
    assert space.cli("runs", "--json").json == runs and numbers(space) == [1, 2]
    assert space.run("s")["records"] == 1 and source.exported() == [1, 2, 3]


def test_a_run_under_way_is_left_out_and_one_that_was_killed_after_its_commit_is_not(
    space, source, restored, tmp_path, monkeypatch
):
    killed(space, RunFolders, "retire", "reprocess", "s")
    assert space.cli("backup", tmp_path / "first.tar").code == 0
    assert [run["state"] for run in space.cli("runs", "--json").json] == ["published", "superseded"]
    publish = RunFolders.publish
    with monkeypatch.context() as patch:
        patch.setattr(RunFolders, "publish", lambda *given: (publish(*given), space.cli("backup", tmp_path / "b.tar")))
        source.collect()
    assert restored(tmp_path / "b.tar") == ["unfinished_run"] and numbers(space) == [1]
    assert len({path.stat().st_ino for path in space.home.glob("data/raw/**/*.csv")}) == 1
    space.run("s")
    assert source.exported() == [1, 2] and verified(space) == []


def test_logins_are_left_out_unless_asked_for(space, source, restored, tmp_path):
    Workspace.find().private.file("token", "s").write({"refresh": "planted-token"})
    assert "--with-logins" in space.cli("backup", tmp_path / "plain.tar").err
    assert b"planted-token" not in (tmp_path / "plain.tar").read_bytes()
    space.cli("backup", tmp_path / "all.tar", "--with-logins")
    restored(tmp_path / "all.tar")
    login = Workspace.find().private.file("token", "s")
    assert login.read() == {"refresh": "planted-token"}
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "all.tar", login.path, login.path.parent)]
    assert modes == [0o600, 0o600, 0o700]


def test_nothing_is_written_over_and_nothing_half_done_is_left(space, source, tmp_path, monkeypatch):
    file, home = tmp_path / "b.tar", tmp_path / "copy"
    space.cli("backup", file)
    whole = file.read_bytes()
    assert "never overwritten" in space.cli("backup", file).err and file.read_bytes() == whole
    assert "inside" in space.cli("backup", space.home / "data/b.tar").err
    assert "not an empty folder" in space.cli("restore", file, space.home).err and numbers(space) == [1]
    with tarfile.open(fileobj=(astray := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("../../astray"))
    for content in (whole.replace(b"n\n1\n", b"n\n7\n"), whole[: len(whole) // 2], b"", b"text", astray.getvalue()):
        file.write_bytes(content)
        done = space.cli("restore", file, home)
        assert done.code == 2 and "Nothing was restored" in done.err and not home.exists()

    def full(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(backup, "flush_to_disk", full)
    assert "No space left" in space.cli("backup", tmp_path / "c.tar").err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.tar", "home"]
