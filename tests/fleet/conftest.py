import pytest

from tests.fleet.bench import Bench


@pytest.fixture
def bench(space, site, monkeypatch):
    return Bench(space, site, monkeypatch)


@pytest.fixture(params=["sqlite", "postgresql"])
def both(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("CATALOG_LEDGER_URL", request.getfixturevalue("postgres_url"))
    return request.getfixturevalue("bench")
