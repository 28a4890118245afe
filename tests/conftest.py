import os
import shutil

import pytest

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
