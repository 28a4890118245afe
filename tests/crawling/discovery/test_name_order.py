import pytest

from catalog_crawler.crawling.discovery.name_order import orders_by_name
from tests.crawling.helpers import FIELDS, refused
from tests.support import HTML


@pytest.mark.parametrize(
    "names",
    [
        "2.csv 10.csv",
        "a_2026-11-30.csv a_2026-12-01.csv",
        "a_20121201.csv a_20130101.csv",
        "unit_2_2025-12.csv unit_1_2026-01.csv",
        "a_30-11-2026.csv a_01-12-2026.csv",
        "a_12312025.csv a_01022026.csv",
        "a_9.2.2026.csv a_13.2.2026.csv",
        "a_12-2025.csv a_01-2026.csv",
        "a_Nov2026.csv a_Dec2026.csv",
        "2026-March.csv 2026-April.csv",
        "March-9th-2026.csv April-1st-2026.csv",
        "31DEC99.csv 01JAN00.csv",
        "Q4_2025.csv Q1_2026.csv",
    ],
)
def test_names_go_by_their_dates(names):
    assert orders_by_name(names.split()[::-1]) == [[1, 0]]


def test_the_newest_is_not_guessed(site, space):
    url = site.serve("/", '<a href="01-02-2026.csv">a</a> <a href="02-01-2026.csv">b</a>', HTML)
    space.add("s", url, FIELDS, discovery={"kind": "links", "newest": 1})
    assert "the day or the month first" in refused(space)
