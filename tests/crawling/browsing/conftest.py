import pytest

from tests.support import Site


@pytest.fixture(autouse=True)
def chromium(program, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", program("chromium"))


@pytest.fixture
def other():
    with Site("127.0.0.2") as started:
        yield started
