from pathlib import Path

import pytest
from parsel import Selector

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.documents.html import partition_html
from catalog_crawler.spec.containers import Documents
from catalog_crawler.spec.errors import Held

TEXT = "<h1>Tides</h1><p>High water is at noon.</p>"
LINKS = "<a href='/a'>About</a> <a href='/b'>Jobs</a> <a href='/c'>Contact</a>"


def read(markup, **options):
    body = Body(Path("a.html"), "a.html", "a.html", content=markup.encode())
    return partition_html(body, Documents(kind="document", **options)).elements


def texts(markup, **options):
    return [element.text for element in read(markup, **options)]


@pytest.mark.parametrize("wrapper", ["<main>{}</main>", "<div>{}</div>"])
@pytest.mark.parametrize(
    "boilerplate",
    [
        f"<nav>{LINKS}</nav>",
        "<header><span>Port of Example</span></header>",
        f"<div class='top-menu'>{LINKS}</div>",
        f"<div>{LINKS}</div>",
        "<div id='cookieBanner'><h2>Privacy</h2>We use cookies. <button>Accept</button></div>",
        "<div class='promo-banner'>Sail with us!</div>",
        "<footer>© Port office</footer>",
        "<a href='#main'>Skip to content</a>",
        "<script>track()</script><div hidden>Unseen</div>",
    ],
)
def test_boilerplate_is_dropped(boilerplate, wrapper):
    assert texts(f"<body>{boilerplate}{wrapper.format(TEXT)}</body>") == ["Tides", "High water is at noon."]


@pytest.mark.parametrize(
    "content",
    [
        "<section id='navigation'><h2>Navigation</h2><p>Keep to starboard.</p></section>",
        "<div class='menu'><p>Keep to starboard.</p></div>",
        "<article><header><p>Keep to starboard.</p></header></article>",
        "<main><div class='banner'>Keep to starboard.</div></main>",
        "<aside>Keep to starboard.</aside>",
        "<form><div>Keep to <b>star</b>board.</div></form>",
        "<div role='tabpanel' hidden>Keep to starboard.</div>",
        "<ul>Keep to starboard.<li>Slow</li></ul>",
        "<table><tr><td><h2>Rules</h2>Keep to starboard.</td><td>Slow</td></tr><tr><td>a</td></tr></table>",
        "<div>" * 1200 + "Keep to starboard.",
        "</body></html><p>Keep to starboard.</p>",
        "<button aria-expanded=false aria-controls=a>Which side?</button><div id=a hidden>Keep to starboard.</div>",
        "<a data-toggle=collapse href='#a'>Which side?</a><div id=a style='display:none'>Keep to starboard.</div>",
        "<div hidden id='S:0'><p>Keep to starboard.</p></div>",
        "<div><header><h2>Keep to starboard.</h2></header><p>Always.</p></div>",
        "<div class=card>A<footer>Keep to starboard.</footer></div><div class=card>B<footer>Slow</footer></div>",
    ],
    ids=range(16),
)
def test_content_that_only_resembles_boilerplate_stays(content):
    assert "Keep to starboard." in texts(f"<body>{TEXT}{content}</body>")


def test_the_title_in_a_banner_stays():
    banner = f"<header><h1>Tides</h1><span>Sign in</span><nav>{LINKS}</nav></header>"
    assert texts(f"<body>{banner}<main><p>Noon.</p></main></body>") == ["Tides", "Noon."]


def test_an_entry_overrules_what_is_dropped():
    markup = f"<body><nav>Home</nav><div id='text'>{TEXT}<p class='date'>Today</p></div><p>Other</p></body>"
    assert texts(markup, content="#text", drop=".date") == ["Tides", "High water is at noon."]
    assert texts(markup, boilerplate="keep")[0] == "Home"


def test_lists_keep_their_numbers_and_nesting():
    markup = (
        "<ol start='3'><li>Moor<ul><li>bow</li></ul></li><li><p>Pay</p></li></ol><dl><dt>LOA</dt><dd>length</dd></dl>"
    )
    assert texts(markup) == ["3. Moor\n    - bow\n4. Pay", "- LOA: length"]


def test_a_table_has_one_header_and_its_spans_spelled_out():
    caption, table = read(
        "<table><caption>Depths</caption><tr><th rowspan=2>Quay<th colspan=2>Depth<tr><th>Low<th>High"
        "<tr><td rowspan=2>North<td>4<sup>1</sup><td>9<tr><td colspan=2>closed</table>"
    )
    assert caption.text == "Depths"
    assert table.cells == [["Quay", "Depth Low", "Depth High"], ["North", "4^1", "9"], ["North", "closed", ""]]


def test_an_xpath_leads_to_the_element_in_the_raw_page():
    markup = f"<body><div class='nav'>{LINKS}</div><div>Loose <i>text</i><p>One</p><p>Two</p></div></body>"
    found = {element.text: Selector(markup).xpath(f"string({element.xpath})").get() for element in read(markup)}
    assert found == {"Loose text": "Loose textOneTwo", "One": "One", "Two": "Two"}


def test_clauses_keep_their_letters_and_struck_text_is_marked():
    markup = "<ol type=a><li>Moor<ol type=i start=4><li>bow</ol><li>Pay <del><b>£9</b></del><ins>£12</ins></ol>"
    assert texts(markup) == ["- (a) Moor\n    - (iv) bow\n- (b) Pay [deleted: £9]£12"]
    assert texts("<ol reversed><li>Slow<li>Stop</ol>") == ["2. Slow\n1. Stop"]


@pytest.mark.parametrize(
    "notice",
    [
        "<h1>404 - Page not found</h1><p>Try the search.</p>",
        "<h1>Port of Example</h1><p>Our website is currently undergoing scheduled maintenance.</p>",
        "<p>The page you asked for couldn’t be found.</p>",
        "<div id=app>Loading…</div>",
        "<h1>Members</h1><form><label>Password <input type=password></label></form>",
    ],
    ids=range(5),
)
def test_a_notice_is_not_taken_for_the_document(notice):
    with pytest.raises(Held, match="A notice came instead"):
        read(f"<body><nav>{LINKS}</nav>{notice}</body>")
    assert read(f"<body>{notice}</body>", content="body") and read(f"<body>{notice}{TEXT * 30}</body>")


def test_a_short_document_may_speak_of_maintenance():
    text = "<h1>Maintenance</h1><p>Berth 404 is under maintenance, and the ferry service is unavailable.</p>"
    assert len(read(f"<body><header><input type=password></header>{text}</body>")) == 2
