import pytest
from sqlalchemy.exc import IntegrityError

from catalog_crawler.storage import audit, copying
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace
from tests.crawling.helpers import FIELDS, ROWS
from tests.storage.nodes import exported


@pytest.fixture
def point(postgres_url, zones_url, monkeypatch):
    def set_both(ledger=postgres_url, zones=zones_url):
        monkeypatch.setenv("CATALOG_LEDGER_URL", ledger)
        monkeypatch.setenv("CATALOG_ZONES_URL", zones)

    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    return set_both


def collect(site, space):
    space.add("s", site.serve("/a.csv", ROWS), FIELDS, discovery={"incremental": True})
    return space.run("s")


def test_a_move_that_was_cut_short_goes_on_and_loses_nothing(site, space, point, s3_server, next_node):
    first, local = collect(site, space), Workspace.find()
    assert space.cli("reprocess", "s").code == 0
    local.private.file("tokens", "first").write({"tokens": "sealed"})
    with local.ledger.database.writing() as connection:
        audit.record(connection, "a\0b", "note", "s", least=float("-inf"))
    before = space.cli("runs", "--json").json
    point()
    assert "Run `catalog-crawler move`" in space.cli("runs").err

    s3_server.fault = lambda method, path, carry_out: 503 if "/superseded/" in path else carry_out()
    assert space.cli("move").code == 1
    assert "is not finished" in space.cli("runs").err
    s3_server.fault = None
    s3_server.requests.clear()
    moved = space.cli("move", "--json").json
    assert (moved["rows"]["runs"], moved["files"]) == (2, 8)
    assert not [path for method, path in s3_server.requests if method == "PUT" and "/raw/" in path]
    assert space.cli("move", "--json").json["was_done"]

    with pytest.raises(IntegrityError, match="was moved"), local.ledger.database.writing() as connection:
        audit.record(connection, "late", "note", "s")
    point("", "")
    assert "was moved. Set CATALOG_LEDGER_URL" in space.cli("runs").err
    point(), next_node()
    assert space.cli("runs", "--json").json == before
    assert exported(space) == exported(space, "--run", first["run_id"]) == [1, 2, 3]
    assert space.run("s")["state"] == "unchanged"
    assert Workspace.find().private.file("tokens", "first").read()["tokens"] == "sealed"


def test_a_busy_workspace_and_a_foreign_target_are_refused(site, space, point, s3_server, postgres, next_node):
    collect(site, space)
    local = Workspace.find()
    assert "Say where to" in space.cli("move").err
    point()
    with local.lock("s"):
        local.ledger.runs.start(RunRecord("id", "s", 1, "s@v1", State.RUNNING, "t", "t"))
        assert "A run of s is under way" in space.cli("move").err
    used = s3_server.new_zones()
    s3_server.client.put_object(Bucket=used.split("/")[2], Key="zones/theirs", Body=b"")
    point(zones=used)
    assert "is not empty" in space.cli("move").err
    other = Workspace(space.home / "other", foreign := postgres.new_database())
    other.ledger.runs.start(RunRecord("id", "t", 1, "t@v1", State.FAILED, "t", "t"))
    point(ledger=foreign)
    assert "another workspace's ledger" in space.cli("move").err
    point("", "")
    assert exported(space) == [1, 2, 3]


def test_a_copy_that_differs_is_not_switched_to(site, space, point, s3_server, monkeypatch):
    collect(site, space)
    point()
    copy = copying.copy_rows
    with monkeypatch.context() as patch:
        patch.setattr(copying, "copy_rows", lambda a, b: (copy(a, b), b.exec_driver_sql("UPDATE runs SET records = 4")))
        assert "the table runs differs" in space.cli("move").err
    name, _, prefix = (url := Workspace.find().zones_url).removeprefix("s3://").partition("/")
    (key,) = (key for key in s3_server.keys(url) if key.endswith(".csv"))
    s3_server.client.put_object(Bucket=name, Key=f"{prefix}/{key}", Body=ROWS.replace("1", "9").encode())
    assert f"{key} differs" in space.cli("move").err
    s3_server.client.delete_object(Bucket=name, Key=f"{prefix}/{key}")
    assert space.cli("move").code == 0 and exported(space) == [1, 2, 3]


def test_the_ledger_may_move_first_and_the_zones_later(site, space, point, next_node):
    collect(site, space)
    point(zones="")
    assert space.cli("move", "--json").json["files"] == 0
    assert space.run("s")["state"] == "unchanged"
    point()
    marker = (space.home / "data/ledger.json").read_bytes()
    assert space.cli("move", "--json").json["files"] == 4
    # As if it had been killed before its last step, and the fleet had gone on.
    space.write("data/ledger.json", marker)
    assert space.cli("reprocess", "s").code == 0 and space.cli("move", "--json").json["was_done"]
    point(zones="")
    assert "the same CATALOG_ZONES_URL" in space.cli("runs").err
    point(), next_node()
    assert exported(space) == [1, 2, 3]
