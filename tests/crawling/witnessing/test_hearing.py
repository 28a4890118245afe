"""When a witness is called and what follows, with one whose answers are set by the test."""

import asyncio
import re
import subprocess
import sys

import pytest

from catalog_crawler.browser.witness.claims import Outcome, Verdict
from catalog_crawler.crawling import witnessing
from catalog_crawler.spec.errors import FetchFailed
from tests.browser.witness.forcing import force_repair
from tests.crawling.witnessing.yard import (
    BY_PLACE,
    INSERTED,
    INTO_THE_NEIGHBOUR,
    NEW,
    SWAPPED,
    TABLE,
    approved_yard,
    mend_into,
    verdicts,
)
from tests.healing.pages import OLD, Design, Yard, cards, lots, page, script, table
from tests.support import HTML, ROOT, css

REDESIGNED = page(table(NEW, SWAPPED))


class Scripted:
    def __init__(self):
        self.pages, self.on_weight = [], "confirmed"

    async def look(self, page):
        self.pages.append(page)
        if self.on_weight == "unavailable":
            raise FetchFailed("The browser is gone.")
        if self.on_weight == "never":
            await asyncio.Event().wait()
        said = dict.fromkeys((claim.name for claim in page.claims), Verdict(Outcome.CONFIRMED, "Seen."))
        return said | {"weight": Verdict(Outcome(self.on_weight), "As scripted.", "label")}


@pytest.fixture
def witness(monkeypatch):
    scripted = Scripted()
    monkeypatch.setitem(witnessing._KINDS, "layout", lambda *_: scripted)
    return scripted


def again(content):
    """Other bytes, so that the run is not `unchanged`."""
    return content + "<!-- -->"


def test_a_repair_is_seen_once_with_the_labels_that_were_approved(space, site, witness):
    yard = approved_yard(space, site)
    assert yard.collect(page(table(lots(9)))) == "published" and yard.run["witness"] is None
    assert yard.collect(REDESIGNED) == yard.collect(again(REDESIGNED)) == "published"
    [seen] = witness.pages
    weight = next(claim for claim in seen.claims if claim.name == "weight")
    assert (weight.labels, weight.values) == (("Weight (kg)",), tuple(row["weight"] for row in NEW))
    assert seen.html == REDESIGNED and yard.run["witness"] is None


def test_values_that_moved_into_a_script_need_not_be_seen(space, site, witness):
    yard = approved_yard(space, site)
    assert yard.collect(page(script(lots(3)))) == "published"
    assert {claim.unseen_because for claim in witness.pages[0].claims} == {"is read from data embedded in the page"}


def test_a_contradicted_repair_comes_back_neither_unseen_nor_by_reprocessing(space, site, witness, monkeypatch):
    yard, witness.on_weight = approved_yard(space, site), "wrong"
    mend_into(monkeypatch, INTO_THE_NEIGHBOUR)
    assert yard.collect(INSERTED) == "quarantined"
    first = yard.run["run_id"]
    assert space.cli("reprocess", "yard", "--run", first).code == 3
    assert space.cli("reject", first).code == 0
    for witness.on_weight in ("unavailable", "inconclusive"):
        assert yard.collect() == "quarantined"
        assert f"In run {first} the witness contradicted weight" in yard.run["diagnosis"]
    assert len(space.curated("yard")) == len(OLD)

    corrected = Design(None, TABLE.rows, BY_PLACE | {"weight": "td:nth-child(6)"})
    Yard(space, site, corrected, required=True)
    assert space.cli("reprocess", "yard", "--run", first).code == 0


def test_a_stored_repair_that_a_sample_contradicted_is_looked_at_whenever_it_is_used(space, site, witness):
    yard = approved_yard(space, site, {"sample": 1})
    force_repair("yard", INTO_THE_NEIGHBOUR)
    assert yard.collect(INSERTED) == "published"
    witness.on_weight = "wrong"
    assert yard.collect(again(INSERTED)) == "quarantined"
    space.write("policy.yaml", {"witness": "layout"})
    assert yard.collect() == "quarantined"

    witness.on_weight = "confirmed"
    assert yard.collect(page(table(lots(50)))) == "published"
    witness.on_weight = "unavailable"
    assert yard.collect(INSERTED) == "quarantined"
    witness.on_weight = "confirmed"
    assert yard.collect() == yard.collect(again(INSERTED)) == "published"
    assert yard.run["witness"] is None


