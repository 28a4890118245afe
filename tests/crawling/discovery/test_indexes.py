import gzip
from datetime import UTC, datetime

import pytest

from tests.crawling.helpers import FIELDS, ONE_TRY, answer, published, refused, wire
from tests.support import HTML, field

NOTICE = "<html><body><p>Come back later</p></body></html>"


def add_index(site, space, body, discovery, fields=FIELDS, path="/pub/", **entry):
    for n in range(1, 13):
        site.serve(f"/pub/{n}.csv", f"n\n{n}\n")
    space.add("s", site.serve(path, body, "text/plain"), fields, discovery=discovery, **entry)


def param(name, kind="string"):
    return field(name, kind, extract="param")


def fetched_by_next_run(site, space):
    site.visits.clear()
    state = space.run("s")["state"]
    return state, [visit.path for visit in site.pages_visited if visit.path.endswith(".csv")]


def replays(space):
    return [space.cli("fixtures", verb, "s").code for verb in ("add", "test")] == [0, 0]


def directory(*files):
    lines = "\n".join(f'<a href="{name}">{name}</a>    {time}   4' for name, time in files)
    other = '<a href="?C=N;O=D">Name</a> <a href="../">../</a> <a href="old/">old/</a> <a href="mailto:a@b.example">'
    return f'<html><title>Index of /pub</title><pre>{other}x</a> <a href="/help.html">?</a>\n{lines}</pre></html>'


def test_directory_listing_gives_late_and_revised_files_once(site, space):
    files = {"2.csv": "01-Mar-2024 10:00"}
    add_index(site, space, directory(*files.items()), "links")
    assert published(space) == [2]
    files |= {"10.csv": "01-Mar-2024 10:00", "3.csv": "2024-03-01 09:40"}
    site.serve("/pub/", directory(*files.items()), HTML)
    assert published(space) == [2, 3, 10]
    assert replays(space)
    assert fetched_by_next_run(site, space) == ("unchanged", [])
    site.serve("/pub/2.csv", "n\n20\n")
    site.serve("/pub/", directory(*(files | {"2.csv": "02-Mar-2024 10:00"}).items()), HTML)
    assert fetched_by_next_run(site, space) == ("published", ["/pub/2.csv"])


def test_selector_base_pattern_and_newest(site, space):
    links = "".join(f'<li><a href="{n}.csv?v=1#top">Día {n}</a></li>' for n in (11, 9, 10, 9))
    page = f'<html><head><base href="/pub/"></head><a href="12.csv">x</a><ul>{links}<a href="a.pdf">y</a></ul></html>'
    discovery = {"kind": "links", "selector": "ul", "match": r"^(?P<day>\d+)\.csv$", "newest": 2}
    add_index(site, space, page.encode("cp1252"), discovery, [param("day"), param("link_text"), *FIELDS], "/index")
    assert published(space) == [10, 11]
    assert space.export("s")[0].items() >= {"day": "10", "link_text": "Día 10"}.items()


def test_index_in_json(site, space):
    add_index(site, space, [{"name": "2.csv"}, {"name": "/pub/1.csv"}], {"kind": "links", "path": "[*].name"})
    assert published(space) == [1, 2]


def test_empty_directory_is_nothing_new_only_if_the_entry_allows_it(site, space):
    add_index(site, space, directory(), "links")
    assert "lists no file" in refused(space)
    add_index(site, space, directory(), "links", checks={"allow_empty": True})
    assert space.run("s")["state"] == "unchanged"


def test_index_page_that_is_cut_short_fails(site, space):
    add_index(site, space, "", "links")
    site.routes["/pub/"] = wire(b'HTTP/1.0 200 OK\r\n\r\n<html><a href="1.csv">1</a>')
    assert "cut short" in refused(space)


def sitemap(*entries, root="urlset", tag="url"):
    body = "".join(f"<{tag}><loc> {url} </loc><lastmod>{time}</lastmod></{tag}>" for url, time in entries)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{body}</{root}>'


def sitemap_index(*urls):
    return sitemap(*((url, "") for url in urls), root="sitemapindex", tag="sitemap")


def test_index_of_sitemaps(site, space):
    packed = sitemap(("/pub/2.csv", "2024-03-01T10:00:05+01:00"), ("/pub/1.csv", "2024-03-02"), ("/about", ""))
    site.serve("/a.xml.gz", gzip.compress(packed.encode()), "application/gzip")
    site.serve("/b.txt", f"{site.url}/pub/3.csv\n")
    discovery = {"kind": "sitemap", "match": "/pub/", "sitemaps": r"\.|pub"}
    add_index(site, space, sitemap_index("/a.xml.gz", "/pub/", "/b.txt"), discovery, pattern="sitemap-pages")
    assert published(space) == [1, 2, 3]
    assert replays(space)
    assert fetched_by_next_run(site, space) == ("unchanged", ["/pub/3.csv"])


