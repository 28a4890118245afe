"""With the real model, which is downloaded once into the hub's cache, and a real LanceDB."""

import hashlib
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from catalog_crawler.documents import embedding
from catalog_crawler.operations import search as operation
from catalog_crawler.operations.history import find_run
from catalog_crawler.operations.reprocess import reprocess
from catalog_crawler.operations.stages import stages
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.search import DEFAULT_MODEL
from catalog_crawler.storage.expiry import note_expiry
from catalog_crawler.storage.workspace import Workspace
from tests.documents.samples import add_documents, handbook, library, page
from tests.fleet.cluster import do_upkeep
from tests.support import HTML, field

pytestmark = pytest.mark.usefixtures("one_thread")
LINKS = {"kind": "links"}
FUEL = page("Bunkering", "Diesel is sold at the north pontoon.")


@pytest.fixture
def one_thread(space):
    use_model(space)


def use_model(space, **settings):
    space.write("policy.yaml", {"search": {"threads": 1, **settings}})


def publish(space, site, name, content, **entry):
    url = site.serve(f"/{name}", content, HTML)
    if not (space.home / f"catalog/{name}.yaml").exists():
        add_documents(space, name, url, **{"vectorize": True} | entry)
    run = space.run(name)
    assert run["state"] == "published", run["diagnosis"]
    return run["run_id"]


def hits(space, *arguments):
    done = space.cli("search", "--json", *arguments)
    assert done.code == 0, done.err
    return done.json


def vectorizing(run_id):
    return stages(workspace := Workspace.find(), find_run(workspace, run_id))[-1]


def stored_batches():
    from catalog_crawler.documents.index import Index

    return [chunk["batch"].partition("/")[0] for chunk in Index.open(Workspace.find()).chunks("true")]


def test_from_a_crawl_and_a_review_to_a_hit_that_leads_to_the_raw_page(space, site):
    url = library(site, {"handbook.pdf": handbook(), "fuel.html": FUEL})
    add_documents(space, "papers", url, discovery=LINKS, vectorize=True, review={"min_confidence": 0.9})

    crawl = space.crawl("papers")

    assert crawl.code == 0, crawl.err
    assert hits(space, "trawler", "--mode", "keyword") == []
    (waiting,) = space.cli("review", "list", "--json").json
    assert re.search(r"Trawler +28 m +310.00", space.cli("review", "show", waiting["id"]).out)
    assert space.cli("review", "accept", waiting["id"], "--by", "tests").code == 0
    run, collected = space.cli("runs", "--json").json
    assert run["accepted_from"] == collected["run_id"]
    dues, fuel = hits(space, "what does a fishing boat pay?")[0], hits(space, "where can I refuel")[0]
    assert dues["chunk"].startswith("Port handbook > Harbour dues\n") and "Trawler | 28 m | 310.00" in dues["chunk"]
    assert (dues["source"], dues["run_id"], dues["published_at"]) == ("papers", run["run_id"], run["finished_at"])
    assert (dues["raw"]["url"], dues["raw"]["page"]) == (f"{url}handbook.pdf", 2)
    assert hashlib.sha256(Path(dues["raw"]["path"]).read_bytes()).hexdigest() == dues["raw"]["sha256"]
    assert Path(fuel["raw"]["path"]).read_text() == FUEL
    assert "handbook.pdf, page 2" in space.cli("search", "trawler", "fee").out


def test_modes_filters_and_entitlements(space, site):
    fuel = publish(space, site, "fuel", FUEL, owner="quays")
    space.add(
        "ships",
        site.serve("/ships", "name,note\nAurora,carries grain\nZX81,laid up\n"),
        [field("name"), field("note")],
        vectorize={"text": "The ship {name} {note}"},
    )
    ships = space.run("ships")

    def sources(*arguments):
        return [hit["source"] for hit in hits(space, *arguments)]

    assert hits(space, "wheat cargo", "--mode", "keyword") == []
    assert hits(space, "wheat cargo", "--mode", "vector")[0]["chunk"] == "The ship Aurora carries grain"
    (exact,) = hits(space, "zx81", "--mode", "keyword")
    assert (exact["chunk"], exact["raw"]["position"]) == ("The ship ZX81 laid up", 3)
    for narrowed in (
        ["--source", "fuel"],
        ["--owner", "quays"],
        ["--run", fuel[-8:]],
        ["--until", ships["finished_at"]],
    ):
        assert sources("grain", *narrowed) == ["fuel"]
    assert sources("diesel", "--since", ships["finished_at"]) == ["ships", "ships"]
    workspace = Workspace.find()
    assert [hit.source for hit in operation.search(workspace, "grain", allowed={"fuel"}, limit=1)] == ["fuel"]
    assert operation.search(workspace, "grain", allowed=set()) == []
    for hidden in ({"sources": ["shipz"]}, {"run_id": ships["run_id"]}, {"owner": "tests"}):
        with pytest.raises(InvalidRequest) as refusal:
            operation.search(workspace, "grain", allowed={"fuel"}, **hidden)
        assert "ships" not in str(refusal.value)
    for syntax in ('"diesel', "diesel' OR 1=1 --", "NOT diesel AND (text:*", '{"match": diesel}', "diesel\0\udcff"):
        assert sources("--mode", "keyword", "--", syntax) == ["fuel"]
    assert sources("the ???")
    assert [space.cli("search", *bad).code for bad in ([" "], ["a" * 3000], ["a", "--since", "May"])] == [2, 2, 2]


