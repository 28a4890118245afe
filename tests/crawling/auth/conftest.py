import pytest

from tests.crawling.auth.publishers import SECRET


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
