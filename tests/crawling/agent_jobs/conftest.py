import pytest

from tests.llm.scripted import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as started:
        yield started


@pytest.fixture
def chromium(program, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", program("chromium"))
