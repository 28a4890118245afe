import pytest

from tests.crawling.helpers import FIELDS, published
from tests.support import HTML, Site

LINKS = {"kind": "links", "match": "csv|php"}


def show(site, *links):
    return site.serve("/", "".join(f'<a href="{link}">file</a>' for link in links), HTML)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("a.csv?X-Amz-Signature=1&X-Amz-Date=1", "a.csv?X-Amz-Signature=2&X-Amz-Date=2"),
        ("a.csv;jsessionid=1", "a.csv;jsessionid=2"),
        ("a.csv?v=1", "%61.csv?v=2"),
    ],
)
def test_another_spelling_of_an_address_is_no_new_file(site, space, first, then):
    for path in ("/a.csv", "/%61.csv", "/a.csv;jsessionid=1", "/a.csv;jsessionid=2"):
        site.serve(path, "n\n1\n")
    space.add("s", show(site, first), FIELDS, discovery={"kind": "links", "match": r"^a\.csv$"})
    assert published(space) == [1]
    show(site, then)
    assert space.run("s")["state"] == "unchanged"


def test_links_are_one_file_unless_their_query_may_choose(site, space):
    site.routes["/a.csv"] = site.routes["/b.csv"] = site.routes["/get.php"] = lambda visit: visit.reply(
        f"n\n{visit.query.get('v', 1)}\n"
    )
    url = show(site, "a.csv", "a.csv?download=1", "b.csv?v=2", "b.csv?v=3", "get.php?v=4")
    space.add("s", url, FIELDS, discovery=LINKS)
    assert published(space) == [1, 2, 3, 4]
    show(site, "get.php?v=5")
    published(space)
    assert [row["n"] for row in space.export("s")] == [1, 2, 3, 4, 5]


def test_a_new_version_in_the_query_is_a_revision_even_without_recheck(site, space):
    space.add("s", show(site), FIELDS, discovery=LINKS | {"recheck": False})
    for n in (1, 2):
        site.serve("/a.csv", f"n\n{n}\n")
        show(site, f"a.csv?v={n}")
        published(space)
    assert [row["n"] for row in space.export("s")] == [2]


def test_files_move_with_their_index_but_each_host_of_a_parameter_has_its_own(site, space):
    site.serve("/a.csv", "n\n1\n")
    space.add("s", show(site, "a.csv"), FIELDS, discovery=LINKS)
    assert published(space) == [1]
    with Site() as other:
        other.serve("/a.csv", "n\n1\n")
        space.add("s", show(other, "a.csv"), FIELDS, discovery=LINKS)
        assert space.run("s")["state"] == "unchanged"
        ports = {"port": {"values": [str(site.server_port), str(other.server_port)]}}
        space.add("t", "http://127.0.0.1:{port}/", FIELDS, discovery=LINKS | {"params": ports})
        assert space.run("t")["records"] == 2


def test_items_of_a_feed_that_share_an_address_are_one_file(site, space):
    space.add("s", f"{site.url}/feed", FIELDS, discovery="feed")
    for n in (2, 3):
        items = "".join(f"<item><guid>{k}</guid><link>/log.csv#{k}</link></item>" for k in range(n, 0, -1))
        site.serve("/feed", f"<rss><channel>{items}</channel></rss>")
        site.serve("/log.csv", f"n\n{n}\n")
        published(space)
        assert [row["n"] for row in space.export("s")] == [n]
