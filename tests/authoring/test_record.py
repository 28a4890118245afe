"""The whole way: record, generate, replay, confirm, approve and run."""

import hashlib
import io
import json
import re

import pytest

from catalog_crawler.authoring.writing import entry_text
from catalog_crawler.spec.document import Document
from tests.authoring.person import follow, mark
from tests.leaks import leaks
from tests.portal import PASSWORD, USER
from tests.support import ROOT


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    """A draft has the default pace, which no test can wait for."""

    def hurried(*given):
        return entry_text(*given) + "politeness: {max_rps: 500}\n"

    monkeypatch.setattr("catalog_crawler.operations.recording.entry_text", hurried)


def draft(space, name):
    return Document.parse(name, (space.home / f"catalog/{name}.yaml").read_text()).data


def answers(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.StringIO(text))


def export(space, *steps):
    return space.write("export.json", {"title": "Visit", "steps": steps})


def test_a_login_a_date_picker_and_a_download_become_a_source(space, desk, portal, monkeypatch, caplog):
    async def person(page):
        await page.get_by_label("Username").click()
        await page.keyboard.type(USER)
        await page.keyboard.press("Tab")
        await page.keyboard.type(PASSWORD)
        await follow(page, page.get_by_role("button"))
        await page.get_by_text("Choose a day").click()
        await page.get_by_label("2026-07-04").click()
        async with page.expect_response("**/report.csv*"):
            await page.get_by_text("Download CSV").click()

    with desk.working(person):
        first = space.cli("record", f"{portal.url}/reports", "--name", "depths", "--attach", desk.address)
    (recording,) = space.home.glob("data/recordings/*.json")
    assert (first.code, "Set DEPTHS_PASSWORD" in first.err, f"--from {recording}" in first.err) == (2, True, True)
    assert desk.process.poll() is None

    monkeypatch.setenv("DEPTHS_PASSWORD", PASSWORD)
    answers(monkeypatch, "what\n" + "y\n" * 10)
    done = space.cli("record", "--from", recording, "--name", "depths", "--owner", "harbour")
    assert done.code == 0, done.err
    assert done.err.count("Is that right?") == 11
    assert draft(space, "depths")["flow"]["recording"] == hashlib.sha256(recording.read_bytes()).hexdigest()

    def general(text):
        text = re.sub(r"recording: .*|politeness: .*\n", "", text)
        return text.replace(portal.url, "https://port.example")

    manual = general((ROOT / "docs/recorder.md").read_text())
    assert general((space.home / "catalog/depths.yaml").read_text()) in manual
    assert (space.home / "schemas/depths@v1.yaml").read_text() in manual

    assert space.cli("run", "depths").code == 2
    assert space.cli("approve", "depths", "--by", "tests").code == 0
    crawled = space.crawl("depths", "-O", space.home / "rows.json")
    assert crawled.code == 0, crawled.err
    rows = [(row["day"], row["berth"], row["depth"]) for row in json.loads((space.home / "rows.json").read_text())]
    assert rows == [("2026-07-04", "North", "12.50"), ("2026-07-04", "South", "9.04")]
    assert leaks(space, [PASSWORD], caplog, first, done, crawled) == []


def test_marks_and_one_click_on_next_give_the_whole_list(space, desk, portal):
    async def person(page):
        await mark(page, "li a", ".flag")
        await follow(page, page.get_by_text("Next"))

    with desk.working(person):
        done = space.cli("record", f"{portal.url}/ships", "--name", "ships", "--attach", desk.address, "--yes")
    assert done.code == 0, done.err
    assert "gave 7 rows" in done.err
    assert re.search(r"Gannet +\S+/ship\?id=7 +Malta", done.out)

    before = (space.home / "catalog/ships.yaml").read_bytes()
    again = space.cli("record", f"{portal.url}/ships", "--name", "ships", "--attach", desk.address, "--yes")
    assert (again.code, "ships.yaml exists" in again.err) == (2, True)
    assert (space.home / "catalog/ships.yaml").read_bytes() == before


def test_an_import_finds_out_what_its_elements_are_and_drafts_the_table(space, portal):
    file = export(
        space,
        {"type": "setViewport", "width": 900, "height": 700},
        {"type": "navigate", "url": f"{portal.url}/search"},
        {"type": "change", "value": "Norway", "selectors": [["aria/Flag"], ["#flag"]]},
        {"type": "waitForExpression", "expression": "fetch('/ran')"},
        {"type": "click", "selectors": [["aria/Apply"], ["button"], ["text/Apply"]]},
    )
    done = space.cli("record", "--from", file, "--name", "norway", "--yes")
    assert done.code == 0, done.err
    assert "Step 4 of the import (waitForExpression) is left out" in done.err
    assert re.search(r"Boreas +15400\n *Dorado +4100\n *Fulmar +660", done.out)
    flow = draft(space, "norway")["flow"]
    assert flow["nodes"]["search"]["actions"] == [
        {"do": "select", "target": {"label": "Flag"}, "option": "Norway"},
        {"do": "click", "target": {"role": "button", "name": "Apply"}},
    ]
    assert (space.home / f"data/recordings/norway-{flow['recording'][:12]}.json").is_file()
    assert portal.asked("/ran") == []


def test_a_failed_replay_names_its_step_and_keeps_only_the_recording(space, portal):
    start = {"type": "navigate", "url": f"{portal.url}/ships"}
    file = export(space, start, {"type": "click", "selectors": [["li a"]]})
    done = space.cli("record", "--from", file, "--name", "ships", "--yes")
    assert done.code == 1
    assert "Step 2 (node ships: Click `li a`)" in done.err
    assert not list(space.home.glob("catalog/*")) + list(space.home.glob("schemas/*"))
    kept = {path.suffix: path for path in space.home.glob("data/recordings/**/*.*")}
    assert kept.keys() == {".json", ".html", ".png"}
    assert f"The page is in {kept['.png'].parent}: step-2.html and step-2.png" in done.err


def test_a_step_that_is_not_confirmed_saves_no_draft(space, portal, monkeypatch):
    file = export(space, {"type": "navigate", "url": f"{portal.url}/ships"})
    answers(monkeypatch, "y\nno\n")
    done = space.cli("record", "--from", file, "--name", "ships")
    assert (done.code, "Step 2 (node ships: Keep the page for main) was not confirmed" in done.err) == (2, True)
    assert not list(space.home.glob("catalog/*"))


def test_the_replay_obeys_robots(space, portal):
    portal.serve("/robots.txt", "User-agent: *\nDisallow: /", "text/plain")
    file = export(space, {"type": "navigate", "url": f"{portal.url}/ships"})
    done = space.cli("record", "--from", file, "--name", "ships", "--yes")
    assert (done.code, "robots.txt" in done.err, portal.pages_visited) == (1, True, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["http://127.0.0.1/"], r"no screen.*--attach.*--from FILE"),
        (["port.example"], "with its http://"),
        ([], "Give a URL to record, or --from FILE"),
        (["--from", "nowhere.json"], "nowhere.json is not a file"),
        (["http://127.0.0.1/", "--name", "../up"], "--name: a name has"),
    ],
)
def test_what_cannot_start_says_how_to_go_on(space, program, monkeypatch, arguments, message):
    program("chromium")
    monkeypatch.setattr("sys.platform", "linux")
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    done = space.cli("record", "--name", "ships", *arguments)
    assert done.code == 2
    assert re.search(message, done.err)