def test_a_person_is_not_asked_twice_about_the_same_verdict(space, site, witness):
    yard, witness.on_weight = approved_yard(space, site, {"sample": 1}), "wrong"
    assert yard.collect(REDESIGNED) == "quarantined"
    held = yard.run["run_id"]
    assert space.cli("release", held, "--by", "ann").code == 0
    assert yard.collect(again(REDESIGNED)) == "published"
    assert (yard.run["witness"][0]["verdict"], yard.run["witness"][0]["released_in"]) == ("wrong", held)


@pytest.mark.parametrize("outcome", ["unavailable", "inconclusive"])
def test_an_entry_cannot_loosen_what_holds_a_run(space, site, witness, outcome):
    yard = Yard(space, site, TABLE, required=True, witness={f"on_{outcome}": "publish"})
    yard.collect(TABLE.build(OLD))
    witness.on_weight = outcome
    space.write("policy.yaml", {"witness": {f"on_{outcome}": "hold"}})
    assert yard.collect(REDESIGNED) == "quarantined" and f"witness.on_{outcome} is hold" in yard.run["diagnosis"]
    assert space.cli("reprocess", "yard", "--run", yard.run["run_id"]).code == 3
    space.write("policy.yaml", {})
    assert yard.collect() == "published" and verdicts(yard.run)["weight"] == outcome


def test_a_repair_that_was_published_with_no_browser_is_seen_later(space, site, monkeypatch, request):
    monkeypatch.setenv("CATALOG_BROWSER", "no-such-browser")
    yard = approved_yard(space, site)
    assert yard.collect(REDESIGNED) == "published"
    assert yard.run["witness"][0]["verdict"] == "unavailable" and "no-such-browser" in yard.run["witness"][0]["reason"]
    request.getfixturevalue("witness").on_weight = "wrong"
    assert yard.collect(again(REDESIGNED)) == "quarantined"


def test_a_witness_that_hangs_is_unavailable(space, site, witness):
    yard, witness.on_weight = approved_yard(space, site, {"timeout": "0s", "on_unavailable": "hold"}), "never"
    assert yard.collect(REDESIGNED) == "quarantined" and "Raise witness.timeout" in yard.run["diagnosis"]


def test_a_run_that_ends_before_its_witness_has_looked_is_not_published(space, site, monkeypatch):
    yard = approved_yard(space, site)
    monkeypatch.setattr(witnessing, "call_witnesses", lambda *_: asyncio.sleep(0))
    assert yard.collect(REDESIGNED) == "failed" and "before its witness" in yard.run["diagnosis"]


def test_of_many_pages_the_repaired_one_is_among_the_few_that_are_seen(space, site, witness):
    fields = [css(name, selector) for name, selector in BY_PLACE.items()]
    pages = {"kind": "template", "params": {"n": {"range": [1, 9]}}}
    container = {"kind": "html", "rows": TABLE.rows}
    space.add("yard", site.url + "/{n}", fields, container, discovery=pages, witness={"max_pages": 2})
    for number in range(1, 10):
        site.serve(f"/{number}", page(table(lots(100 * number, 60))), HTML)
    space.run("yard")
    odd_one = site.serve("/7", page(cards(lots(700, 60))), HTML)
    assert space.run("yard")["state"] == "published"
    assert len(witness.pages) == 2 and witness.pages[0].url == odd_one
    rows = witness.pages[0].rows
    assert (len(rows), rows[:2], rows[-2:]) == (40, (1, 2), (59, 60))


def test_previews_fixtures_and_other_containers_call_no_witness(space, site, witness):
    approved_yard(space, site, {"sample": 1})
    space.add("depths", site.serve("/depths.csv", "berth\nNorth\n"), [{"name": "berth", "type": "string"}])
    for command in ("preview yard", "fixtures add yard", "fixtures test yard", "reprocess yard", "run depths"):
        done = space.cli(*command.split())
        assert done.code == 0, done.err
    assert not witness.pages


def test_without_the_setting_none_of_it_is_imported(space, site):
    approved_yard(space, site, witness=None)
    site.serve("/lots", REDESIGNED, HTML)
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from catalog_crawler.cli import main; "
    done = subprocess.run([sys.executable, "-c", program + "main(['run', 'yard'])"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"\S*(?:witness|playwright)\S*", done.stdout) == ["catalog_crawler.spec.witness"]


def test_the_examples_in_the_manual_are_valid(space, site):
    policy, entry = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/witness.md").read_text(encoding="utf-8"), re.DOTALL)
    space.write("policy.yaml", policy)
    basics = "name: yard\nowner: tests\nschema_ref: yard@v1\ncontainer: html\ntransport: {url: 'http://yard.example'}\n"
    Yard(space, site, TABLE, required=True, approve=False)
    space.write("catalog/yard.yaml", basics + entry)
    done = space.cli("check")
    assert done.code == 0, done.err
