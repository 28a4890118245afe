import pytest

from tests.checking.support import Rejected, typed
from tests.support import field

MEMBERS = [field("id", "int", required=True, range=[1, None]), field("days", "list<date>")]


@pytest.mark.parametrize(
    ("kind", "cases"),
    [
        ("list<int>", {'[1, "2,000", null]': [1, 2000, None], "[]": [], "": None}),
        (
            "list<int>",
            {"[1.5]": Rejected("1.5"), "1": Rejected("array"), "[[1]]": Rejected(), "[" * 600 + "]" * 600: Rejected()},
        ),
        ("list<list<bool>>", {"[[true], []]": [[True], []]}),
        ("list<decimal(12,9)>", {"[0, 1e-9]": ["0.000000000", "0.000000001"]}),
        ("list<string>", {r'["\ud800", 1.50]': [r"\ud800", "1.50"]}),
        ("list<timestamp>", {'["2026-01-01T01:00+01:00"]': ["2026-01-01T00:00:00Z"]}),
        ("list<url>", {'["/a"]': ["http://127.0.0.1/a"]}),
    ],
)
def test_lists(space, kind, cases):
    assert typed(space, list(cases), kind) == list(cases.values())


def test_members_follow_their_own_rules(space):
    cases = {
        '[{"id": "7", "days": ["4 March 2026"], "other": 1}]': [{"id": 7, "days": ["2026-03-04"]}],
        '[{"id": 0}]': Rejected("in id, which is below"),
        '[{"days": []}]': Rejected("id"),
        '{"id": 1}': Rejected("array"),
    }
    assert typed(space, list(cases), "list<struct>", fields=MEMBERS) == list(cases.values())
