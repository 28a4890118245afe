import os
import shutil
from datetime import datetime, timedelta

import pytest

from catalog_crawler.engine import run
from catalog_crawler.storage.database import stamp
from tests.support import Site, Space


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
