"""Every route against every role."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from catalog_crawler.operations.access.gate import Access
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.operations.identity.callers import Caller
from catalog_crawler.web.api import sources
from tests.web.world import API, as_role, requests_about, send

ROLES = ("viewer", "author", "approver", "admin", "agent")
TABLE = {
    "viewer author approver admin agent": """
        GET /me · GET /fleet · GET /sources · GET /sources/{name} · GET /sources/{name}/trend · GET /search
        GET /runs · GET /runs/{run_id}
    """,
    "viewer author approver admin": """
        GET /sources/{name}/flow · GET /sources/{name}/export · GET /sources/{name}/trace
        GET /sources/{name}/versions · GET /sources/{name}/versions/{number}
        GET /runs/{run_id}/rows · GET /runs/{run_id}/rejects · GET /runs/{run_id}/origin
        GET /runs/{run_id}/files/{file} · GET /runs/{run_id}/files/{file}/page
        GET /inbox · GET /alerts · GET /audit · GET /spending · GET /dead-letters
        GET /repairs · GET /repairs/{number} · GET /repairs/{number}/pages/{side} · GET /reviews · GET /reviews/{number}
        GET /drafts · GET /drafts/{draft}
        GET /shapes/{reference} · GET /shapes/{reference}/page · GET /shapes/{reference}/flow
    """,
    "author approver admin agent": """
        POST /sources/{name}/runs · POST /proposals · POST /proposals/upload · POST /drafts
    """,
    "author approver admin": """
        POST /sources/{name}/backfill · POST /sources/{name}/pause · POST /sources/{name}/resume
        POST /sources/{name}/changes · POST /sources/{name}/promotion
        PUT /drafts/{draft} · POST /drafts/{draft}/submit · POST /drafts/{draft}/enhance
        POST /drafts/{draft}/patches/{number}/apply · POST /drafts/{draft}/patches/{number}/reject
        POST /shapes/{reference} · POST /shapes/{reference}/preview
        GET /shapes/{reference}/elements/{element} · POST /shapes/{reference}/elements/{element}
        POST /dead-letters/{run_id}/retry · POST /dead-letters/{run_id}/dismiss
    """,
    "approver admin": """
        POST /drafts/{draft}/approve · POST /drafts/{draft}/reject
        POST /sources/{name}/rollback · POST /sources/{name}/retire · POST /sources/{name}/reinstate
        POST /runs/{run_id}/release · POST /runs/{run_id}/reject
        POST /repairs/{number}/accept · POST /repairs/{number}/revoke
        POST /reviews/accept · POST /reviews/reject · POST /reviews/{number}/correct
    """,
    "admin": "GET /tokens · POST /tokens · DELETE /tokens/{token}",
}
ALLOWED = {route: roles.split() for roles, text in TABLE.items() for route in re.findall(r"[A-Z]+ /\S+", text)}
FOR_ALL_ROLES = ("GET /metrics", f"GET {API}/openapi.json", "POST /mcp", "POST /sign-out")
OPEN = re.compile(r"GET /(healthz|readyz|sign-in(/link|/provider|/callback)?|static/.*)|POST /sign-in")


def routes_of(app):
    return {
        f"{method} {route.path}": route.endpoint
        for route in iter_route_contexts(app.routes)
        for method in getattr(route, "methods", None) or ()
        if method != "HEAD"
    }


def test_every_route_has_its_row(world):
    routes = routes_of(world.app)
    of_api = {route.replace(API, "") for route in routes if f" {API}/" in route and route not in FOR_ALL_ROLES}
    assert of_api == set(ALLOWED) == set(requests_about(world.shown))
    others = [route for route in routes if f" {API}/" not in route and route not in FOR_ALL_ROLES]
    # The console's have their table in console/test_roles.py.
    assert [route for route in others if not OPEN.fullmatch(route) and not hasattr(routes[route], "mirrors")] == []


@pytest.mark.parametrize("role", ROLES)
def test_a_role_may_do_what_its_rows_say_and_no_more(world, role):
    with as_role(world.app, role) as client:
        answers = {route: send(client, route, world.shown) for route in requests_about(world.shown)}
        assert {r for r, answer in answers.items() if answer.status_code != 403} == {
            route for route, roles in ALLOWED.items() if role in roles
        }
        assert {r: answer.text for r, answer in answers.items() if answer.status_code in (401, 500)} == {}
        assert [r for r, answer in answers.items() if str(world.home.parent) in answer.text] == []
        assert all(client.request(*route.split()).status_code not in (401, 403) for route in FOR_ALL_ROLES)


def test_nothing_but_the_probes_and_the_sign_in_is_open(world):
    for headers in ({}, {"Authorization": "Bearer cct_guess"}, {"Cookie": "catalog_session=ccs_guess"}):
        with TestClient(world.app, headers=headers, client=("127.0.0.1", 50000)) as client:
            for route in (*routes_of(world.app), "GET /nowhere"):
                if not OPEN.fullmatch(route):
                    assert client.request(*re.sub(r"{\w+}", "1", route).split()).status_code == 401, route
    assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200


def test_an_operation_that_is_called_as_a_function_checks_the_same(world):
    with pytest.raises(NotAllowed):
        sources.pause(Access(world.workspace, Caller("viewer-1", "viewer")), "berths")
    assert sources.pause(Access(world.workspace, Caller("author-1", "author")), "berths")["paused_by"] == "author-1"