def test_a_later_run_replaces_the_earlier_and_reuses_its_vectors(space, site):
    sections = "<h2>Water</h2><p>Taps are on each pontoon.</p><h2>Fuel</h2><p>Diesel costs {}.</p>"
    first = publish(space, site, "guide", sections.format("1.50"))
    second = publish(space, site, "guide", sections.format("1.80"))

    assert vectorizing(second)["detail"] == "chunks: 2, newly embedded: 1"
    assert [hit["chunk"] for hit in hits(space, "diesel", "--mode", "keyword")] == ["Fuel\nDiesel costs 1.80."]
    assert stored_batches() == [second, second] and vectorizing(first)["state"] == "skipped"


def test_history_is_kept_on_request_but_a_superseded_run_is_never_found(space, site, monkeypatch):
    first = publish(space, site, "guide", page("Fuel", "Diesel costs 1.50."), vectorize={"history": True})
    second = publish(space, site, "guide", page("Fuel", "Diesel costs 1.80."))
    assert [hit["run_id"] for hit in hits(space, "diesel")] == [second]
    assert {hit["run_id"] for hit in hits(space, "diesel", "--history")} == {first, second}

    with monkeypatch.context() as lagging:
        lagging.setattr(operation, "work_off", lambda *_: [])
        (rebuilt,) = reprocess(Workspace.find(), "guide", [first])
    assert first in stored_batches()
    assert [hit["run_id"] for hit in hits(space, "diesel", "--history")] == [second]

    assert [(run.run_id, run.embedded) for run in operation.catch_up(Workspace.find())] == [(rebuilt.run_id, 0)]
    assert set(stored_batches()) == {second, rebuilt.run_id}


def test_a_series_gives_a_passage_once_and_no_revised_file(space, site):
    add_documents(space, "notes", library(site, {"a.html": FUEL}), discovery=LINKS, vectorize=True)
    space.run("notes")
    library(site, {"a.html": page("Bunkering", "Diesel is sold out.")})
    space.run("notes")
    snapshots = [
        publish(space, site, "fuel", FUEL + "<h1>Water</h1>", discovery={"snapshot_on_pull": True}) for _ in "123"
    ]

    found = hits(space, "diesel", "--source", "fuel", "--mode", "vector", "--limit", "2")
    assert [(hit["chunk"][:5], hit["run_id"]) for hit in found] == [("Bunke", snapshots[-1]), ("Water", snapshots[-1])]
    assert [hit["chunk"] for hit in hits(space, "diesel", "--source", "notes")] == ["Bunkering\nDiesel is sold out."]


def test_a_record_that_came_again_is_found_as_it_is_now(space, site):
    url = site.serve("/tickets", "id,n,note\n1,1,the crane is broken\n2,2,the gate squeaks\n")
    discovery = {"kind": "template", "params": {"mark": {"high_water": "n", "start": "0"}}}
    fields = [field("id"), field("n", "int"), field("note")]
    space.add(
        "tickets",
        url + "?since={mark}",
        fields,
        contract={"key": ["id"]},
        discovery=discovery,
        vectorize={"text": "{note}"},
    )
    space.run("tickets")
    site.serve("/tickets", "id,n,note\n1,3,the crane works again\n")
    until = "--until", space.run("tickets")["started_at"]

    assert [hit["chunk"] for hit in hits(space, "broken crane", "--limit", "1")] == ["the crane works again"]
    assert [hit["chunk"] for hit in hits(space, "broken crane", *until)] == ["the gate squeaks"]
    assert hits(space, "broken crane", "--history")[0]["chunk"] == "the crane is broken"


