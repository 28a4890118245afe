import pytest

from catalog_crawler.browser.checks import disorder
from catalog_crawler.spec.flow.targets import Sorted


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["-£5", "£9.50", "£1,201.50", "n/a"], {}),
        (["9,5 €", "870 €", "1.201,50 €", "12 000 €"], {}),
        (["Ålesund", "bergen", "Oslo", "Vardø"], {"by": "text"}),
        (["31/01/2026", "01/02/2026"], {"by": "date", "format": "%d/%m/%Y"}),
    ],
)
def test_values_are_compared_as_a_person_reads_them(texts, options):
    target = {"css": "td"}
    assert disorder(texts, Sorted(target=target, **options)) is None
    assert "which is not descending" in disorder(texts, Sorted(target=target, order="descending", **options))


def test_no_values_are_not_in_order():
    assert disorder([], Sorted(target={"css": "td"})) == "nothing fits `td`"
