from dataclasses import replace

from catalog_crawler.operations.doctor import EXTRAS
from tests.crawling.helpers import FIELDS


def test_every_fault_is_listed_and_no_publisher_is_asked(space, site, monkeypatch):
    monkeypatch.setenv("KEY", "k")
    monkeypatch.setenv("BOUND", "k")
    monkeypatch.setitem(EXTRAS, "pdf", replace(EXTRAS["pdf"], module="not_installed"))
    for name, reference in {"well": "env:KEY", "unset": "env:UNSET", "bound": "env:BOUND"}.items():
        space.add(name, site.url, FIELDS, auth={"mode": "bearer", "secret": reference})
    space.add("report", site.url, FIELDS, "pdf", approve=False)
    space.write("catalog/broken.yaml", "name: broken")
    models = {"routes": {"healing": {"provider": "openai", "model": "m", "api_key": "env:UNSET_TOO"}}}
    space.write("policy.yaml", {"secrets": {"bindings": [{"secret": "env:BOUND", "owners": ["x"]}]}, "models": models})
    done = space.cli("doctor", "--json")
    expected = {"policy.yaml": "secret", "bound": "binding", "broken": "entry", "report": "extra", "unset": "secret"}
    assert ({finding["source"]: finding["kind"] for finding in done.json}, done.code) == (expected, 1)
    assert "pip install 'catalog-crawler[pdf]'" in space.cli("doctor", "report").out
    monkeypatch.setenv("UNSET_TOO", "k")
    assert space.cli("doctor", "well").code == 0
    assert space.cli("doctor", "wel").code == 2
    assert not site.visits
