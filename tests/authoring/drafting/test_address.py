import pytest

from catalog_crawler.authoring.drafting.address import address_of, dated, name_from
from catalog_crawler.authoring.drafting.paging import from_its_start, onward
from catalog_crawler.spec.errors import InvalidRequest

SITE = "https://port.example"


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("/d?day=2026-03-04", "/d?day={date}"),
        ("/2026/03/d_20260304.csv", "/{date:%Y/%m}/d_{date:%Y%m%d}.csv"),
        ("/d-25.03.2026.csv", "/d-{date:%d.%m.%Y}.csv"),
        ("/d-2026-03.csv", "/d-{date:%Y-%m}.csv"),
        ("/d-03-04-2026.csv", None),
        ("/d?from=2026-03-04&to=2026-03-09", None),
        ("/items/1202603041", None),
    ],
)
def test_a_date_in_an_address(path, template):
    found = dated(SITE + path)
    assert (found and found.template) == (template and SITE + template)


def test_secrets_leave_the_address():
    address = address_of("https://ana:p%40ss@port.example/d?pageToken=abc123def456ghi&key=depth", "port")
    assert address.url == f"{SITE}/d?pageToken=abc123def456ghi&key=depth"
    assert (address.auth["username"], address.secrets) == ("ana", {"env:PORT_PASSWORD": "p@ss"})
    with pytest.raises(InvalidRequest, match="signed") as refusal:
        address_of(f"{SITE}/d?X-Amz-Credential=abc&X-Amz-Signature=f00d", "port")
    assert "f00d" not in str(refusal.value)


def test_a_name_follows_from_the_address():
    places = [f"{SITE}/berth_depths_20260304.csv.gz", f"{SITE}/ships/v2/data?x=1", "https://www.port.example/"]
    assert list(map(name_from, places)) == ["berth-depths", "ships", "port"]


@pytest.mark.parametrize(
    ("document", "query", "keys"),
    [
        ({"links": {"next": f"{SITE}/d?p=2"}}, "", {"style": "cursor", "next": "links.next"}),
        ({"nextPageToken": "abc"}, "", {"style": "cursor", "next": "nextPageToken", "param": "pageToken"}),
        ({"total_pages": 3}, "?page=0", {"style": "number", "param": "page", "first": 0, "total_pages": "total_pages"}),
        ({"skip": 0, "total": 50}, "", {"style": "offset", "param": "skip", "total": "total"}),
        ({"total": "50"}, "?offset=0", {"style": "offset", "param": "offset", "total": "total"}),
        ({"count": 10}, "?from=2026", None),
    ],
)
def test_paging_as_one_answer_shows_it(document, query, keys):
    guesses = onward(document, f"{SITE}/d{query}", {}, rows=10).guesses
    assert next(iter(guesses), None) == (keys and {"kind": "pages", **keys})


@pytest.mark.parametrize(
    ("given", "start"),
    [
        ("/d?q=a%20b&page=3", "/d?q=a%20b"),
        ("/news/page/4/", "/news/page/1/"),
        ("/d?p=77&after=2026-01-01&start=2020&page=1", "/d?p=77&after=2026-01-01&start=2020&page=1"),
    ],
)
def test_a_list_is_taken_from_its_start_and_keeps_its_filters(given, start):
    assert from_its_start(SITE + given) == SITE + start


def test_a_route_in_the_fragment_stays_unless_it_has_a_token():
    fragments = ("#/ships", "#top", "#/back?access_token=a1b2c3d4e5f6g7")
    assert [address_of(f"{SITE}/{one}", "port").url for one in fragments] == [f"{SITE}/#/ships", f"{SITE}/", f"{SITE}/"]
