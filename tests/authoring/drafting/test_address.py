import pytest

from catalog_crawler.authoring.drafting.address import address_of, dated, name_from
from catalog_crawler.authoring.drafting.paging import json_paging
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
        ({"count": 10}, "?from=2026", None),
    ],
)
def test_paging_as_one_answer_shows_it(document, query, keys):
    assert json_paging(document, f"{SITE}/d{query}", rows=10) == (keys and {"kind": "pages", **keys})
