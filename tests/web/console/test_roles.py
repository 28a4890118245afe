"""Every route of the console against every role."""

import re

from catalog_crawler.operations.history import audit_trail
from tests.web.console.test_parity import ROUTES
from tests.web.test_entitlements import MISSING
from tests.web.test_roles import ROLES
from tests.web.world import as_role

TABLE = {
    "viewer author approver admin agent": "GET /new · GET /search",
    "viewer author approver admin": """
        GET / · GET /inbox · GET /audit · GET /spending · GET /reviews · GET /reviews/{number}
        GET /sources/{name} · GET /sources/{name}/data · GET /sources/{name}/versions
        GET /runs/{run_id} · GET /runs/{run_id}/origin
        GET /runs/{run_id}/files/{file} · GET /runs/{run_id}/files/{file}/page
        GET /repairs/{number} · GET /repairs/{number}/{side} · GET /drafts/{draft}
        GET /shapes/{reference}/fields · GET /shapes/{reference}/pick
        GET /shapes/{reference}/page · GET /shapes/{reference}/flow
    """,
    "author approver admin agent": "POST /sources/{name}/run · POST /new/address · POST /new/file",
    "author approver admin": """
        POST /sources/{name}/backfill · POST /sources/{name}/pause · POST /sources/{name}/resume
        POST /sources/{name}/yaml · POST /drafts/{draft}/submit · POST /drafts/{draft}/yaml
        POST /drafts/{draft}/enhance
        POST /drafts/{draft}/patches/{number}/apply · POST /drafts/{draft}/patches/{number}/reject
        POST /shapes/{reference}/preview · POST /shapes/{reference}/fields · POST /shapes/{reference}/elements/{element}
        POST /dead-letters/{run_id}/retry · POST /dead-letters/{run_id}/dismiss
    """,
    "approver admin": """
        POST /drafts/{draft}/approve · POST /drafts/{draft}/reject
        POST /sources/{name}/rollback · POST /sources/{name}/retire · POST /sources/{name}/reinstate
        POST /runs/{run_id}/release · POST /runs/{run_id}/reject
        POST /repairs/{number}/accept · POST /repairs/{number}/revoke
        POST /reviews/accept · POST /reviews/reject · POST /reviews/{number}/publish
    """,
}
ALLOWED = {route: roles.split() for roles, text in TABLE.items() for route in re.findall(r"[A-Z]+ /\S*", text)}


def visit(client, route, things):
    method, path = route.split()
    number = {"/repairs": things.repair, "/reviews": things.review}.get(path[:8], things.patch)
    values = {"name": things.name, "run_id": things.run, "file": things.file, "number": number, "side": "after"}
    address = path.format(**values, draft=things.draft, reference=things.draft, element=6)
    if method == "GET":
        return client.get(address, params={"row": 0, "field": "depth"})
    form = {"revision": "0", "url": "x", "start": "a", "end": "b", "to": 1, "seen": 1, "ids": things.review}
    return client.post(address, data=form | {"name": "No name", "entry_text": "x"}, files={"file": ("a.csv", b"x")})


def test_a_role_may_use_the_pages_and_forms_that_its_rows_say_and_no_more(world):
    assert {f"{method} {route.path}" for route in ROUTES for method in route.methods} == set(ALLOWED)
    clients = {role: as_role(world.app, role) for role in ROLES}
    before, wrong = audit_trail(world.workspace, None, 1), {}
    for role, client in clients.items():
        for route, roles in ALLOWED.items():
            # What is allowed is asked of things that are not there, so that nothing changes.
            answer = visit(client, route, MISSING if role in roles else world.shown)
            passed = 200 if route.startswith("GET") and "{" not in route else 422 if "/new/" in route else 404
            if answer.status_code != (passed if role in roles else 403):
                wrong[role, route] = answer.status_code
    assert wrong == {} and audit_trail(world.workspace, None, 1) == before
