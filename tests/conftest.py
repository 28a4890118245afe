import os
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from catalog_crawler.engine import run
from catalog_crawler.storage.database import Database, stamp
from tests import backends
from tests.support import Site, Space


def pytest_configure(config):
    config.pluginmanager.register(backends)


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    with closing(Database(tmp_path_factory.mktemp("empty") / "ledger.sqlite")) as database:
        return database.place


@pytest.fixture(autouse=True)
def ledgers_start_as_copies(request, monkeypatch, empty_ledger):
    """Migrating a new file takes longer than most tests do. Those of the storage layer do migrate."""
    migrate = Database._migrate

    def copy_if_new(database):
        if database.is_shared:
            return migrate(database)
        with closing(sqlite3.connect(database.place, timeout=30)) as new, closing(sqlite3.connect(empty_ledger)) as old:
            is_new = not new.execute("SELECT 1 FROM sqlite_master").fetchone()
            return old.backup(new) if is_new else migrate(database)

    if request.path.parent.name != "storage":
        monkeypatch.setattr(Database, "_migrate", copy_if_new)


@pytest.fixture
def site():
    with Site() as started:
        yield started


@pytest.fixture
def space(tmp_path, monkeypatch):
    monkeypatch.setenv("CATALOG_HOME", str(tmp_path / "home"))
    return Space(tmp_path / "home")


@pytest.fixture(scope="session")
def program():
    """Finds a server that pip cannot install. CI installs them all, so there a missing one is a failure."""

    def find(name):
        if path := shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"):
            return path
        return (pytest.fail if os.environ.get("CATALOG_TEST_EVERYTHING") else pytest.skip)(f"{name} is not installed")

    return find


@pytest.fixture
def clock(monkeypatch):
    """Sets the time at which runs take place."""

    def set_to(moment):
        times = (datetime.fromisoformat(moment) + timedelta(microseconds=n) for n in range(10**6))
        monkeypatch.setattr(run, "now", lambda: stamp(next(times)))

    return set_to
