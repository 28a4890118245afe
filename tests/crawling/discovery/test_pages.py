import pytest

from tests.crawling.helpers import ONE_TRY, published, refused
from tests.support import HTML, css


def listing(numbers, pager=""):
    rows = "".join(f"<li><b>{n}</b></li>" for n in numbers)
    return f'<html><body><h1>Ships</h1><ul class="ships">{rows}</ul>{pager}</body></html>'


def link(href, more=""):
    return f'<a class="next" href="{href}" {more}>Next</a>'


def add_site(site, space, *pages, **entry):
    for number, body in enumerate(pages, 1):
        site.serve(f"/{number}", body, HTML)
    discovery = {"kind": "pages", "style": "next_link", "next": "a.next"}
    fields = [css("n", "b", "int", required=True)]
    space.add("s", f"{site.url}/1", fields, {"kind": "html", "rows": "li"}, discovery=discovery, **entry)


@pytest.mark.parametrize(
    "pager",
    [
        "",
        link("#"),
        link(""),
        link("/2"),
        link("javascript:void(0)"),
        link("/9", 'aria-disabled="true"'),
        f'<span class="disabled">{link("/9")}</span>',
        '<a class="next">Next</a>',
        link("/3"),
    ],
)
def test_every_mark_of_a_last_page_is_no_fault(site, space, pager):
    add_site(site, space, listing([1, 2], link("2") * 2), listing([3], pager), listing([]))
    assert published(space) == [1, 2, 3]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (listing([3], link("/9")), "HTTP 404"),
        (listing([3], link("/1")), "leads back"),
        (listing([1, 2], link("/3")) + "<!-- 12:00:01 -->", "same rows as page 1"),
        (listing([3], link("file:///nowhere.html")), "not an HTTP or HTTPS address"),
        (listing([3], link("data:text/html,<li><b>4</b>")), "not an HTTP or HTTPS address"),
        (listing([3], link("http://[bad")), "not an address"),
        (listing([3], link("http://127.0.0.1:port/")), "not an address"),
    ],
    ids=range(7),
)
def test_broken_list_fails(site, space, second, said):
    add_site(site, space, listing([1, 2], link("/2")), second, listing([4]))
    assert said in refused(space, *ONE_TRY)


@pytest.mark.parametrize("head", ["", '<meta http-equiv="refresh" content="0; url=/3">'])
def test_notice_in_mid_list_holds_the_run(site, space, head):
    notice = f"<html><head>{head}</head><body><p>Come back later</p></body></html>"
    add_site(site, space, listing([1], link("/2")), notice, listing([3]))
    assert "Come back later" in refused(space, state="quarantined")


def test_session_cookie_and_headers_go_with_later_pages(site, space):
    add_site(site, space, "", listing([2]), transport={"headers": {"X-Key": "k"}})
    site.serve("/1", listing([1], link("/2")), HTML, headers={"Set-Cookie": "search=7"})
    assert published(space) == [1, 2]
    assert [site.pages_visited[1].headers[name] for name in ("Cookie", "X-Key")] == ["search=7", "k"]


def test_list_that_became_shorter_is_not_unchanged(site, space):
    add_site(site, space, listing([1], link("/2")), listing([2]))
    published(space)
    site.serve("/2", "", status=204)
    assert space.run("s")["records"] == 1
