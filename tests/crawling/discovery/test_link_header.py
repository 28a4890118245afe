from pathlib import Path

import pytest

from catalog_crawler.crawling.discovery.link_header import after_header
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.storage.raw import RawFile
from tests.crawling.helpers import FIELDS, published, refused

URL = "http://a.example/1"


def following(header):
    ask = after_header(RawFile(Path(), URL, URL, headers={"link": header}), Ask(URL))
    assert ask is None or ask.referrer == URL
    return ask and ask.url.removeprefix("http://a.example")


@pytest.mark.parametrize(
    ("header", "path"),
    [
        ('</0>; rel="prev", </2?f=a,b;c>; rel="next"', "/2?f=a,b;c"),
        ("<2>;REL=Next", "/2"),
        ('</2>; title="a, <b>"; rel="next last"', "/2"),
        ('</next>; title="; rel=next"; rel="prev"', None),
        ('</2>; rel="next-archive"', None),
        ("", None),
    ],
)
def test_next_page_of_a_header(header, path):
    assert following(header) == path


@pytest.mark.parametrize("header", ['/2; rel="next"', "<http://[bad>; rel=next", "</2>; rel=next, </3>; rel=next"])
def test_header_that_cannot_be_read_is_not_the_end(header):
    with pytest.raises(FetchFailed, match="Link header"):
        following(header)


def add_pages(site, space, **keys):
    site.serve("/2", "n\n3\n", headers={"Link": "</1>; rel=prev"})
    url = site.serve("/1", "n\n1\n2\n", headers={"Link": "</2>; rel=next", "X-Total-Count": 4})
    space.add("s", url, FIELDS, discovery={"kind": "pages", "style": "link_header", **keys})


def test_header_that_is_gone_from_a_full_page_holds_the_run(site, space):
    add_pages(site, space)
    assert published(space) == [1, 2, 3]
    site.serve("/1", "n\n5\n6\n")
    assert "no Link header" in refused(space, state="quarantined")


def test_falling_short_of_a_total_fails(site, space):
    add_pages(site, space, total={"header": "X-Total-Count"})
    assert "3 rows of a stated 4" in refused(space)


def test_last_page_that_gained_a_link_and_kept_its_body(site, space):
    def second(headers):
        return lambda visit: visit.reply(*(("", 304) if "If-None-Match" in visit.headers else ("n\n3\n", 200)), headers)

    add_pages(site, space)
    site.routes["/2"] = second({"ETag": '"a"'})
    published(space)
    site.routes["/2"] = second({"ETag": '"a"', "Link": "</3>; rel=next"})
    site.serve("/3", "n\n4\n")
    assert space.run("s")["records"] == 4
