import pytest

from catalog_crawler.browser.found import Found
from catalog_crawler.crawling.flows.paging import only_hides


def page(rows):
    """A row in brackets is hidden."""
    return [Found(n, row.strip("()"), None, "(" not in row, True, "", []) for n, row in enumerate(rows.split())]


@pytest.mark.parametrize(
    ("before", "now", "hides"),
    [
        ("a b (c) (d)", "(a) (b) c d", True),
        ("header a (b)", "header (a) b", True),
        ("a b", "(a) (b) c d", True),
        ("a b", "c d", False),
        ("a b (template)", "c (template)", False),
        ("a (sold) b", "(sold) c d", False),
        ("header a b", "header (template)", False),
        ("", "a (b)", False),
    ],
)
def test_a_pager_that_only_hides_rows(before, now, hides):
    assert only_hides(page(before), page(now)) is hides
