import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from catalog_crawler.operations.reprocess import reprocess
from catalog_crawler.operations.retention import prune
from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.runs import Runs
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import RunFolders
from tests import backends
from tests.crawling.helpers import in_turn, numbers
from tests.operations import berths as pages
from tests.operations.upkeep.keeping import BY, Series, content_of, execute, keys, killed, overwrite, remove, verified
from tests.support import HTML


@pytest.fixture
def series(space, site):
    return lambda: Series(space, site)


def test_altered_and_missing_files_are_named_with_the_next_step(backend, space, series):
    source = series()
    first, _ = source.collect(), source.collect()
    assert verified(space) == []
    body, part = keys("raw", ".csv")[1], keys("curated", ".parquet")[0]
    overwrite(body, b"n\n7\n"), overwrite(part, content_of(keys("curated", ".parquet")[1]))
    done = space.cli("verify")
    assert done.code == 1 and "2 faults left" in done.err
    assert f"{body} is not the body" in done.out and f"{part} is not the part" in done.out
    assert f"reprocess s --run {first}" in done.out and space.cli("reprocess", "s", "--run", first).code == 0
    assert verified(space, "--set-aside") == [("mended", "damaged_curated"), ("mended", "damaged_raw")]
    assert verified(space) == [] and source.exported() == [1, 2] and content_of(body) == b"n\n7\n"


def test_each_kind_of_loss_is_a_fault(space, series):
    series().collect(more="1\n" * 200 + "bad\n")
    for zone, ending in [("raw", ".csv"), ("raw", "manifest.json"), ("curated", ""), ("quarantine", "")]:
        content = content_of(key := keys(zone, ending)[0])
        remove(key)
        assert verified(space, code=1) == [("fault", f"damaged_{zone}")], key
        overwrite(key, content)
    overwrite(keys("raw", "manifest.json")[0], b'{"format_version": 1}')
    execute("UPDATE runs SET records = 5")
    assert "counts 5 rows, and the parts have 201" in space.cli("verify").out
    assert verified(space, code=1) == [("fault", "damaged_raw"), ("fault", "damaged_curated")]
    execute("DROP TRIGGER versions_no_update", "UPDATE versions SET definition = definition || ' '")
    assert verified(space, code=1) == [("fault", "version")]


def test_a_run_that_is_lost_for_good_is_withdrawn_and_collected_anew(space, series):
    (source := series()).collect()
    overwrite(keys("raw", ".csv")[0], b"n\n7\n"), overwrite(keys("curated")[0], b"")
    assert "--set-aside" in space.cli("verify").out
    assert verified(space, "--set-aside")[-1] == ("mended", "misplaced_run") and numbers(space) == []
    source.collect()
    assert source.exported() == [1, 2] and verified(space) == []


def test_export_does_not_pass_over_a_missing_part_or_take_a_foreign_one(space, series):
    (source := series()).collect()
    (part,) = keys("curated")
    overwrite(part.replace("00000", "00001"), content_of(part))
    assert source.exported() == [1]
    assert verified(space) == [("mended", "unlisted_part")] and numbers(space) == [1] and keys("set-aside")
    overwrite(part.replace("00000", "00001"), content_of(part)), remove(part)
    assert "part-00000.parquet is missing" in space.cli("export", "s").err


def test_what_kills_left_is_reported_and_then_mended(space, series):
    run = (source := series()).collect()
    killed(space, RunFolders, "retire", "reprocess", "s")
    assert numbers(space) == [1, 1] and source.exported() == [1]
    assert verified(space, "--no-mend", code=1) == [("fault", "unfinished_run")] and numbers(space) == [1, 1]
    assert verified(space) == [("mended", "unfinished_run")] and numbers(space) == [1]
    killed(space, RunFolders, "publish", "reprocess", "s")
    overwrite("staging/s/long-gone/part-00000.parquet", b"PAR1")
    (old,) = space.home.glob(f"data/superseded/s/*/*/run_id={run}")
    old.rename(str(old).replace("superseded", "curated"))
    assert verified(space) == [("mended", kind) for kind in ("unfinished_run", "staging", "misplaced_run")]
    assert verified(space) == [] and numbers(space) == source.exported() == [1] and not keys("staging")
    assert [line["action"] for line in space.cli("audit", "--json").json].count("mend") == 4


def test_a_run_under_way_is_left_alone(space, series, monkeypatch):
    (source := series()).collect()
    publish, seen = RunFolders.publish, []

    def verify_first(*arguments):
        seen.append(verified(space))
        publish(*arguments)

    monkeypatch.setattr(RunFolders, "publish", verify_first)
    source.collect()
    assert seen == [[("note", "busy")]] and source.exported() == [1, 2]


