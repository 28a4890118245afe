import pytest

from catalog_crawler.operations import promotion
from catalog_crawler.storage.workspace import Workspace


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """A new source is looked at with an entry's default of one request a second."""
    source_of = promotion.source_of
    monkeypatch.setattr(
        promotion, "source_of", lambda entry, *rest: source_of({"politeness": {"max_rps": 5000}} | entry, *rest)
    )


@pytest.fixture
def workspace(space):
    return Workspace(space.home)
