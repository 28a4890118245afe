"""Long runs of one thing, on which a pattern that backtracks would take hours."""

import pytest

from catalog_crawler.authoring.drafting.files import _PAGE
from catalog_crawler.authoring.drafting.labels import unit_in
from catalog_crawler.authoring.frailty import is_made_up
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.ftp_listing import read_list
from catalog_crawler.healing.values import essence, family_of
from catalog_crawler.reading.containers.json_document import whole_document
from catalog_crawler.reading.containers.workbook_survey import _survey_sheet
from tests.fuzzing.support import watched

RUN = 200_000
BLANKS = " " * RUN


def refuses(read, text):
    with pytest.raises((TransferRefused, ValueError)):
        read(text)
    return True


CASES = {
    "ftp returns": lambda: refuses(read_list, "a" + "\r" * RUN + "b"),
    "jsonp": lambda: refuses(whole_document, f"f(1){BLANKS}x"),
    "comments": lambda: not _PAGE.match("<!---->" * RUN),
    "cell tags": lambda: not _survey_sheet(iter([b'c t="e" r="A1" ' * 2000]), None),
    "formula": lambda: not _survey_sheet(iter([f'<c r="A1"><f>{BLANKS}x'.encode()]), None),
    "amount": lambda: essence(f"-{BLANKS}x") == "x",
    "clock": lambda: family_of(f"1:11{BLANKS}!") == "text",
    "unit": lambda: unit_in(f"({BLANKS}") is None,
    "class": lambda: is_made_up("__" * RUN),
}


@pytest.mark.parametrize("name", CASES)
def test_a_long_run_is_passed_over_once(name):
    with watched():
        assert CASES[name]()
