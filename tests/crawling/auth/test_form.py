import pytest

from tests.crawling.auth.publishers import EIGHT, PAGES, SECRET, Portal, add_pages, cookie
from tests.crawling.helpers import FIELDS, answer, published, refused
from tests.support import HTML, Site, css

BY_COOKIE = {"csrf": {"cookie": "guard", "header": "X-Guard"}, "send_as": "json"}


@pytest.mark.parametrize(("csrf", "options"), [("input", {}), ("meta", {}), ("cookie", BY_COOKIE)])
def test_a_login_with_a_csrf_token(space, site, csrf, options):
    portal = Portal(site, csrf)
    add_pages(space, site, portal.auth | options | {"fields": {"realm": "port"}}, portal.admits)
    assert published(space) == EIGHT
    (form,) = portal.tries
    assert form.items() >= {"who": "ana", "word": SECRET, "go": "1", "realm": "port"}.items() and "q" not in form
    assert not any(visit.headers["Cookie"] for visit in site.visits if visit.path == "/robots.txt")


@pytest.mark.parametrize("lapse", ["page", "redirect", "status", "notice"])
def test_a_session_that_lapses_is_renewed(space, site, lapse):
    portal = Portal(site, uses=3)
    site.serve("/robots.txt", "User-agent: *\nDisallow: /login\n")
    turn_away = {
        "page": portal.show,
        "redirect": answer("", 302, Location="/login?next=data"),
        "status": answer("", 403),
        "notice": answer("<p class='over'>Timed out</p>", Content_Type=HTML),
    }[lapse]
    auth = portal.auth | ({"logged_out": ".over"} if lapse == "notice" else {})
    add_pages(space, site, auth, portal.admits, turn_away)
    assert published(space) == EIGHT
    assert len(portal.tries) == 3


@pytest.mark.parametrize("shows_form", [True, False])
def test_a_login_that_fails_with_200_is_tried_once(space, site, monkeypatch, shows_form):
    monkeypatch.setenv("KEY", "the-0ld-secret")
    portal = Portal(site, action="/login" if shows_form else "/quiet")
    site.routes["/quiet"] = lambda visit: (portal.tries.append(visit), visit.reply("<p>Sorry</p>"))
    add_pages(space, site, portal.auth, portal.admits, portal.show)
    assert "refused the login with env:KEY" in refused(space)
    assert "was not tried again" in refused(space)
    assert len(portal.tries) == 1


@pytest.mark.parametrize("way", ["action", "redirect"])
def test_the_password_stays_with_its_origin(space, site, way):
    with Site() as other:
        portal = Portal(site, action=f"{other.url}/login" if way == "action" else "/moved")
        site.routes["/moved"] = answer("", 307, Location=f"{other.url}/login")
        add_pages(space, site, portal.auth, portal.admits)
        assert other.url in refused(space)
    assert not other.visits


def test_the_session_does_not_go_to_another_port(space, site):
    portal = Portal(site)
    with Site() as other:
        site.routes["/a"] = answer("", 302, Location=other.serve("/file", "n\n1\n"))
        space.add("s", f"{site.url}/a", FIELDS, auth=portal.auth, transport={"cookies": {"lang": "en"}})
        assert published(space) == [1]
    assert portal.admits(site.pages_visited[-1]) and cookie(site.pages_visited[-1], "lang") == "en"
    assert not any(map(portal.admits, other.visits))


def test_a_page_without_a_form_says_what_to_give(space, site):
    add_pages(space, site, Portal(site).auth | {"login_url": f"{site.url}/home"}, bool)
    assert "username_field" in refused(space)


def test_a_login_page_is_not_taken_for_a_broken_page(space, site):
    portal = Portal(site, uses=3)

    def page(visit):
        listing = f"<html><ul><li>Berth <b>{visit.query['n']}</b></li></ul></html>"
        visit.reply(listing, 200, {"Content-Type": HTML}) if portal.admits(visit) else portal.show(visit)

    site.routes["/data"] = page
    fields, container = [css("n", "b", "int", required=True)], {"kind": "html", "rows": "li"}
    discovery = PAGES | {"snapshot_on_pull": True}
    space.add("s", f"{site.url}/data?n={{n}}", fields, container, auth=portal.auth, discovery=discovery)
    assert published(space) == EIGHT
    run = space.run("s")
    assert (run["state"], run["records"], run["drift_events"]) == ("published", 8, [])
