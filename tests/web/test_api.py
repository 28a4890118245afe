import json

import pytest

from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web import guard
from tests.support import HTML, field
from tests.web.world import API, app_of, as_role, texts, work

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def test_from_an_address_to_rows_under_each_callers_name(backend, space, site):
    space.write("policy.yaml", {"allow_private_hosts": ["127.0.0.1"], "approvals": {"second_person": True}})
    app = app_of(workspace := Workspace.find())
    first, second = (as_role(app, "approver", name=name) for name in ("first", "second"))
    url = site.serve("/depths.csv", "berth,depth\n=north,12.25\nsouth,9.75\n")
    made = first.post(f"{API}/proposals", json={"url": url, "name": "depths"})
    assert (made.status_code, made.json()["status"]) == (201, "pending_human_approval"), made.text
    place = f"{API}/drafts/{made.json()['id']}"
    seen = first.get(place).json()
    edit = {"entry_text": seen["entry_text"] + "politeness: {max_rps: 500}\n", "revision": seen["revision"]}
    revision = first.put(place, json=edit).json()["revision"]

    assert second.put(place, json=edit).status_code == 409
    assert second.post(f"{place}/approve", json={"revision": seen["revision"]}).status_code == 409
    assert first.post(f"{place}/approve", json={"revision": revision}).status_code == 403
    assert (
        second.post(f"{place}/approve", json={"revision": revision, "by": "third"}).json()["errors"][0]["field"] == "by"
    )
    assert second.post(f"{place}/approve", json={"revision": revision, "owner": "pilots"}).json()["version"] == 1

    accepted = first.post(f"{API}/sources/depths/runs", headers={"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"})
    assert (accepted.status_code, accepted.headers["x-trace-id"]) == (202, TRACE)
    work(workspace)
    run = first.get(f"{API}/runs/{accepted.json()['run_id']}").json()
    assert (run["state"], run["records"], run["trace_id"]) == ("published", 2, TRACE)
    assert first.get(f"{API}/sources/depths/export").text == "berth,depth\n'=north,12.25\nsouth,9.75\n"
    (origin,) = first.get(f"{API}/sources/depths/trace", params={"where": "berth=south"}).json()["items"]
    assert first.get(f"{API}/runs/{run['run_id']}/files/{origin['raw_file']}").text.endswith("south,9.75\n")
    lines = first.get(f"{API}/audit").json()["items"]
    assert [(line["actor"], line["action"]) for line in reversed(lines)][:4] == [
        *(("first", "propose"), ("first", "edit_draft"), ("second", "approve"), ("first", "trigger"))
    ]
    for path in ("runs", "alerts", "inbox", "spending", "reviews", "fleet", "sources/depths/trend", "drafts"):
        assert first.get(f"{API}/{path}").status_code == 200, path


def test_a_change_names_the_version_that_it_was_made_from(world):
    client, place = as_role(world.app, "approver"), f"{API}/sources/berths"
    change = {"entry_text": client.get(place).json()["entry_text"].replace('"tests"', '"tugs"'), "base_version": 1}
    draft = client.post(f"{place}/changes", json=change).json()
    assert '+ "owner": "tugs"' in draft["diff"] and client.get(place).json()["owner"] == "tests"
    assert client.post(f"{API}/drafts/{draft['id']}/approve", json={"revision": draft["revision"]}).status_code == 200
    stale = client.post(f"{place}/changes", json=change)
    assert (stale.status_code, stale.json()["errors"][0]["field"]) == (409, "base_version")
    assert client.get(f"{place}/versions/2").json()["diff"] == draft["diff"]
    assert client.post(f"{place}/rollback", json={"base_version": 1}).status_code == 409
    assert client.post(f"{place}/rollback", json={"base_version": 2}).json()["owner"] == "tests"


def test_each_decision_takes_effect(world):
    client, own = as_role(world.app, "approver"), world.shown

    def post(path, **body):
        answer = client.post(f"{API}/{path}", json=body or None)
        assert answer.is_success, answer.text
        return answer.json()

    post(f"reviews/{own.review}/correct", values={"depth": "3.5"})
    assert post("reviews/accept", ids=[own.review + 1])["accepted"] == 1
    assert post("reviews/reject", ids=[own.review + 2, own.review + 3]) == {"rejected": 2}
    assert post(f"repairs/{own.repair}/accept")["decided_by"] == "approver-1"
    assert post(f"runs/{own.held}/reject")["decision"] == "rejected"
    post(f"dead-letters/{own.dead}/dismiss")
    assert "tugs" in post(f"drafts/{own.draft}/patches/{own.patch}/apply")["entry_text"]
    assert post(f"drafts/{own.draft}/reject", reason="Not needed")["status"] == "rejected"
    assert client.get(f"{API}/inbox").json()["items"] == []
    rows = client.get(f"{API}/sources/berths/export", params={"format": "json"}).json()
    assert len(rows) == 6 and rows[4]["depth"] == "3.50"


def test_bulk_registration_reports_each_and_pages_hold_each_once(world):
    client = as_role(world.app, "admin")
    wanted = [texts("a"), texts("b", container="cvs"), texts("berths", schema_ref="other@v1"), texts("c"), texts("a")]
    done = client.post(f"{API}/drafts", json={"sources": wanted}).json()
    assert (done["queued"], [one["status"] for one in done["results"]]) == (2, [201, 422, 409, 201, 409])
    assert done["results"][1]["errors"][0]["field"].startswith("container")
    for path in ("sources", "runs", "drafts", "audit", "reviews"):
        whole, paged, query = client.get(f"{API}/{path}").json(), [], {"limit": 2}
        while query.get("cursor", True):
            page = client.get(f"{API}/{path}", params=query).json()
            paged, query["cursor"] = paged + page["items"], page["next"]
        assert paged == whole["items"] and len(paged) > 2 and whole["next"] is None


