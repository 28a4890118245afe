import os

import pytest

from catalog_crawler.storage.ledger import Ledger
from tests.llm.scripted import ScriptedModel

collect_ignore = [] if os.environ.get("CATALOG_TEST_MODEL") else ["test_real_model.py"]


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    """Leaves a client no credentials, proxy or metadata service to fall back on."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "ANTHROPIC_", "OPENAI_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ACCESS_KEY_ID": "dummy-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    }.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def ledger(tmp_path):
    opened = Ledger(tmp_path / "ledger.db")
    yield opened
    opened.database.close()


@pytest.fixture
def model():
    with ScriptedModel() as started:
        yield started