def test_what_retention_removed_is_no_fault(space, series):
    source = series()
    source.collect(), source.collect()
    space.write("policy.yaml", {"retention": {"zones": [{"sources": ["s"], "raw": "1d", "curated": "1d"}]}})
    assert prune(Workspace.find(), at=datetime.now(UTC) + timedelta(days=2)).zones == {"s": {"raw": 1, "curated": 1}}
    assert verified(space) == []


def test_a_ledger_that_is_gone_or_damaged_is_a_fault_and_nothing_moves(space, series):
    series().collect()
    execute("INSERT INTO expiries VALUES ('no such run', 'raw', '')")
    assert verified(space, code=1) == [("fault", "ledger")]
    for path in space.home.glob("data/ledger.sqlite*"):
        path.unlink()
    assert verified(space, code=1) == [("fault", "ledger")]
    assert space.cli("approve", "s", *BY).code == 0
    assert ("fault", "unrecorded_run") in verified(space, code=1) and numbers(space) == [1]


def copy_ledger(origin, target):
    with closing(sqlite3.connect(origin)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def test_an_older_ledger_gives_up_only_what_it_cannot_record_and_only_when_told(space, site, tmp_path):
    container, review = {"kind": "html", "rows": "li.berth"}, {"min_confidence": 1}
    space.add("berths", site.serve("/", pages.page(), HTML), list(pages.FIELDS), container, review=review)
    first = space.run("berths")["run_id"]
    site.serve("/", pages.page(depth="x9"), HTML)
    space.run("berths")
    copy_ledger(ledger := space.home / "data/ledger.sqlite", tmp_path / "older")
    space.cli("review", "accept", 1, *BY)
    space.add("berths", f"{site.url}/", list(pages.FIELDS), container)
    assert space.cli("reprocess", "berths", "--run", first).code == 0
    copy_ledger(tmp_path / "older", ledger)

    assert verified(space, code=1)[:2] == [("fault", "unrecorded_run")] * 2 and len(space.curated("berths")) == 5
    mended = [kind for status, kind in verified(space, "--set-aside") if status == "mended"]
    assert mended == ["unrecorded_run", "unrecorded_run", "misplaced_run"] and len(keys("set-aside")) == 2
    assert {row["_run_id"] for row in space.curated("berths")} == {first}
    assert space.cli("review", "accept", 1, *BY).code == 0 and verified(space) == [("note", "unknown_folder")]
    execute("UPDATE reviews SET published_in = NULL")
    assert verified(space)[:2] == [("mended", "linked_run"), ("mended", "misplaced_run")]
    assert len(space.curated("berths")) == 4


def test_pg_dump_and_then_the_zones_is_a_backup(shared_storage, postgres, s3_server, space, series, monkeypatch):
    """The dump is made in the middle of the second run, and the zones are copied two runs later."""
    first, programs = (source := series()).collect(), backends.postgres_programs()
    old, dump = Workspace.find(), space.home / "ledger.dump"

    def dump_meanwhile(visit):
        subprocess.run([programs / "pg_dump", "-Fc", "-f", dump, os.environ["CATALOG_LEDGER_URL"]], check=True)
        visit.reply("n\n2\n")

    source.offer()
    source.site.routes["/s/2.csv"] = in_turn(dump_meanwhile, source.site.routes["/s/2.csv"])
    space.run("s"), source.collect(), space.cli("reprocess", "s", "--run", first)
    zones = s3_server.new_zones()
    for key in old.bucket.sizes(""):
        s3_server.client.put_object(Bucket=zones.split("/")[2], Key=f"zones/{key}", Body=old.bucket.read(key))
    ledger = postgres.new_database(migrated=False)
    subprocess.run([programs / "pg_restore", "--no-owner", "-d", ledger, dump], check=True)
    shutil.rmtree(space.home / "data")
    monkeypatch.setenv("CATALOG_LEDGER_URL", ledger), monkeypatch.setenv("CATALOG_ZONES_URL", zones)

    kinds = ["unfinished_run", *["unrecorded_run"] * 2, *["unrecorded_files"] * 3]
    assert verified(space) == [("mended", kind) for kind in kinds]
    source.collect()
    assert source.exported() == [1, 2, 3, 4] and "pg_dump" in space.cli("backup", space.home / "b.tar").err
    postgres.drop(ledger)


def test_a_process_that_lost_its_lock_cannot_rebuild_what_another_has(shared_storage, postgres, space, series):
    source = series()
    source.collect(), source.collect()
    slow = reprocess(Workspace.find(), "s")
    done = next(slow)
    postgres.execute("SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'")
    with pytest.raises(LedgerError, match="lock of s was lost"):
        next(slow)
    assert space.cli("reprocess", "s", "--run", done.run_id).code == 0
    Runs(Workspace.find().ledger.database).finish(done)
    assert Workspace.find().ledger.runs.state_of(done.run_id) == "superseded"