@pytest.mark.parametrize("by", ["run", "serve"])
def test_a_failure_to_embed_is_pending_and_retried(space, site, by):
    use_model(space, model="./model")
    run_id = publish(space, site, "fuel", FUEL)
    assert vectorizing(run_id)["state"] == "pending" and "cannot be loaded" in vectorizing(run_id)["detail"]
    assert space.cli("index", "--status", "--json").json[0]["pending"] == 1
    assert space.cli("index").code == 1 and hits(space, "diesel") == []

    (space.home / "model").symlink_to(embedding._downloaded(DEFAULT_MODEL))

    if by == "run":
        assert space.run("fuel")["state"] == "unchanged"
    else:
        do_upkeep(Workspace.find())
    assert vectorizing(run_id)["state"] == "done" and len(hits(space, "diesel")) == 1


def test_another_model_is_refused_until_the_index_is_rebuilt(space, site):
    publish(space, site, "fuel", FUEL)
    use_model(space, passage_prefix="passage: ")
    assert "index --rebuild" in space.cli("search", "diesel").err
    assert "was built with" in vectorizing(publish(space, site, "fuel", FUEL + "<p>More.</p>"))["detail"]

    assert space.cli("index", "--rebuild", "--by", "tests").code == 0
    assert len(hits(space, "diesel")) == 1


def test_an_index_that_is_lost_or_of_a_newer_format_is_noticed(space, site, monkeypatch):
    publish(space, site, "fuel", FUEL)
    shutil.rmtree(space.home / "data/index")
    assert "index is gone" in space.cli("search", "diesel").err
    with monkeypatch.context() as newer:
        newer.setattr("catalog_crawler.documents.index.FORMAT_VERSION", 2)
        assert space.cli("index").code == 0 and len(hits(space, "diesel")) == 1
    assert "Upgrade" in space.cli("search", "diesel").err


def test_writers_that_share_no_lock_leave_each_passage_to_be_found_once(space, site, monkeypatch):
    publish(space, site, "water", page("Water", "Taps are on each pontoon."))
    publish(space, site, "fuel", FUEL, vectorize=False)
    add_documents(space, "fuel", f"{site.url}/fuel", vectorize=True)
    monkeypatch.setattr(operation, "_turn", lambda *_, **__: nullcontext(True))

    with ThreadPoolExecutor(3) as nodes:
        tried = [run for runs in nodes.map(lambda _: operation.catch_up(Workspace.find()), range(3)) for run in runs]

    assert tried and not any(run.error for run in tried)
    assert [hit["source"] for hit in hits(space, "diesel")] == ["fuel", "water"]


def test_a_run_that_retention_has_emptied_leaves_the_index(space, site):
    old, new = (publish(space, site, "fuel", page(text), discovery={"snapshot_on_pull": True}) for text in "AB")
    note_expiry(Workspace.find().ledger.database, old, "curated", is_done=True)
    assert space.cli("index", "--json").json[0]["pending"] == 0
    assert stored_batches() == [new]


def test_a_source_that_opts_out_leaves_the_index(space, site):
    publish(space, site, "fuel", FUEL)
    add_documents(space, "fuel", f"{site.url}/fuel")
    assert hits(space, "diesel") == []
    space.cli("index")
    assert stored_batches() == []


@pytest.mark.usefixtures("shared_storage")
def test_the_index_lives_on_s3_with_the_zones(space, site, s3_server, zones_url):
    publish(space, site, "fuel", FUEL)
    (hit,) = hits(space, "diesel")
    assert hit["raw"]["path"].removeprefix(f"{zones_url}/") in s3_server.keys(zones_url)
    assert any(key.startswith("index/") for key in s3_server.keys(zones_url))
    assert not (space.home / "data/index").exists()


def test_without_the_extra_a_run_is_published_and_commands_say_what_to_install(space, site, monkeypatch):
    monkeypatch.setitem(sys.modules, "lancedb", None)
    run_id = publish(space, site, "fuel", FUEL)
    for told in (vectorizing(run_id)["detail"], space.cli("search", "diesel").err, space.cli("index").err):
        assert "catalog-crawler[search]" in told


def test_with_nothing_to_do_nothing_heavy_is_imported(space, site):
    publish(space, site, "fuel", FUEL, vectorize=False)
    script = (
        "import sys; from catalog_crawler.operations.search import Workspace, catch_up; catch_up(Workspace.find()); "
        "print({'lancedb', 'fastembed', 'polars', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    "vectorize, told",
    [({"text": "{nmae}"}, 'Did you mean "name"'), ({"text": "name"}, "names no field"), ("{name}", "true, false or a")],
)
def test_a_wrong_template_is_refused(space, vectorize, told):
    space.add("ships", "http://127.0.0.1/a", [field("name")], approve=False, vectorize=vectorize)
    assert told in space.cli("check", "ships").err
