import math
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import func, insert, select, update
from sqlalchemy.exc import IntegrityError

from catalog_crawler.storage import audit, tables
from catalog_crawler.storage.database import Database, LedgerError, ledger_url
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.locks import LedgerLock
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from tests.backends import PASSWORD
from tests.crawling.helpers import wait_until

facts = tables.facts


@pytest.fixture
def database(postgres_url):
    return Database(ledger_url(postgres_url))


def test_read_then_write_loses_nothing_with_a_scope_or_without(ledger_place):
    database = Database(ledger_place)
    with database.writing() as connection:
        connection.execute(insert(facts), {"name": "n", "value": "0"})

    def add_one(number):
        with database.writing(scope="n" if number % 2 else None) as connection:
            before = int(connection.scalar(select(facts.c.value)))
            audit.trail(database, None, 1)
            connection.execute(update(facts), {"value": str(before + 1)})
        return before

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(add_one, range(48))) == list(range(48))


def test_writers_of_different_scopes_do_not_wait_for_each_other(database):
    both_inside = threading.Barrier(2, timeout=20)

    def write(scope):
        with database.writing(scope=scope):
            return both_inside.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(write, "ab")) == [0, 1]


def test_a_frozen_writer_loses_its_transaction_and_holds_nobody_up(database, monkeypatch):
    def write():
        monkeypatch.undo()
        with database.writing() as connection:
            audit.record(connection, "other", "write", "s")

    with pytest.raises(LedgerError), ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr("catalog_crawler.storage.postgres.FROZEN_SECONDS", 0.3)
        with database.writing() as connection:
            audit.record(connection, "frozen", "write", "s")
            pool.submit(write).result(60)
    assert [line["actor"] for line in audit.trail(database, None, 9)] == ["other"]


def test_a_transaction_that_failed_is_not_taken_for_committed(database):
    with pytest.raises(LedgerError, match="had failed"), database.writing() as connection, suppress(IntegrityError):
        connection.execute(insert(facts), [{"name": "n", "value": ""}] * 2)


def test_an_outage_is_named_without_the_password_and_takes_the_locks(database, postgres):
    lock = LedgerLock(database, "s")
    assert lock.acquire(wait=False)
    lock.require_held()
    postgres.stop()
    with pytest.raises(LedgerError, match=r"postgresql://catalog@127\S+ cannot be used.*server is up") as caught:
        audit.trail(database, None, 1)
    assert PASSWORD not in str(caught.value)
    postgres.start()
    assert audit.trail(database, None, 1) == []
    other = LedgerLock(database, "t")
    assert other.acquire(wait=False)
    with pytest.raises(LedgerError, match="lock of s was lost"):
        lock.require_held()
    lock.release(), other.release()
    with lock:
        lock.require_held()


def test_a_restart_between_two_uses_goes_unnoticed(database, postgres, monkeypatch):
    monkeypatch.setattr("catalog_crawler.storage.postgres._TRUSTED_SECONDS", 0.01)
    with database.writing() as connection:
        audit.record(connection, "someone", "write", "s")
    postgres.restart(crash=True)
    assert len(audit.trail(database, None, 9)) == 1


def test_locks_share_a_connection_and_are_freed_by_a_kill(database, postgres, postgres_url):
    locks = [LedgerLock(database, str(number)) for number in range(32)]
    assert all(lock.acquire(wait=False) for lock in locks)
    assert postgres.execute("SELECT count(*), count(DISTINCT pid) FROM pg_locks WHERE locktype = 'advisory'") == [
        (32, 1)
    ]
    twin = LedgerLock(database, "0")
    assert not twin.acquire(wait=False)
    twin.release(), locks[1].release()
    script = (
        "import sys; from catalog_crawler.storage.locks import *; from catalog_crawler.storage.database import *\n"
        "locks = [LedgerLock(Database(ledger_url(sys.argv[1])), name) for name in '01']\n"
        "print([lock.acquire(wait=False) for lock in locks], flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, postgres_url], **pipes) as other:
        assert other.stdout.readline() == "[False, True]\n"
        assert not locks[1].acquire(wait=False)
        other.kill()
    wait_until(lambda: locks[1].acquire(wait=False))
    for lock in locks:
        lock.release()


def test_many_may_migrate_a_new_database_at_once(postgres):
    url = postgres.new_database(migrated=False)
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(Database, [ledger_url(url)] * 4))
    assert [audit.trail(database, None, 1) for database in opened] == [[]] * 4
    postgres.drop(url)


def test_text_and_numbers_behave_alike(ledger_place, tmp_path):
    ledger, names = Ledger(ledger_place), ["a-z", "B", "ab", "a.c"]
    with ledger.database.writing() as connection:
        connection.execute(insert(facts), [{"name": name, "value": ""} for name in names])
        assert connection.scalars(select(facts.c.name).order_by(facts.c.name)).all() == sorted(names)
    record = RunRecord("id", "s", 1, "s@v1", State.PUBLISHED, "t", "t", records=2**40, diagnosis="a\0b")
    record.profile = {"text": "a\0b", "least": -math.inf, "mean": math.nan}
    ledger.runs.start(record)
    stored = ledger.runs.last_published("s")
    assert stored.diagnosis in ("a\0b", "a␀b") and repr(stored.profile) == repr(record.profile)
    with ledger.database.reading() as connection:
        assert type(connection.scalar(select(func.sum(tables.runs.c.records)))) is int
    items = ["a\0b", "".join(str(n * 7919**3) for n in range(900))]
    ledger.items.record(record, [RawFile(tmp_path, "u", "u", item=item) for item in items])
    assert set(ledger.items.latest("s", [*items, "a␀b"])) == set(items)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:planted@127.0.0.1/d",
        "postgresql://u:x@planted@127.0.0.1/d",
        "postgresql://u:planted/d",
        "host=127.0.0.1 password=planted",
    ],
)
def test_a_setting_that_is_no_address_is_refused_and_not_repeated(space, monkeypatch, url):
    monkeypatch.setenv("CATALOG_LEDGER_URL", url)
    done = space.cli("runs")
    assert done.code == 2 and "must look like postgresql://" in done.err and "planted" not in done.err


def test_a_wrong_password_database_or_option_is_explained(space, postgres_url, monkeypatch):
    for url in (postgres_url.replace(PASSWORD, "planted"), f"{postgres_url}x", f"{postgres_url}?pasword=planted"):
        monkeypatch.setenv("CATALOG_LEDGER_URL", url)
        done = space.cli("runs")
        assert done.code == 1 and "cannot be used" in done.err and "planted" not in done.err