def test_lastmod_of_today_does_not_hide_a_second_change(site, space):
    today = datetime.now(UTC).date()
    entries = ("/pub/1.csv", today), ("/pub/2.csv", "2024-03-01"), ("/pub/3.csv", "2020-01-01")
    add_index(site, space, sitemap(*entries), {"kind": "sitemap", "newest": 2, "recheck": False})
    assert published(space) == [2, 1]
    site.serve("/pub/1.csv", "n\n100\n")
    assert fetched_by_next_run(site, space) == ("published", ["/pub/1.csv"])


def test_lost_sitemap_of_an_index_fails_even_where_pages_may_be_missing(site, space):
    site.serve("/a.xml", sitemap(("/pub/1.csv", "")))
    add_index(site, space, sitemap_index("/a.xml", "/b.xml"), {"kind": "sitemap", "may_be_missing": True})
    assert "/b.xml answered HTTP 404" in refused(space)


def test_too_many_sitemaps(site, space):
    add_index(site, space, sitemap_index(*(f"/{n}.xml" for n in range(2001))), "sitemap")
    assert "2,000 sitemaps" in refused(space)


def rss(*items):
    body = "".join(f"<item>{item}</item>" for item in items)
    return f'<rss xmlns:a="http://www.w3.org/2005/Atom"><channel><link>/</link>{body}</channel></rss>'


def test_rss_items_are_known_by_their_guid_and_give_title_and_date(site, space):
    def items(query):
        return rss(
            f'<a:link href="/x"/><title>B &amp; b</title><link>/pub/1.csv{query}</link><guid>b</guid>'
            "<pubDate>Sat, 02 Mar 2024 10:00:00 +0100</pubDate>",
            f"<guid>{site.url}/pub/2.csv</guid><pubDate>Fri, 01 Mar 2024 10:00:00 GMT</pubDate>",
        )

    add_index(site, space, items(""), "feed", [*FIELDS, param("title"), param("date", "timestamp")])
    assert published(space) == [2, 1]
    assert space.export("s")[1].items() >= {"title": "B & b", "date": "2024-03-02T09:00:00Z"}.items()
    assert replays(space)
    site.serve("/pub/", items("?from=feed"))
    assert space.run("s")["state"] == "unchanged"


def test_enclosures_of_an_undated_feed(site, space):
    two = '<guid>a</guid><enclosure url="1.csv"/><enclosure url="2.csv"/>'
    feed = rss(two, "<title>News</title>", '<enclosure url="3.csv"/>', '<enclosure url="4.csv"/>')
    add_index(site, space, feed, {"kind": "feed", "take": "enclosures", "newest": 3})
    assert published(space) == [3, 2, 1]


def test_atom_entry_is_fetched_again_when_it_is_updated(site, space):
    def atom(updated):
        entry = f'<id>a</id><updated>{updated}</updated><link rel="edit" href="x"/><link href="1.csv"/>'
        return f'<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/pub/"><entry>{entry}</entry></feed>'

    add_index(site, space, atom("2024-03-01T10:00:01Z"), "feed", path="/atom")
    assert published(space) == [1]
    assert fetched_by_next_run(site, space) == ("unchanged", [])
    site.serve("/pub/1.csv", "n\n100\n")
    site.serve("/atom", atom("2024-03-01T10:00:02Z"))
    assert fetched_by_next_run(site, space) == ("published", ["/pub/1.csv"])


WHOLE = sitemap(("/pub/1.csv", ""))


@pytest.mark.parametrize(
    ("discovery", "route", "said"),
    [
        ("links", answer(NOTICE), "Come back later"),
        ({"kind": "links", "path": "files"}, answer({"error": "Come back later"}), "Come back later"),
        ({"kind": "links", "path": "files"}, answer('{"files": ["1.csv"'), "not valid JSON"),
        ("sitemap", answer(NOTICE), "Come back later"),
        ("sitemap", answer(""), "not a sitemap"),
        ("sitemap", answer(WHOLE[:-9]), "not well-formed"),
        ("sitemap", answer(gzip.compress(WHOLE.encode())[:-12]), "cut short"),
        ("sitemap", answer('<!DOCTYPE a [<!ENTITY b "c">]><urlset/>'), "entities"),
        ("sitemap", answer(sitemap(("file:///nowhere.csv", ""))), "not an HTTP or HTTPS address"),
        ("feed", answer("<error>Come back later</error>"), "Come back later"),
        ("feed", answer(rss("<title>A</title>")), "has no address"),
    ],
    ids=range(11),
)
def test_unreadable_index_is_never_nothing_new(site, space, discovery, route, said):
    add_index(site, space, "", discovery, checks={"allow_empty": True})
    site.routes["/pub/"] = route
    assert said in refused(space, *ONE_TRY)
