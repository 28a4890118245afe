"""The SDK's own client, over both transports."""

import asyncio
import fcntl
import json
import os
import socket
import threading
import time
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import polars as pl
import pytest
import uvicorn
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from catalog_crawler.operations.identity import tokens
from catalog_crawler.storage.workspace import Workspace
from tests.support import BIN, field
from tests.web.world import app_of, work

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
TRACEPARENT = f"00-{TRACE}-00f067aa0ba902b7-01"
ARGUMENTS = {
    "list_sources": ["filter"],
    "describe_source": ["name"],
    "trigger_collection": ["name", "window"],
    "get_run_status": ["run_id"],
    "get_run_artifacts": ["run_id", "projection", "artifact"],
    "search_collected": ["query", "filters"],
    "propose_source": ["url_or_sample", "name"],
}


@pytest.fixture
def workspace(space, site):
    space.write("policy.yaml", {"politeness": {"max_rps": 900}})
    url = site.serve("/depths", "berth,depth\nnorth,12.5\nsouth,deep\n" + "west,3\n" * 8)
    fields = [field("berth"), field("depth", "decimal(4,1)", unit="m", required=True)]
    space.add("depths", url, fields, pattern="http-single-file", schedule="rate(1 day)")
    return Workspace.find()


@pytest.fixture
def served(workspace):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app_of(workspace), log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


@asynccontextmanager
async def over_http(url, token, **options):
    headers = {"Authorization": f"Bearer {token}", "traceparent": TRACEPARENT}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content.get("result", result.structured_content)


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result
    return result.content[0].text


async def use_all_seven(client, let_it_run):
    tools = (await client.list_tools()).tools
    assert {tool.name: list(tool.input_schema["properties"]) for tool in tools} == ARGUMENTS
    assert all(tool.output_schema and tool.description for tool in tools)
    basics = {"name": "depths", "pattern": "http-single-file", "owner": "tests", "cadence": "rate(1 day)"}
    assert await call(client, "list_sources", filter="DEPTH") == [basics | {"last_run": None, "health": "new"}]
    assert await call(client, "list_sources", filter={"health": "failing"}) == []
    about = await call(client, "describe_source", name="depths")
    assert about.items() >= (basics | {"schema_ref": "depths@v1", "auth_mode": "anonymous"}).items()
    assert (about["rate_policy"]["max_rps"], about["required_entitlement"]) == (900, None)

    accepted = await call(client, "trigger_collection", name="depths")
    status = await call(client, "get_run_status", run_id=accepted["run_id"])
    assert status["state"] in ("queued", "running") and accepted["accepted_at"].endswith("Z")
    await let_it_run()
    give_up = time.monotonic() + 240
    while status["state"] in ("queued", "running") and time.monotonic() < give_up:
        await asyncio.sleep(0.3)
        status = await call(client, "get_run_status", run_id=accepted["run_id"])
    assert [status[key] for key in ("state", "records", "quarantined", "bytes")] == ["published", 9, 1, 90]
    found = await call(client, "get_run_artifacts", run_id=accepted["run_id"], projection=["depth"])
    assert [found[key] for key in ("schema_version", "row_count", "confidence")] == ["depths@v1", 9, 1]
    assert [one["unit"] for one in found["fields"]] == ["m"] and "north" not in json.dumps(found)
    assert found["curated_uri"].startswith(about["destination"])
    assert 'Did you mean "depth"' in await refusal(
        client, "get_run_artifacts", run_id=found["run_id"], projection="dept"
    )

    assert await call(client, "search_collected", query="north", filters={"owner": None}) == []
    draft = await call(
        client, "propose_source", url_or_sample='[{"ship": "Ada", "tons": 5}, {"ship": "Bo", "tons": 7}]'
    )
    assert (draft["status"], draft["draft_config"]["container"]) == ("pending_human_approval", "json")
    assert [one["type"] for one in draft["inferred_schema"]["fields"]] == ["string", "int"]
    assert "There is no approved source" in await refusal(client, "trigger_collection", name=draft["name"])
    return found


def test_on_stdio_with_no_set_up_a_triggered_run_happens(space, site, workspace):
    asked, answer = threading.Event(), site.routes["/depths"]
    # So the trigger has returned before the run can end.
    site.routes["/depths"] = lambda visit: asked.wait(240) and answer(visit)
    environment = {"CATALOG_HOME": str(space.home), "TRACEPARENT": TRACEPARENT, "CATALOG_LOG_FORMAT": "json"}
    command = StdioServerParameters(command=str(BIN / "catalog-crawler"), args=["mcp"], env=os.environ | environment)

    async def as_a_client():
        async with Client(command) as client:
            found = await use_all_seven(client, lambda: asyncio.to_thread(asked.set))
            own = space.write("own.csv", "x,y\n1,2\n")
            for place in (str(own), own.as_uri(), "own.csv"):
                assert "cannot be read from here" in await refusal(client, "propose_source", url_or_sample=place)
            assert "private" in await refusal(client, "propose_source", url_or_sample=site.url + "/other")
            return found

    found = asyncio.run(as_a_client())
    assert len(pl.read_parquet(Path(found["curated_uri"].removeprefix("file://")) / "*.parquet")) == 9
    assert [visit.path for visit in site.pages_visited] == ["/depths"]
    (line,) = [line for line in space.cli("audit", "--json").json if line["action"] == "trigger"]
    assert line["actor"].startswith("agent:")
    with (space.home / "data/locks/.worker.lock").open() as lock:
        # The worker ends by itself.
        fcntl.flock(lock, fcntl.LOCK_EX)
    logged = [json.loads(line) for line in (space.home / "data/worker.log").read_text().splitlines()]
    assert {line["trace_id"] for line in logged if line.get("run_id") == found["run_id"]} == {TRACE}


def test_over_http_a_token_decides_what_is_seen(space, site, workspace, served):
    url = site.serve("/notes", "note\nThe north channel is dredged to twelve metres\n")
    space.add("zebra", url, [field("note")], entitlement="paid", vectorize=True)
    hidden_run = space.run("zebra")["run_id"]
    outsider, holder, viewer = (
        tokens.create_token(workspace, name, role, held, by="tests").secret
        for name, role, held in (("a", "agent", []), ("b", "agent", ["paid"]), ("c", "viewer", []))
    )

    async def as_clients():
        async with over_http(served, outsider) as client:
            found = await use_all_seven(client, lambda: asyncio.to_thread(work, workspace))
            assert found["raw_uri"].startswith("data/raw/depths/")
            assert [one["name"] for one in await call(client, "list_sources")] == ["depths"]
            for tool in ("describe_source", "trigger_collection"):
                missing = await refusal(client, tool, name="zebro")
                assert await refusal(client, tool, name="zebra") == missing.replace("zebro", "zebra")
            for tool in ("get_run_status", "get_run_artifacts"):
                assert "There is no run" in await refusal(client, tool, run_id=hidden_run)
        async with over_http(served, holder, mode="legacy") as client:
            (hit,) = await call(client, "search_collected", query="north", filters={"source": "zebra"})
            assert (list(hit), hit["run_id"]) == (["chunk", "source", "run_id", "published_at", "score"], hidden_run)
            assert (await call(client, "describe_source", name="zebra"))["required_entitlement"] == "paid"
        async with over_http(served, viewer) as client:
            assert "may not trigger" in await refusal(client, "trigger_collection", name="depths")

    asyncio.run(as_clients())
    assert workspace.ledger.runs.newest("depths", 1)[0].trace_id == TRACE
    assert httpx2.post(served, json={}).status_code == 401
