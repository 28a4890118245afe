import json
import os

import pytest

from catalog_crawler.operations.fixtures import replay
from catalog_crawler.storage import private
from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.errors import ZonesError
from catalog_crawler.storage.s3 import bucket, cache
from catalog_crawler.storage.workspace import Workspace
from tests.crawling.auth.publishers import Issuer, add_pages
from tests.crawling.helpers import FIELDS, ONE_TRY, ROWS, add_files
from tests.operations.berths import ROWS as BERTHS
from tests.operations.berths import Berths
from tests.storage.nodes import Attempt, exported

pytestmark = pytest.mark.usefixtures("shared_storage")


@pytest.fixture(autouse=True)
def one_try(shared_storage, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")


def test_each_step_of_a_run_s_life_works_from_an_empty_disk(site, space, s3_server, zones_url, next_node):
    rows = "n\n" + "".join(f"{n}\n" for n in range(200))
    space.add("s", site.serve("/a.csv", rows + "x\n"), FIELDS)
    home, first = next_node(), space.run("s")
    assert (first["state"], first["quarantined"]) == ("published", 1)
    assert not [path for path in home.rglob("[!.]*") if path.is_file()]

    next_node(), s3_server.requests.clear()
    assert space.run("s")["same_as"] == first["run_id"]
    assert [request for request in s3_server.requests if request[0] != "GET" or ".csv" in request[1]] == []
    next_node()
    assert exported(space) == list(range(200))
    next_node()
    (traced,) = space.cli("trace", "s", "--where", "n=7", "--json").json
    assert traced["raw_file"].startswith(f"{zones_url}/raw/s/") and traced["raw_file"].endswith("000001.csv")
    shown = space.cli("show", first["run_id"], "--json").json
    assert len(shown["first_rejects"]) == 1

    next_node()
    (rebuilt,) = space.cli("reprocess", "s", "--json").json
    assert [key.rpartition("run_id=")[2] for key in s3_server.keys(f"{zones_url}/curated")] == [
        f"{rebuilt['run_id']}/{name}" for name in ("_manifest.json", "part-00000.parquet")
    ]
    next_node()
    assert exported(space) == exported(space, "--run", first["run_id"]) == list(range(200))


def test_a_held_run_is_released_elsewhere_and_no_raw_object_is_written_twice(site, space, s3_server, next_node):
    berths, deeper = Berths(space, site), tuple((name, f"2{n}.35", cargo) for n, (name, _, cargo) in enumerate(BERTHS))
    berths.collect()
    held = berths.collect(deeper, depth_label="Clearance")
    assert held["state"] == "quarantined"
    next_node()
    assert space.cli("release", held["run_id"], "--by", "tests", "--json").json["state"] == "published"
    next_node()
    assert berths.exported() == deeper
    written = [path for method, path in s3_server.requests if method == "PUT" and "/raw/" in path]
    assert len(written) == len(set(written)) == 5


def test_increments_conditional_requests_and_failed_runs_hold_across_nodes(
    site, space, s3_server, zones_url, next_node
):
    def tagged(visit):
        is_same = visit.headers.get("If-None-Match") == '"1"'
        visit.reply("" if is_same else ROWS, 304 if is_same else 200, {"ETag": '"1"'})

    site.routes["/t.csv"] = tagged
    space.add("t", f"{site.url}/t.csv", FIELDS)
    space.add("s", site.serve("/a.csv", ROWS), FIELDS, discovery={"incremental": True})
    add_files(site, space, 2, "f")
    del site.routes["/f/2.csv"]
    failed = space.run("f", *ONE_TRY)
    assert failed["state"] == "failed"
    for state in ("published", "unchanged"):
        next_node()
        assert space.run("s")["state"] == space.run("t")["state"] == state
    assert site.visits[-1].headers["If-None-Match"] == '"1"'
    workspace = Workspace.find()
    (record,) = workspace.ledger.runs.matching(failed["run_id"])
    assert workspace.folders(record).raw.files()[0].path.read_text() == "n\n1\n"


@pytest.mark.parametrize(
    ("place", "arrives", "stays_down", "state"),
    [
        ("/raw/", False, True, "failed"),
        ("/part-", False, False, "failed"),
        ("/commits/", False, False, "failed"),
        ("/commits/", True, False, "published"),
        ("/commits/", False, True, "running"),
        ("/commits/", True, True, "running"),
        ("/_manifest", False, True, "running"),
    ],
)
def test_a_fault_of_the_store_never_gives_half_a_run_or_two(
    site, space, s3_server, zones_url, place, arrives, stays_down, state
):
    space.add("s", site.serve("/a.csv", ROWS), FIELDS, discovery={"incremental": True})
    struck = []

    def fault(method, path, carry_out):
        if struck:
            return 503 if stays_down else carry_out()
        if method != "PUT" or place not in path:
            return carry_out()
        struck.append(arrives and carry_out())
        return 503

    s3_server.fault = fault
    done = space.cli("run", "s")
    s3_server.fault = None
    assert struck and [run["state"] for run in space.cli("runs", "--json").json] == [state]
    assert done.code == (state != "published")
    said = {"failed": "the store answered 503", "running": "not known whether", "published": "3 rows"}[state]
    assert said in done.out + done.err
    assert space.cli("run", "s").code == 0
    assert exported(space) == [1, 2, 3]
    names = [key.rpartition("/")[2] for key in s3_server.keys(f"{zones_url}/curated")]
    assert names == ["_manifest.json", "part-00000.parquet"]


def test_a_commit_that_the_client_sends_again_counts_once(space, s3_server, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    attempt, lost = Attempt(Workspace.find()).stage(1), []

    def lose_an_answer(method, path, carry_out):
        answer = carry_out()
        return 500 if method == "PUT" and "/commits/" in path and not lost and not lost.append(path) else answer

    s3_server.fault = lose_an_answer
    attempt.publish()
    assert lost and attempt.published() == [1]


def test_an_altered_part_is_named_and_a_stray_one_is_not_read(space, s3_server):
    (attempt := Attempt(Workspace.find()).stage(1)).publish()
    name, _, prefix = attempt.folders.curated_uri.removeprefix("s3://").partition("/")
    s3_server.client.put_object(Bucket=name, Key=f"{prefix}/part-00001.parquet", Body=b"stray")
    assert attempt.published() == [1]
    (attempt.folders.curated / "part-00000.parquet").unlink()
    s3_server.client.put_object(Bucket=name, Key=f"{prefix}/part-00000.parquet", Body=b"other")
    with pytest.raises(ZonesError, match=r"s3://.*part-00000.parquet is missing or altered"):
        attempt.published()


def test_a_large_file_goes_in_pieces_and_is_never_overwritten(zones_url, tmp_path, monkeypatch):
    monkeypatch.setattr(bucket, "PIECE_BYTES", 5 * 2**20)
    store, path = bucket.Bucket(zones_url), tmp_path / "body"
    path.write_bytes(first := bytes(5 * 2**20) + b"a")
    store.add("body", path)
    path.write_bytes(first[:-1] + b"b")
    with pytest.raises(ZonesError, match="never overwritten"):
        store.add("body", path)
    assert store.read("body") == first


def test_the_cache_drops_what_is_least_used_but_not_what_is_in_use(space, monkeypatch):
    monkeypatch.setenv("CATALOG_CACHE_MB", "0")
    workspace = Workspace.find()
    old, fresh, running = (Attempt(workspace, run_id=name).stage(1) for name in ("old", "fresh", "running"))
    workspace.ledger.runs.start(running.record)
    for attempt in (old, fresh):
        attempt.publish(), attempt.published()
    for folder in (old.folders.curated, running.folders.staging):
        os.utime(folder, (0, 0))
    monkeypatch.setattr(cache, "TRIM_EVERY_SECONDS", 0)
    workspace.zones.cache.trim_if_due()
    assert [path.is_dir() for path in (old.folders.curated, fresh.folders.curated, running.folders.staging)] == [
        0,
        1,
        1,
    ]
    assert old.published() == [1]


def test_a_rotated_token_reaches_the_next_node_and_the_ledger_cannot_read_it(site, space, monkeypatch, next_node):
    issuer = Issuer(site, secret="client-secret")
    monkeypatch.setenv("KEY", "client-secret")
    monkeypatch.setenv("REFRESH", issuer.refresh_tokens[0])
    add_pages(space, site, issuer.auth | {"refresh_token": "env:REFRESH"}, issuer.admits)
    for _ in range(2):
        next_node(), issuer.tokens.clear()
        assert space.cli("run", "s").code == 0
    with Workspace.find().ledger.database.reading() as connection:
        stored = str(connection.exec_driver_sql("SELECT * FROM memos").all())
    assert len(issuer.refresh_tokens) == 3 and "private/tokens-" in stored
    assert not [token for token in (*issuer.tokens, *issuer.refresh_tokens) if token in stored]


def test_a_saved_login_is_shared_under_its_secret_and_outlasts_an_outage(space, monkeypatch, next_node):
    def login(secret):
        (file := Workspace.find().private.file("login", "s")).protect_with(secret)
        return file

    def be_down(*_):
        raise LedgerError("down")

    with monkeypatch.context() as patch, pytest.raises(LedgerError):
        patch.setattr(private, "OUTAGE_SECONDS", 0)
        patch.setattr(private.Memos, "write", be_down)
        login("password").write({"cookie": "planted"})
    assert login("password").read() == {"cookie": "planted"}
    next_node()
    assert [login(secret).read() for secret in ("password", "other", None)] == [{"cookie": "planted"}, {}, {}]
    assert "planted" not in json.dumps(Workspace.find().private.file("login", "s").read())


def test_a_fixture_is_replayed_apart_from_the_fleet_s_rows(site, space):
    space.add("s", site.serve("/a.csv", ROWS), FIELDS)
    space.run("s")
    assert space.cli("fixtures", "add", "s").code == 0
    site.serve("/a.csv", "n\n4\n5\n6\n")
    assert space.run("s")["state"] == "published"
    assert replay(Workspace.find(), "s").passed
