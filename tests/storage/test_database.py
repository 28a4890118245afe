import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError

from catalog_crawler.storage import audit
from catalog_crawler.storage.database import REVISION, Database, LedgerError
from catalog_crawler.storage.schema import all_tables
from catalog_crawler.storage.tables import metadata
from catalog_crawler.storage.workspace import Workspace
from tests.crawling.helpers import FIELDS, ROWS


@pytest.fixture
def database(ledger_place):
    with closing(Database(ledger_place)) as opened:
        yield opened


def test_migrations_give_the_declared_tables(database):
    assert all_tables()
    with database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == REVISION and compare_metadata(context, metadata) == []


def test_history_is_append_only(site, space, backend):
    space.write("policy.yaml", {"denied_domains": []})
    space.add("s", site.url, FIELDS)
    workspace = Workspace.find()
    workspace.policy()
    for table, column in {"audit": "actor", "versions": "checksum", "approvals": "number", "policies": "text"}.items():
        for statement in (f"DELETE FROM {table}", f"UPDATE {table} SET {column} = '0'"):
            with pytest.raises(IntegrityError, match="append-only"), workspace.ledger.database.writing() as connection:
                connection.exec_driver_sql(statement)


def test_approvals_policy_changes_and_runs_are_audited(site, space, backend):
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    space.write("policy.yaml", {"denied_domains": ["a.example"]})
    space.run("s"), space.run("s")
    trail = audit.trail(Workspace.find().ledger.database, None, 10)
    assert [line["action"] for line in trail] == ["run_unchanged", "run_published", "change_policy", "approve"]
    assert trail[-1]["actor"] == "tests"


def test_failed_transaction_leaves_nothing(database):
    with pytest.raises(KeyError), database.writing() as connection:
        audit.record(connection, "someone", "approve", "s")
        raise KeyError
    assert audit.trail(database, None, 10) == []


@pytest.mark.parametrize("revision", ["9999", "0000-fork"])
def test_revision_that_this_release_does_not_know_is_refused(database, revision):
    with database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")
    with pytest.raises(LedgerError, match=f"revision {revision}"):
        Database(database.place)


def test_file_that_is_no_ledger_is_named(tmp_path):
    (tmp_path / "ledger.sqlite").write_text("not a database " * 100)
    with pytest.raises(LedgerError, match=r"ledger\.sqlite cannot be used"):
        Database(tmp_path / "ledger.sqlite")


def test_many_may_open_a_new_ledger_at_once(tmp_path):
    together = threading.Barrier(6)

    def open_and_write(number):
        together.wait(60)
        with closing(Database(tmp_path / "ledger.sqlite")) as database, database.writing() as connection:
            audit.record(connection, str(number), "open", "ledger")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(open_and_write, range(6)))
    assert len(audit.trail(Database(tmp_path / "ledger.sqlite"), None, 10)) == 6


def test_first_opening_waits_for_a_writer(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite", check_same_thread=False)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        release = threading.Timer(0.3, writer.rollback)
        release.start()
        with Database(tmp_path / "ledger.sqlite").reading() as connection:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        release.join()
