from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from catalog_crawler.storage.workspace import Workspace
from tests.support import field
from tests.web.world import app_of, as_role


def client_of(workspace, **readiness):
    app = app_of(workspace)
    app.state.readiness = readiness
    return TestClient(app, headers={"Authorization": "Bearer cct_any"})


def test_metrics_show_the_fleet_from_the_ledger(backend, space, site):
    owner = 'the "port"\nteam'
    space.add("good", site.serve("/good", "x\n1\n2\n"), [field("x", "int")], owner=owner)
    space.add("gone", f"{site.url}/gone", [field("x")])
    space.cli("run", "--all")
    families = text_string_to_metric_families(as_role(app_of(Workspace.find()), "viewer", "*").get("/metrics").text)
    found = {
        (s.name.removeprefix("catalog_crawler_"), *s.labels.values()): s.value for f in families for s in f.samples
    }
    assert found["sources", "healthy"] == found["sources", "failing"] == found["open_incidents", "failed"] == 1
    assert found["runs_last_hour", "published"] == 1 and found["source_rows", "good"] == 2
    assert (found["source_healthy", owner, "good"], found["source_healthy", "tests", "gone"]) == (1, 0)


def test_alive_but_not_ready_without_its_ledger_or_a_part(space):
    assert client_of(Workspace.find(), scrapyd=lambda: None).get("/readyz").status_code == 200
    answer = client_of(Workspace.find(), scrapyd=lambda: "It is down.").get("/readyz")
    assert (answer.status_code, answer.json()["checks"]) == (503, {"ledger": "ok", "scrapyd": "failing"})

    (space.home / "broken/data").mkdir(parents=True)
    space.write("broken/data/ledger.sqlite", "not a database" * 100)
    client = client_of(Workspace(space.home / "broken"))
    assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 503, 503]
    assert "sqlite" not in client.get("/readyz").text
