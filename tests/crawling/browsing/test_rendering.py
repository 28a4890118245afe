import json
import re
import sys

import pytest

from tests.crawling.browsing.pages import FIELDS, LIST, add_page, add_rendered, numbered, paths, shell
from tests.crawling.helpers import QUICK, answer, in_turn, published, refused, wire
from tests.support import HTML, ROOT, css, field

JS = "text/javascript"


def test_rows_that_come_in_several_waves_all_land_and_need_no_browser_afterwards(site, space, monkeypatch):
    site.routes["/job"] = in_turn(*[answer([])] * 4, answer([1]))
    site.routes["/next"] = in_turn(answer([2]), answer([3]), answer([4]))
    script = """(async () => {
        const pause = () => new Promise(resume => setTimeout(resume, 150));
        while (!list.children.length) await load('/job');
        for (const _ of 'abc') await load('/next');
        for (const _ of 'abcd') await pause();
        add(5);
    })()"""
    add_page(site, space, script, politeness={"max_rps": 4, "respect_robots": False})
    assert published(space) == [1, 2, 3, 4, 5]
    monkeypatch.setenv("CATALOG_BROWSER", "/no/browser")
    site.routes.clear()
    for command in (("fixtures", "add", "s"), ("fixtures", "test", "s"), ("reprocess", "s")):
        done = space.cli(*command)
        assert done.code == 0, done.err
    assert [row["n"] for row in space.export("s")] == [1, 2, 3, 4, 5]


def test_pages_share_their_scripts_and_cookies_and_spare_the_publisher_its_pictures(site, space):
    site.serve("/app.js", "document.cookie = 'seen=1'; load('/rows' + location.search)", JS)
    site.serve("/app.css", "@font-face {font-family: f; src: url(/f.woff)} * {font-family: f}", "text/css")
    markup = '<link rel="stylesheet" href="/app.css"><img src="/a.png"><video src="/a.mp4"></video>'
    site.routes["/start"] = answer("", 302, Location="/list?n=1", Set_Cookie="visit=7")
    site.routes["/rows"] = lambda visit: visit.reply([int(visit.query["n"])] * ("visit=7" in visit.headers["Cookie"]))

    def listing(visit):
        n = int(visit.query["n"])
        onward = f"setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<a href=?n={n + 1}>Next</a>'), 300)"
        page = shell(onward * (n < 3), markup + '<script src="/app.js"></script>')
        visit.reply(page, headers={"Content-Type": HTML})

    site.routes["/list"] = listing
    paging = {"kind": "pages", "style": "next_link", "next": "a"}
    add_rendered(space, f"{site.url}/start", discovery=paging, politeness=QUICK | {"max_concurrency": 1})
    assert published(space) == [1, 2, 3]
    pages = [f"/{kind}?n={n}" for kind in ("list", "rows") for n in (1, 2, 3)]
    assert sorted(paths(site)) == sorted(["/start", "/app.js", "/app.css", *pages])
    last = next(visit for visit in site.visits if visit.path == "/list?n=3")
    assert sorted(last.headers["Cookie"].split("; ")) == ["seen=1", "visit=7"]


def test_a_rendered_list_leads_to_rendered_pages(site, space):
    links = "[1, 2].forEach(n => list.insertAdjacentHTML('beforeend', `<li><a href='/item?n=${n}'>Item</a></li>`))"
    site.serve("/item", shell("add(new URLSearchParams(location.search).get('n') * 10)"), HTML)
    discovery = {"kind": "static_path", "detail": {"container": {"kind": "html", "rows": "li"}, "link": "a"}}
    add_page(site, space, links, container="html", discovery=discovery)
    assert published(space) == [10, 20]


