"""What is behind an entitlement cannot be told from what does not exist."""

import json

from catalog_crawler.storage import audit
from tests.support import field
from tests.web.world import API, ENTITLEMENT, HIDDEN, Things, as_role, requests_about, send, texts

_NO_RUN = "00000000-0000-7000-8000-00000000000"
MISSING = Things("quagga", _NO_RUN + "1", "000001", _NO_RUN + "2", _NO_RUN + "3", "quagga-next:77", 77, 77, 77)


def said(answer, things):
    """With what the caller wrote taken out."""
    body = {key: value for key, value in answer.json().items() if key != "trace_id"}
    text = json.dumps(body)
    for written in (things.draft, things.name, things.run, things.held, things.dead):
        text = text.replace(written, "X")
    return answer.status_code, text.replace(f"repair {things.repair}", "N").replace(f"record {things.review}", "N")


def test_each_route_answers_as_for_a_source_that_is_not_there(world):
    nothing = requests_about(MISSING)
    routes = [route for route, request in requests_about(world.hidden).items() if request != nothing[route]]
    outsider, holder = as_role(world.app, "approver"), as_role(world.app, "approver", ENTITLEMENT)
    refusals = {route: said(send(outsider, route, world.hidden), world.hidden) for route in routes}
    assert refusals == {route: said(send(outsider, route, MISSING), MISSING) for route in routes}
    answers = {route: send(holder, route, world.hidden) for route in routes}
    # No source of these has `vectorize`.
    alike = [r for r in routes if answers[r].status_code > 399 and said(answers[r], world.hidden) == refusals[r]]
    assert len(routes) > 50 and set(alike) <= {"GET /search", "POST /dead-letters/{run_id}/dismiss"}


def test_no_list_count_or_hint_tells_of_it(world):
    lists = ("fleet", "sources", "runs", "drafts", "inbox", "repairs", "reviews", "dead-letters", "alerts", "audit")
    paths = [*(f"{API}/{path}" for path in lists), "/metrics", f"{API}/sources/zebro"]
    outsider, holder = as_role(world.app, "approver"), as_role(world.app, "viewer", ENTITLEMENT)
    assert [path for path in paths if HIDDEN in outsider.get(path).text] == []
    assert [path for path in paths if HIDDEN not in holder.get(path).text] == []
    assert HIDDEN not in outsider.get(f"{API}/drafts/zebro-file").text
    fleet = outsider.get(f"{API}/fleet").json()
    assert sum(fleet["health"].values()) == outsider.get(f"{API}/sources").json()["total"] == 1
    assert "queue" not in fleet and "dead_letters" not in outsider.get("/metrics").text
    assert "catalog_crawler_dead_letters 2.0" in as_role(world.app, "viewer", "*").get("/metrics").text
    of_hidden_run = outsider.get(f"{API}/sources/berths/export", params={"run_id": world.hidden.run})
    assert of_hidden_run.status_code == 404 and HIDDEN not in of_hidden_run.text


def test_a_draft_can_neither_join_it_nor_borrow_its_contract(world):
    def registered(client, other):
        join = {"kind": "join", "source": other, "on": {"berth": "berth"}, "take": ["depth"]}
        each = {"kind": "template", "params": {"b": {"source": other, "field": "berth"}}}
        wanted = [
            texts("joins", fields=[field("berth"), field("depth")], steps=[join]),
            texts("asks", "https://port.example/{b}.csv", discovery=each),
            texts("borrows", fields=(), schema_ref=f"{other}@v1", container={"kind": "html", "rows": "li"}),
        ]
        return client.post(f"{API}/drafts", json={"sources": wanted}).text.replace(other, "X")

    outsider = as_role(world.app, "author")
    assert registered(outsider, HIDDEN) == registered(outsider, "quagga")
    assert json.loads(registered(outsider, HIDDEN))["queued"] == 0
    assert json.loads(registered(as_role(world.app, "author", ENTITLEMENT, name="holder"), HIDDEN))["queued"] == 3
    assert [outsider.get(f"{API}/drafts/{name}").status_code for name in ("joins", "asks")] == [404, 404]

    own = outsider.get(f"{API}/drafts/{world.shown.draft}").json()
    entry = json.loads(own["entry_text"]) | {
        "steps": [{"kind": "join", "source": HIDDEN, "on": {"a": "b"}, "take": ["c"]}]
    }
    edit = outsider.put(
        f"{API}/drafts/{own['id']}", json={"entry_text": json.dumps(entry), "revision": own["revision"]}
    )
    assert edit.status_code == 422 and "no such source" in edit.text


