"""A workspace with one of everything, once in the open and once behind an entitlement, and clients for it."""

import asyncio
import json
from dataclasses import dataclass
from functools import cache

from fastapi.testclient import TestClient

from catalog_crawler.crawling.runner import crawl_settings
from catalog_crawler.fleet.worker import Worker
from catalog_crawler.operations import drafts, fleet, patches
from catalog_crawler.operations.identity.tokens import create_token
from catalog_crawler.operations.reviews import list_reviews
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web.app import create_app
from tests.operations.berths import FIELDS, ROWS, page
from tests.support import HTML, field

API = "/api/v1"
# In the name of all that is behind the entitlement.
HIDDEN, ENTITLEMENT = "zebra", "paid"
_ONE_FIELD = (field("x", "int"),)


@dataclass(frozen=True)
class Things:
    name: str
    run: str
    file: str
    held: str
    dead: str
    draft: str
    patch: int
    repair: int
    review: int


@cache
def _app():
    return create_app(None)


def app_of(workspace):
    """Always the same one, since a new one takes half a second over its first request."""
    _app().state.workspace, _app().state.readiness = workspace, {}
    return _app()


def as_role(app, role, *entitlements, name=None):
    token = create_token(app.state.workspace, name or f"{role}-1", role, entitlements, by="tests").secret
    return TestClient(app, headers={"Authorization": f"Bearer {token}"}, follow_redirects=False)


def texts(name, url="https://port.example/depths.csv", fields=_ONE_FIELD, **entry):
    ref = entry.pop("schema_ref", f"{name}@v1")
    whole = {"name": name, "owner": "pilots", "transport": {"url": url}, "container": "csv", "schema_ref": ref} | entry
    contracts = {ref: json.dumps({"schema": ref, "fields": list(fields)})} if fields else {}
    return {"entry_text": json.dumps(whole), "contracts": contracts}


def work(workspace):
    asyncio.run(Worker(workspace, crawl_settings({"RETRY_ENABLED": "0"}), "tests").work(idle_seconds=0))


def furnish(space, site, name, **entry):
    """The policy must allow one attempt, so that a failure is a dead letter."""
    workspace, container = Workspace.find(), {"kind": "html", "rows": "li.berth"}
    url = site.serve(f"/{name}/1", page(ROWS), HTML)[:-1] + "{n}"
    discovery = {"kind": "template", "params": {"n": {"range": [1, 2]}}}
    space.add(name, url, list(FIELDS), container, discovery=discovery, review={"min_confidence": 1}, **entry)
    runs, others = [], [(f"{berth} 2", depth, cargo) for berth, depth, cargo in ROWS]
    for second in (page(others), page(others, depth="x9"), "<html><body><p>Closed</p></body></html>"):
        site.serve(f"/{name}/2", second, HTML)
        runs.append(space.run(name))
    assert [run["state"] for run in runs] == ["published", "published", "quarantined"]
    del site.routes[f"/{name}/2"]
    dead = fleet.trigger(workspace, name, by="tests").run_id
    work(workspace)
    new = texts(f"{name}-next", site.url + "/next", list(FIELDS), container=container, **entry)
    sample = drafts.Sample("next.html", page(ROWS).encode(), site.url + "/next", HTML)
    draft = drafts.submit(workspace, **new, by="tests", sample=sample)
    patched = new["entry_text"].replace("pilots", "tugs")
    patch = patches.offer(workspace, draft, patched, by="model:tests", summary="Another owner.")
    file = workspace.folders(workspace.ledger.runs.matching(runs[1]["run_id"])[0]).raw.listed()[0].path.name
    repair, review = workspace.ledger.repairs.newest(name)[0].id, list_reviews(workspace, name)[0].id
    return Things(name, runs[1]["run_id"], file, runs[2]["run_id"], dead, draft.id, patch.number, repair, review)


