import subprocess

import pytest

from catalog_crawler.storage.workspace import Workspace
from tests.support import BIN


def test_scrapy_collects_the_sample_in_a_fresh_workspace(space, site, tmp_path, monkeypatch):
    monkeypatch.delenv("CATALOG_HOME")
    (home := tmp_path / "fresh").mkdir()
    monkeypatch.chdir(home)
    assert "catalog-crawler init" in space.cli("list").err
    space.cli("init")
    url = site.serve("/depths.csv", "at,berth,depth_m\n2026-07-01 06:00,North,12.4\n")
    for sample in home.glob("*/*.sample"):
        sample.with_suffix("").write_text(sample.read_text().replace("https://port.example/depths.csv", url))
    monkeypatch.chdir(home / "catalog")
    assert space.cli("approve", "example", "--by", "tests").code == 0

    command = [BIN / "scrapy", "crawl", "source", "-a", "name=example", "-O", "-:jsonl"]
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.stdout == '{"at": "2026-07-01T05:00:00Z", "berth": "North", "depth_m": "12.40"}\n', done.stderr


def test_init_keeps_what_people_wrote(space):
    policy = space.write("policy.yaml", "denied_domains: [port.example]")
    assert space.cli("init").code == 0
    assert policy.read_text() == "denied_domains: [port.example]"
    assert space.cli("check").code == 0


@pytest.mark.parametrize("has_browser", [True, False])
def test_init_turns_the_witness_on_where_there_is_a_browser(space, program, monkeypatch, has_browser):
    monkeypatch.setenv("CATALOG_BROWSER", program("chromium") if has_browser else "no-such-browser")
    assert space.cli("init").code == 0
    assert (Workspace.find().policy().witness is not None) == has_browser
    assert "witness:" in (space.home / "policy.yaml").read_text()