def test_its_name_and_contract_cannot_be_taken_over(world):
    wanted = [texts(HIDDEN), texts(f"{HIDDEN}-next"), texts("own", schema_ref=f"{HIDDEN}@v1")]
    wanted += [texts("locked", entitlement=ENTITLEMENT)]
    outsider = as_role(world.app, "author")
    results = outsider.post(f"{API}/drafts", json={"sources": wanted}).json()["results"]
    assert [one["status"] for one in results] == [409, 409, 409, 403]
    upload = outsider.post(f"{API}/proposals/upload", files={"file": (f"{HIDDEN}-next.csv", "x,y\n1,2\n3,4\n")})
    assert outsider.get(f"{API}/drafts/{upload.json()['id']}").status_code == 200


def test_rows_that_were_joined_stay_hidden_after_the_join_is_gone(world):
    name, outsider, holder = f"{HIDDEN}-mix", as_role(world.app, "viewer"), as_role(world.app, "approver", ENTITLEMENT)
    now = holder.get(f"{API}/sources/{name}").json()
    entry = {key: value for key, value in json.loads(now["entry_text"]).items() if key != "steps"}
    draft = holder.post(
        f"{API}/sources/{name}/changes", json={"entry_text": json.dumps(entry), "base_version": 1}
    ).json()
    approval = holder.post(f"{API}/drafts/{draft['id']}/approve", json={"revision": draft["revision"]})
    assert approval.json()["version"] == 2
    for path in (f"sources/{name}/export", f"runs/{now['last_run']['run_id']}/rows"):
        assert [client.get(f"{API}/{path}").status_code for client in (outsider, holder)] == [404, 200]


def test_a_column_called_source_names_no_source(world):
    join = {"kind": "join", "lookup": [{"source": HIDDEN, "desk": "a"}], "on": {"source": "source"}, "take": ["desk"]}
    author, wanted = as_role(world.app, "author"), texts("wires", fields=[field("source"), field("desk")], steps=[join])
    assert author.post(f"{API}/drafts", json={"sources": [wanted]}).json()["queued"] == 1
    assert author.get(f"{API}/drafts/wires").status_code == 200


def test_a_draft_says_what_its_approval_would_grant(world):
    holder = as_role(world.app, "author", ENTITLEMENT)
    entry = json.loads(holder.get(f"{API}/sources/{HIDDEN}").json()["entry_text"])

    def cautions(**changes):
        change = {"entry_text": json.dumps(entry | changes), "base_version": 1}
        return holder.post(f"{API}/sources/{HIDDEN}/changes", json=change).json()["cautions"]

    assert cautions(description="Harmless.") == []
    said = cautions(
        transport={"url": "https://other.example/{n}"},
        auth={"mode": "bearer", "secret": "env:PORT_TOKEN"},
        politeness={"max_rps": 6000, "respect_robots": False},
        entitlement=None,
        owner="tugs",
    )
    words = ("`env:PORT_TOKEN` with other.example", "another host", "to 6000", "robots", "everyone will see", "to tugs")
    assert [word in caution for word, caution in zip(words, said, strict=True)] == [True] * 6
    assert "It ignores robots.txt." in holder.get(f"/drafts/{HIDDEN}").text


def test_only_admins_see_backups_in_the_audit_trail(world):
    with world.workspace.ledger.database.writing() as connection:
        for action in ("backup", "restore"):
            audit.record(connection, "tests", action, "workspace")
    found = (as_role(world.app, role).get(f"{API}/audit?subject=workspace").json() for role in ("approver", "admin"))
    assert [len(page["items"]) for page in found] == [0, 2]
