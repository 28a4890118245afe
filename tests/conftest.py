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
