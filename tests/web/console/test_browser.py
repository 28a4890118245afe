"""The console in real Chromium."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from catalog_crawler.browser.launch import launch_options
from catalog_crawler.demo import pages as port
from catalog_crawler.operations import repairs
from catalog_crawler.operations.saved import pages as saved_pages
from catalog_crawler.operations.saved.inert import inert
from catalog_crawler.reading.containers.markup import parse_html
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web.app import create_app
from tests.support import HTML, ROOT, Site, css
from tests.web.console.visiting import draft_flow, served, sign_in_link
from tests.web.world import work

PATIENCE = 120_000
HOSTILE = r"""<html><head><meta http-equiv="refresh" content="0;url=OUT/refresh"><base href="OUT/">
<link rel="stylesheet" href="OUT/sheet"><script src="OUT/script"></script>
<style>@import "OUT/import"; h1 {background: u\72l(OUT/escape)} p {background: image-set("OUT/set" 1x)}</style></head>
<body background="OUT/body" onload="fetch('OUT/onload')"><h1 onclick="this.textContent='ran'">Quay</h1>
<script>document.querySelector("h1").textContent = "ran"</script><p style="border-image: url(OUT/style)">.</p>
<img src="OUT/img" srcset="OUT/srcset 1x"><svg><image href="OUT/svg"/></svg><video poster="OUT/poster"></video>
<iframe src="OUT/frame"></iframe><object data="OUT/object"></object><form action="OUT/form"><button>Send</button></form>
</body></html>"""
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options(os.environ.get("CATALOG_BROWSER") or program("chromium")))


@pytest.fixture
def console(browser, space):
    space.write("policy.yaml", {"allow_private_hosts": ["127.0.0.1"]})
    workspace, complaints = Workspace.find(), []
    with served(create_app(workspace)) as url, browser.new_context(base_url=url) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: "'self'" in line.text and complaints.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(sign_in_link(workspace, url))
        yield SimpleNamespace(page=page, workspace=workspace, url=url)
    assert complaints == []


def aside(function, *arguments):
    """Playwright has an event loop in this thread, and a crawl needs its own."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def publish(site, path, page, **options):
    site.routes[path] = lambda visit: visit.reply(page(visit.query, **options)[1], headers={"Content-Type": HTML})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True)).click()


def test_from_an_address_to_approval_to_rows(console, site, space):
    page = console.page
    publish(site, "/moorings", port.moorings)
    press(page, "New source")
    page.get_by_label("The address of").fill(site.url + "/nowhere")
    press(page, "Make a draft")
    expect(page.get_by_role("alert")).to_contain_text("404")

    page.get_by_label("The address of").fill(site.url + "/moorings")
    page.get_by_text("Options").click()
    page.get_by_label("Values that you see").fill("mooring = A-01\nplace = Inner basin")
    press(page, "Make a draft")
    expect(page.get_by_role("row", name="B-01 Fishing quay")).to_be_visible()

    press(page, "Pick fields on the page")
    saved = page.frame_locator("iframe")
    saved.get_by_text("€24.00").click()
    page.get_by_label("Name of the field").fill("fee")
    press(page, "Add")
    expect(page.get_by_role("status")).to_contain_text("added")
    saved.get_by_text("Longest boat").first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name of the field")).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("length\n")
    expect(page.get_by_role("status")).to_contain_text("added")

    press(page, "Go on to the draft")
    press(page, "Edit the fields")
    page.get_by_label("Highest value of length").fill("30")
    expect(page.locator("#preview")).to_contain_text('"40.0" is above the range')
    page.get_by_label("Highest value of length").fill("50")
    expect(page.locator("#preview")).to_contain_text("Outer mole")
    press(page, "Save the draft")
    page.get_by_role("textbox", name="Owner").fill("marina")
    press(page, "Submit for approval")
    expect(page.get_by_role("status")).to_contain_text("Submitted")

    press(page, "Fleet")
    press(page, "Open the draft")
    press(page, "Approve")
    press(page, "Run now")
    expect(page.get_by_text("Queued", exact=True)).to_be_visible()
    aside(work, console.workspace)
    press(page, "31.75")
    expect(saved.locator("[data-cc-mark]")).to_have_text(["€31.75"])

    assert space.export("moorings")[2] == {"mooring": "B-01", "place": "Fishing quay", "fee": "31.75", "length": "22.0"}
    source = console.workspace.approved("moorings").source
    assert (source.entry.owner, source.contract.fields[3].range[1]) == ("marina", "50")
    page.goto("/sources/moorings/data")
    with page.expect_download() as download:
        press(page, "CSV")
    assert "B-01,Fishing quay,31.75,22.0" in download.value.path().read_text()