def test_an_unchanged_shell_does_not_hide_new_data_and_a_redesign_is_repaired(site, space):
    def page(visit):
        is_known = visit.headers["If-None-Match"] == '"1"'
        visit.reply("" if is_known else body, 304 if is_known else 200, {"Content-Type": HTML, "ETag": '"1"'})

    named = "[...list.children].forEach(li => li.insertAdjacentHTML('afterbegin', `<i>Quay ${li.innerText}</i> `))"
    site.routes["/"], body = page, shell(f"load('/rows').then(() => {named})")
    site.serve("/rows", [11, 12, 13, 14, 15])
    add_rendered(space, f"{site.url}/", fields=[*FIELDS, css("quay", "i", required=True)])
    assert published(space) == [11, 12, 13, 14, 15]
    site.serve("/rows", [11, 12, 13, 14, 15, 16])
    body = body.replace('class="row"', 'class="berth"')
    run = space.run("s")
    assert (run["state"], run["records"]) == ("published", 6), run["diagnosis"]
    assert run["drift_events"]


def test_a_page_whose_rows_never_come_lands_and_is_held(site, space):
    add_page(site, space, "document.body.append('We are ' + 'closed')")
    assert "We are closed" in refused(space, state="quarantined")


@pytest.mark.parametrize(("encoding", "padding"), [(None, 2**20), ("cp1252", 0)])
def test_text_survives_in_a_page_that_declares_no_encoding(site, space, encoding, padding):
    page = shell("add('é€ ' + list.title)", f"<script>list.title = 'ü'</script><!--{'x' * padding}-->")
    url = site.serve("/", page.encode(encoding or "utf-8"), "text/html")
    add_rendered(space, url, fields=[css("n", "b")], container=LIST | ({"encoding": encoding} if encoding else {}))
    assert published(space) == ["é€ ü"]


def test_a_page_that_polls_and_ticks_is_taken_all_the_same(site, space):
    site.serve("/now", {})
    script = "add(1); setInterval(() => fetch('/now?t=' + Date.now()).then(() => document.title = Date.now()), 20)"
    add_page(site, space, script, politeness={"max_rps": 10}, transport={"timeout": 3})
    assert published(space) == [1]


def test_what_is_not_a_page_starts_no_browser(site, space, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", "/no/browser")
    rows = site.serve("/rows", json.dumps([{"n": 1}]), HTML)
    sitemap = site.serve("/map", f"<urlset><url><loc>{rows}</loc></url></urlset>", HTML)
    add_rendered(space, sitemap, fields=[field("n", "int")], container="json", discovery={"kind": "sitemap"})
    assert published(space) == [1]


def test_an_error_or_a_cut_page_is_not_rendered(site, space, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", "/no/browser")
    add_rendered(space, f"{site.url}/{{n}}", discovery=numbered(1, 1))
    assert "answered HTTP 404" in refused(space)
    site.routes["/1"] = wire(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<html><li class=row><b>1</b>")
    assert "cut short" in refused(space)


def test_a_missing_browser_or_extra_is_named(site, space, monkeypatch):
    add_page(site, space, "add(1)")
    assert space.cli("doctor").code == 0
    assert "not a program" in refused(space, "-s", "CATALOG_BROWSER=/no/browser")
    assert "did not start" in refused(space, "-s", "CATALOG_BROWSER=false")
    monkeypatch.setitem(sys.modules, "scrapy_playwright", None)
    assert "catalog-crawler[browser]" in refused(space)
    monkeypatch.setenv("CATALOG_BROWSER", "/no/browser")
    done = space.cli("doctor")
    assert done.code == 1
    assert "catalog-crawler[browser]" in done.out + done.err
    assert "not a program" in done.out + done.err


def test_the_source_in_the_manual_works(site, space):
    manual = (ROOT / "docs/browser.md").read_text(encoding="utf-8")
    for path, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", manual, re.DOTALL):
        space.write(path, text.replace("https://port.example", site.url))
    row = "<table id=depths><tr><td class=berth>North 1<td class=depth>12.4</table>"
    site.serve("/depths", shell(f"fetch('/api/me'); list.innerHTML = '{row}'"), HTML)
    assert space.cli("approve", "--all", "--by", "tests").code == 0
    assert space.crawl("berth-depths").code == 0
    assert [(row["berth"], row["depth_m"]) for row in space.export("berth-depths")] == [("North 1", "12.40")]


def test_a_plain_run_does_not_load_playwright(site, space, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    space.add("s", site.serve("/", "<li class=row><b>1</b></li>", HTML), FIELDS, LIST)
    done = space.crawl("s")
    assert (done.code, "scrapy.crawler" in done.err, "playwright" in done.err) == (0, True, False)
