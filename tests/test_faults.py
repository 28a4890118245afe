"""The short form of `benchmarks/faults.py`."""

import logging

import pytest

from benchmarks.campaign.trials import Trials
from benchmarks.campaign.victims import Victims


@pytest.fixture(scope="module")
def victims(tmp_path_factory):
    with Victims(tmp_path_factory.mktemp("victims")) as started:
        yield started


@pytest.fixture(autouse=True)
def settings_are_put_back(monkeypatch, caplog):
    for name in ("CATALOG_HOME", "CATALOG_LEDGER_URL", "CATALOG_ZONES_URL"):
        monkeypatch.setenv(name, "")
    caplog.set_level(logging.CRITICAL)


def test_on_one_machine(tmp_path, site, victims):
    trials = Trials(tmp_path, 1, site, victims)
    for kind, count in {"kill": 6, "disk": 2, "lock": 1}.items():
        trials.run(kind, count)
    assert not trials.broken, "\n".join(trials.broken)


def test_on_postgresql_and_s3(tmp_path, site, victims, postgres, s3_server, zones_url, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    trials = Trials(tmp_path, 1, site, victims, postgres, s3_server)
    for kind, count in {"restart": 1, "s3": 2}.items():
        trials.run(kind, count)
    assert not trials.broken, "\n".join(trials.broken)