def test_from_a_redesign_to_an_accepted_repair_and_a_released_run(console, site, space):
    page = console.page
    for path in ("catalog/harbour-tenders.yaml", "schemas/harbour-tenders@v1.yaml"):
        space.write(path, (ROOT / path).read_text().replace("http://127.0.0.1:8765", site.url))
    assert space.cli("approve", "--all", "--by", "tests").code == 0
    for design in (port.tenders, port.redesigned_tenders):
        publish(site, "/tenders", design)
        assert aside(space.run, "harbour-tenders")["state"] == "published"

    page.goto("/")
    press(page, "Compare the pages")
    press(page, "closes")
    expect(page.get_by_role("row", name="closes")).to_contain_text("known values")
    for side, tag in (("before", "dd"), ("after", "td")):
        outlined = page.frame_locator(f"[title='The page {side}']").locator(f"{tag}[data-cc-mark]")
        expect(outlined).to_have_text(["14 August 2026", "21 August 2026", "28 August 2026"])
        expect(outlined.first).to_have_css("outline-style", "solid")
    press(page, "Accept the repair")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert repairs.describe(console.workspace, 1)["state"] == "accepted"

    publish(site, "/tenders", port.redesigned_tenders, in_thousands=True)
    assert aside(space.run, "harbour-tenders")["state"] == "quarantined"
    page.goto("/inbox")
    press(page, "Check the rows")
    expect(page.get_by_role("cell", name="1240.00", exact=True)).to_be_visible()
    press(page, "Release")
    expect(page.get_by_role("status")).to_contain_text("Released")
    assert space.export("harbour-tenders")[0]["budget"] == "1240.00"


def test_a_flow_is_approved_once_each_step_is_ticked(console):
    page = console.page
    page.goto(f"/drafts/{draft_flow(console.workspace).id}")
    press(page, "Confirm the steps, and approve")
    expect(page.get_by_role("checkbox")).to_have_count(6)
    *others, last = page.get_by_role("checkbox").all()
    for box in others:
        box.check()
    press(page, "Approve")
    expect(last).to_be_focused()
    assert console.workspace.ledger.versions.current("ships") is None
    last.check()
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("Approved")


@pytest.mark.parametrize("guard", ["stripping", "sandbox"])
def test_either_guard_alone_keeps_a_saved_page_from_running_and_loading(console, site, space, monkeypatch, guard):
    page = console.page
    with Site() as outside:
        markup = HOSTILE.replace("OUT", outside.url)
        space.add("a", site.serve("/a", markup, HTML), [css("name", "h1")], "html")
        run_id = aside(space.run, "a")["run_id"]
        if guard == "stripping":
            page.goto(site.serve("/stripped", inert(parse_html(markup, "")), HTML))
        else:
            monkeypatch.setattr(saved_pages, "inert", lambda *_, **__: markup)
            page.goto(f"/runs/{run_id}/files/000001")
        shown = page if guard == "stripping" else page.frame_locator("iframe")
        shown.get_by_text("Send").click()
        shown.get_by_text("Quay").click()
        page.wait_for_timeout(300)
        expect(shown.locator("h1")).to_have_text("Quay")
    assert [visit.path for visit in outside.visits] == []
