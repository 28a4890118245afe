import pytest

from tests.checking.support import Rejected, typed
from tests.reading.support import invalid, read
from tests.support import field


@pytest.mark.parametrize(
    ("kind", "options", "cases"),
    [
        ("string", {}, {"007": "007", "NULL": "NULL", " a  b ": "a  b", "": None}),
        ("bool", {}, {"TRUE": True, "n": False, "1": True, "maybe": Rejected("map")}),
        ("url", {}, {"../a?b": "http://127.0.0.1/a?b", "javascript:x()": Rejected(), "http://[": Rejected()}),
        ("int", {"range": [0, 40]}, {"0": 0, "40": 40, "-1": Rejected("below"), "41": Rejected("above")}),
        ("int", {"range": [0.5, 1e30]}, {"0": Rejected("below"), "1": 1}),
        ("decimal(38,30)", {"range": [None, 1e20]}, {"5": "5." + "0" * 30}),
        ("decimal(4,2)", {"range": [0.001, 5.005]}, {"0": Rejected(), "5": "5.00", "5.01": Rejected()}),
        ("float", {"range": [0.1, None]}, {"0.1": 0.1, "0.09": Rejected("below")}),
        ("date", {"range": ["2026-01-01", None]}, {"2026-01-01": "2026-01-01", "2025-12-31": Rejected("below")}),
        ("timestamp", {"range": [None, "2026-01-01"]}, {"2026-01-01T00:00-01:00": Rejected("above")}),
        ("string", {"enum": ["a", 1]}, {"1": "1", "A": Rejected("one of")}),
        ("decimal(3,1)", {"enum": [1, 2.5]}, {"1.0": "1.0", "2": Rejected("one of")}),
        ("string", {"pattern": "a|b+"}, {"bb": "bb", "ab": Rejected("pattern")}),
        ("int", {"regex": r"(\d+) ships", "null_values": ["-"]}, {"5 ships": 5, "-": None, "5": Rejected("regex")}),
        ("bool", {"map": {"ja": True, "?": None, "leer": ""}}, {"ja": True, "?": None, "no": False, "leer": None}),
        ("string", {"strip_html": True}, {"<b>a</b><br>&amp; 1 < 2": "a & 1 < 2", "<p>a</p><p>b</p>": "a b"}),
    ],
)
def test_types_cleaning_and_rules(space, kind, options, cases):
    assert typed(space, list(cases), kind, **options) == list(cases.values())


def test_a_required_field(space):
    outcome = read(space, "port,ships\na,1\nb,\n", [field("port"), field("ships", "int", required=True)])
    assert (outcome.rows, outcome.rejects) == ([("a", 1)], {3: "ships: is required, but has no value"})


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("integer", {}, '"int"'),
        ("decimal(2,3)", {}, "all the digits"),
        ("string", {"round": "down"}, "does not apply"),
        ("int", {"range": [5, 1]}, "lower bound"),
        ("date", {"range": ["soon", None]}, "not a date"),
        ("date", {"format": "DD/MM/YYYY"}, "strftime"),
        ("timestamp", {"format": "%Y%m%d %T:%f"}, "%3f"),
        ("timestamp", {"tz": "Europe/Lisboa"}, "Europe/Lisbon"),
        ("date", {"locale": "klingon"}, "locale"),
        ("string", {"regex": "(?<=a)b"}, "look-around"),
        ("struct", {}, "members"),
    ],
)
def test_a_mistake_in_a_field_is_explained(space, kind, options, cause):
    assert cause in invalid(space, [field("v", kind, **options)])