def test_an_agents_entry_and_anyones_address_stay_off_this_machine(world):
    agent, author = as_role(world.app, "agent"), as_role(world.app, "author")
    url = world.site.serve("/own.csv", "x,y\n1,2\n")
    (result,) = agent.post(f"{API}/drafts", json={"sources": [texts("inside", url)]}).json()["results"]
    assert result["status"] == 422 and "private address" in result["detail"]
    (file := world.home / "own.csv").write_text("x,y\n1,2\n")
    for place in (url, str(file), file.as_uri()):
        answer = author.post(f"{API}/proposals", json={"url": place})
        assert answer.status_code in (403, 422) and (
            "private" in answer.text or "cannot be read from here" in answer.text
        )
    assert "/own.csv" not in [visit.path for visit in world.site.visits]


def test_triggers_are_limited_for_each_caller(world):
    (world.home / "policy.yaml").write_text("fleet: {triggers_per_hour: 1}")
    agent, place = as_role(world.app, "agent"), f"{API}/sources/berths/runs"
    assert agent.post(place).status_code == 202
    refused = agent.post(place)
    assert refused.status_code == 429 and 3000 < int(refused.headers["retry-after"]) <= 3600
    assert as_role(world.app, "author").post(place).status_code == 202


@pytest.mark.parametrize(
    ("method", "path", "content", "named"),
    [
        ("GET", "runs?limit=0", None, "limit"),
        ("GET", "runs?source=a%00b", None, "source"),
        ("GET", "sources?health=fine", None, "health"),
        ("GET", "repairs/99999999999999999999", None, "number"),
        ("GET", "sources/berths/trace?where=depth", None, "where"),
        ("POST", "sources/berths/runs", '{"window": "soon"}', "window"),
        ("POST", "sources/berths/pause", '{"reason": "a\\u0000"}', "reason"),
        ("POST", "drafts", '{"sources": [{"entry_text": "\\ud83d"}]}', "sources.0.entry_text"),
        ("POST", "tokens", '{"name": "a", "role": "viewer", "expires": "-1d"}', "expires"),
        ("POST", "tokens", '{"name": "catalog-crawler", "role": "viewer"}', "name"),
        ("POST", "proposals", '{"url": ', "body"),
        ("POST", "proposals", "[" * 100_000, "body"),
        ("POST", "proposals/upload", "{}", "file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_names_the_field(world, method, path, content, named):
    headers = {"Content-Type": "application/json"}
    answer = as_role(world.app, "admin").request(method, f"{API}/{path}", content=content, headers=headers)
    problem = answer.json()
    assert answer.status_code == problem["status"] in (400, 422)
    assert named in ([error["field"] for error in problem["errors"]] or problem["detail"])


def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_so(world, monkeypatch):
    monkeypatch.setattr(guard, "MOST_BODY_BYTES", 100)
    monkeypatch.setattr(guard, "MOST_UPLOAD_BYTES", 1000)
    client, body = as_role(world.app, "author"), json.dumps({"url": "x" * 200}).encode()
    for content in (body, iter([body])):
        assert client.post(f"{API}/proposals", content=content).status_code == 413
    upload = f"{API}/proposals/upload"
    assert client.post(upload, files={"file": ("a.csv", "x,y\n" + "1,2\n" * 50)}).status_code == 201
    assert client.post(upload, files={"file": ("a.csv", "x,y\n" + "1,2\n" * 500)}).json()["detail"].startswith("file:")


def test_collected_bytes_never_run_and_faults_tell_nothing(space, site, monkeypatch):
    url = site.serve("/page.html", "<p>1</p><script>alert(1)</script>", HTML)
    space.add("page", url, [field("x", extract={"strategy": "css", "selector": "p"})], "html")
    run, client = space.run("page")["run_id"], as_role(app_of(Workspace.find()), "viewer")
    name = client.get(f"{API}/runs/{run}").json()["raw_files"][0]["file"]
    headers = client.get(f"{API}/runs/{run}/files/{name}").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("application/octet-stream", "nosniff")
    assert headers["content-disposition"].startswith("attachment") and "sandbox" in headers["content-security-policy"]

    next(space.home.glob(f"data/raw/**/{name}")).write_text("altered")
    altered = client.get(f"{API}/runs/{run}/files/{name}")
    assert altered.status_code == 409 and altered.json()["detail"].startswith("data/raw/page/")
    monkeypatch.setattr("catalog_crawler.operations.status.sources", lambda *_: {}["the inner cause"])
    fault = client.get(f"{API}/sources")
    assert fault.status_code == 500 and "inner" not in fault.text
    assert "default-src 'none'" in fault.headers["content-security-policy"]


def test_a_proposal_replaces_no_draft_of_another_place(world):
    author = as_role(world.app, "author")
    files = [("prices.csv", f"item,price\nrope,{price}\ntar,4\n") for price in (1, 2, 2)]
    made = [author.post(f"{API}/proposals/upload", files={"file": file}).json() for file in files]
    assert [one["name"] for one in made] == ["prices", "prices-2", "prices-2"]
    waiting = {one["id"] for one in author.get(f"{API}/drafts").json()["items"]}
    assert [one["id"] in waiting for one in made] == [True, False, True]
    assert f"{made[0]['id']} waits for a person" in author.post(f"{API}/sources/prices/runs").json()["detail"]


def test_a_window_for_a_source_without_periods_is_to_be_left_out(world):
    answer = as_role(world.app, "agent").post(f"{API}/sources/berths/runs", json={"window": "2026-07-01/2026-07-02"})
    assert answer.status_code == 422 and answer.json()["detail"].endswith("Leave the window out.")
