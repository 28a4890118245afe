import pytest

from tests.crawling.helpers import (
    FIELDS,
    NO_ROBOTS,
    ONE_TRY,
    ROWS,
    add_files,
    answer,
    published,
    refused,
    silent,
    wire,
)
from tests.support import Site

FORBID_ALL = "User-agent: *\nDisallow: /\n"


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        (FORBID_ALL, False),
        ("\ufeff" + FORBID_ALL.replace("\n", "\r"), False),
        ("User-agent: *\nDisallow: /*.csv$\n", False),
        ("User-agent: *\nAllow: /\n\nUser-agent: Catalog-Crawler\nDisallow: /data\n", False),
        ("# " + "x" * 500_000 + "\n" + FORBID_ALL, False),
        (FORBID_ALL + "Allow: /data/\n", True),
        (FORBID_ALL + "\nUser-agent: catalog-crawler\nDisallow:\n", True),
        ("User-agent: other\nDisallow: /\n", True),
        (b"<html>\xff\x00 Not a robots file</html>", True),
    ],
    ids=range(9),
)
def test_rules(site, space, rules, allowed):
    site.serve("/robots.txt", rules, "text/plain")
    space.add("s", site.serve("/data/d.csv", ROWS), FIELDS)
    if allowed:
        assert published(space) == [1, 2, 3]
    else:
        assert "robots.txt forbids" in refused(space) and not site.pages_visited


@pytest.mark.parametrize("route", [answer(FORBID_ALL, 401), answer("", 403), answer("", 302, Location="/robots.txt")])
def test_absent_file_allows_all(site, space, route):
    site.routes["/robots.txt"] = route
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    assert published(space) == [1, 2, 3]


@pytest.mark.parametrize("route", [answer("", 500), answer("", 429), wire(b""), silent])
def test_unreachable_file_forbids_all(site, space, route):
    site.routes["/robots.txt"] = route
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    assert "robots.txt could not be fetched" in refused(space, *ONE_TRY, "-s", "DOWNLOAD_TIMEOUT=0.3")
    assert not site.pages_visited


def test_five_redirects_are_followed(site, space):
    for hop, path in enumerate(["/robots.txt", "/1", "/2", "/3", "/4"], 1):
        site.routes[path] = answer("", 301, Location=f"/{hop}")
    site.serve("/5", FORBID_ALL)
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    assert "forbids" in refused(space)


def test_file_with_no_end_is_read_as_far_as_the_limit(site, space):
    def endless(visit):
        visit.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + FORBID_ALL.encode())
        while True:
            visit.wfile.write(b"#" * 65535 + b"\n")

    site.routes["/robots.txt"] = endless
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    assert "forbids" in refused(space, "-s", "DOWNLOAD_MAXSIZE=100")


def test_no_request_slips_through_while_the_file_loads(site, space):
    site.serve("/robots.txt", FORBID_ALL)
    add_files(site, space, 20, politeness={"max_rps": 5000, "max_concurrency": 16})
    refused(space)
    assert [visit.path for visit in site.visits] == ["/robots.txt"]


def test_target_of_a_redirect_is_judged_by_its_own_site(site, space):
    with Site() as other:
        other.serve("/robots.txt", FORBID_ALL)
        site.routes["/d.csv"] = answer("", 302, Location=other.serve("/d.csv", ROWS))
        space.add("s", f"{site.url}/d.csv", FIELDS)
        assert f"{other.url}/robots.txt forbids" in refused(space) and not other.pages_visited


def test_entry_may_ignore_the_file_unless_policy_insists_and_no_setting_can(site, space):
    site.serve("/robots.txt", FORBID_ALL)
    space.add("s", site.serve("/d.csv", ROWS), FIELDS, politeness=NO_ROBOTS)
    published(space)
    space.write("policy.yaml", {"politeness": {"respect_robots": True}})
    assert "forbids" in refused(space, "-s", "ROBOTSTXT_OBEY=False")
