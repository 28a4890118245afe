import pytest

from tests.portal import PASSWORD, USER, Portal


@pytest.fixture
def portal(monkeypatch):
    monkeypatch.setenv("PORTAL_USER", USER)
    monkeypatch.setenv("PORTAL_PASSWORD", PASSWORD)
    with Portal() as started:
        yield started


@pytest.fixture
def chromium(program):
    return program("chromium")