def requests_about(things):
    """A request that is in order for each route of the API, as the path's values, the query and the JSON."""
    name, run, draft = {"name": things.name}, {"run_id": things.run}, {"draft": things.draft}
    shape, revision = {"reference": things.draft}, {"revision": "0"}
    repair, review, patch = {"number": things.repair}, {"number": things.review}, draft | {"number": things.patch}
    raw, of_source, ids = run | {"file": things.file}, {"source": things.name}, {"ids": [things.review]}
    return {
        "GET /me": ({}, {}, None),
        "GET /fleet": ({}, {}, None),
        "GET /sources": ({}, {}, None),
        "GET /sources/{name}": (name, {}, None),
        "GET /sources/{name}/trend": (name, {}, None),
        "GET /sources/{name}/flow": (name, {}, None),
        "GET /sources/{name}/export": (name, {}, None),
        "GET /sources/{name}/trace": (name, {"where": "berth=Oil jetty"}, None),
        "GET /sources/{name}/versions": (name, {}, None),
        "GET /sources/{name}/versions/{number}": (name | {"number": 1}, {}, None),
        "GET /search": ({}, {"q": "depth"} | of_source, None),
        "GET /runs": ({}, of_source, None),
        "GET /runs/{run_id}": (run, {}, None),
        "GET /runs/{run_id}/rows": (run, {}, None),
        "GET /runs/{run_id}/rejects": (run, {}, None),
        "GET /runs/{run_id}/origin": (run, {"row": 0, "field": "depth"}, None),
        "GET /runs/{run_id}/files/{file}": (raw, {}, None),
        "GET /runs/{run_id}/files/{file}/page": (raw, {}, None),
        "GET /inbox": ({}, of_source, None),
        "GET /alerts": ({}, of_source, None),
        "GET /audit": ({}, {"subject": things.name}, None),
        "GET /spending": ({}, {}, None),
        "GET /repairs": ({}, of_source, None),
        "GET /repairs/{number}": (repair, {}, None),
        "GET /repairs/{number}/pages/{side}": (repair | {"side": "after"}, {}, None),
        "GET /reviews": ({}, {"run_id": things.run}, None),
        "GET /reviews/{number}": (review, {}, None),
        "GET /dead-letters": ({}, of_source, None),
        "GET /drafts": ({}, {}, None),
        "GET /drafts/{draft}": (draft, {}, None),
        "GET /shapes/{reference}": ({"reference": things.name}, {}, None),
        "GET /shapes/{reference}/page": (shape, {}, None),
        "GET /shapes/{reference}/flow": (shape, {}, None),
        "GET /shapes/{reference}/elements/{element}": (shape | {"element": 6}, {}, None),
        "GET /tokens": ({}, {}, None),
        "POST /tokens": ({}, {}, {"name": "passing", "role": "viewer"}),
        "DELETE /tokens/{token}": ({"token": "passing"}, {}, None),
        "POST /sources/{name}/runs": (name, {}, None),
        "POST /sources/{name}/backfill": (name, {}, {"start": "2026-07-01", "end": "2026-07-02"}),
        "POST /sources/{name}/pause": (name, {}, None),
        "POST /sources/{name}/resume": (name, {}, None),
        "POST /sources/{name}/changes": (name, {}, texts(things.name) | {"base_version": 9}),
        "POST /sources/{name}/promotion": (name, {}, None),
        "POST /sources/{name}/rollback": (name, {}, {}),
        "POST /proposals": ({}, {}, {"url": "depths.csv"}),
        "POST /proposals/upload": ({}, {}, None),
        "POST /drafts": ({}, {}, {"sources": [{"entry_text": "name: ["}]}),
        "PUT /drafts/{draft}": (draft, {}, texts("other") | revision),
        "POST /drafts/{draft}/enhance": (draft, {}, None),
        "POST /drafts/{draft}/patches/{number}/apply": (patch, {}, None),
        "POST /drafts/{draft}/patches/{number}/reject": (patch, {}, None),
        "POST /drafts/{draft}/submit": (draft, {}, None),
        "POST /shapes/{reference}/preview": (shape, {}, {}),
        "POST /shapes/{reference}": (shape, {}, revision),
        "POST /shapes/{reference}/elements/{element}": (shape | {"element": 6}, {}, revision | {"name": "more"}),
        "POST /drafts/{draft}/approve": (draft, {}, revision),
        "POST /drafts/{draft}/reject": (draft, {}, {}),
        "POST /dead-letters/{run_id}/retry": ({"run_id": things.dead}, {}, None),
        "POST /dead-letters/{run_id}/dismiss": ({"run_id": things.dead}, {}, None),
        "POST /reviews/{number}/correct": (review, {}, {"values": {"depth": "3.5"}}),
        "POST /reviews/accept": ({}, {}, ids),
        "POST /reviews/reject": ({}, {}, ids),
        "POST /repairs/{number}/accept": (repair, {}, None),
        "POST /repairs/{number}/revoke": (repair, {}, None),
        "POST /runs/{run_id}/reject": ({"run_id": things.held}, {}, None),
        "POST /runs/{run_id}/release": ({"run_id": things.held}, {}, None),
        "POST /sources/{name}/retire": (name, {}, None),
        "POST /sources/{name}/reinstate": (name, {}, None),
    }


def send(client, route, things):
    (method, path), (values, query, body) = route.split(), requests_about(things)[route]
    return client.request(method, API + path.format(**values), params=query, json=body)
