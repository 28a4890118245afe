from decimal import ROUND_HALF_EVEN, Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_crawler.checking.columns import Undecided
from catalog_crawler.checking.numbers import NumberReader, _as_bare_integers
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.types import parse_type
from tests.checking.support import SEEDED, Rejected, refusal, typed
from tests.reading.support import rows
from tests.support import field

MONEY = "decimal(12,2)"


def reader(kind, **options):
    return NumberReader("v", parse_type(kind), **options)


def test_spellings_that_need_no_setting(space):
    spellings = {
        **dict.fromkeys(
            ["£1,201.50", "1 201.5", "1'201.500", "+1201.50 €", "US$ 1201.5", "1.2015e3", "１２０１．５"], "1201.50"
        ),
        **dict.fromkeys(["(12.50)", "12.5-", "−12.5", "-£12.5", "$-12.50", "($12.50)"], "-12.50"),
        ".5": "0.50",
        "5.": "5.00",
        "007": "7.00",
        "1,20,100.25": "120100.25",
    }
    assert typed(space, list(spellings), MONEY) == list(spellings.values())


def test_what_is_not_one_number_is_rejected(space):
    texts = ["n/a", "NaN", "inf", "1-2", "1,2,3", "12 5", "5k", "<5", "0x1F", "50¢"]
    assert typed(space, texts, "float") == [Rejected()] * len(texts)


@pytest.mark.parametrize(
    ("texts", "kind", "delimiter", "expected"),
    [
        (["1,201", "3,5"], "decimal(9,3)", ";", ["1.201", "3.500"]),
        (["1.201", "3,5"], MONEY, ";", ["1201.00", "3.50"]),
        (["1,201", "3.5"], MONEY, ";", ["1201.00", "3.50"]),
        (["1.201", "1.000.000"], "int", ";", [1201, 1000000]),
        (["1.201"], "int", ";", [1201]),
        (["1,201"], MONEY, ",", ["1201.00"]),
        (["2.500", "850"], MONEY, ",", ["2.50", "850.00"]),
        (["1.201"], "float", "\t", [1.201]),
        (["1.5", "2,5", "1.201"], "float", ";", [1.5, Rejected("decimal_mark"), Rejected("decimal_mark")]),
    ],
)
def test_the_column_or_the_type_decides_the_mark(space, texts, kind, delimiter, expected):
    assert typed(space, texts, kind, delimiter) == expected


@pytest.mark.parametrize(
    ("texts", "kind", "delimiter"),
    [
        (["1,201"], MONEY, ";"),
        (["1.201"], "float", ";"),
        (["1,659", "1,702"], "float", "\t"),
        (["1.000", "850"], "int", "\t"),
        (["2.500", "850"], MONEY, "\t"),
    ],
)
def test_two_readings_name_the_setting(space, texts, kind, delimiter):
    assert "decimal_mark" in refusal(space, texts, kind, delimiter)


def test_a_declared_mark_settles_it(space):
    assert typed(space, ["1,201", "1.201", "1.5"], "float", decimal_mark=",") == [1.201, 1201, Rejected("decimal_mark")]


def test_a_later_batch_can_settle_the_mark_but_not_overturn_it():
    with pytest.raises(Undecided):
        reader("float").read(pl.Series(["1,201"]), delimiter=";", can_wait=True)
    numbers = reader(MONEY)
    numbers.read(pl.Series(["1,201"]), delimiter=",")
    with pytest.raises(Held, match="decimal_mark"):
        numbers.read(pl.Series(["2,5"]), delimiter=",")


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [
        ({}, [Rejected("round")] * 2),
        ({"round": "half_even"}, ["0.12", "-0.14"]),
        ({"round": "half_up"}, ["0.13", "-0.14"]),
        ({"round": "down"}, ["0.12", "-0.13"]),
    ],
)
def test_digits_are_rounded_only_on_request(space, rounding, expected):
    assert typed(space, ["0.125", "-0.135"], MONEY, **rounding) == expected


def test_what_the_type_cannot_hold(space):
    assert typed(space, ["2.0", "2.5", str(2**63), "1e999"], "int") == [2, *[Rejected()] * 3]
    assert typed(space, ["99.99", "100"], "decimal(4,2)") == ["99.99", Rejected("too large")]
    assert typed(space, ["1e999"], "float") == [Rejected("too large")]


@pytest.mark.parametrize(
    ("unit", "same", "other"),
    [("MW", "5 MW", "5 GW"), ("%", "5%", "5‰"), ("GBP", "£5", "$5"), ("USD", "$5", "€5"), ("EUR/MWh", "5 €", "£5")],
)
def test_only_the_declared_unit_may_stand_beside_a_number(space, unit, same, other):
    assert typed(space, [same, other], "int", unit=unit) == [5, Rejected()]


@SEEDED
@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=8),
    st.sampled_from([("", "."), (",", "."), (".", ","), ("\u202f", ","), ("'", "."), ("", ",")]),
    st.sampled_from(["{}", "€{}", "{} €"]),
    st.sampled_from([",", ";", None]),
)
def test_any_spelling_gives_the_number_back(numbers, marks, dress, delimiter):
    respelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    texts = [dress.format(f"{number:,.2f}".translate(respelling)) for number in numbers]
    assert reader(MONEY).read(pl.Series(texts), delimiter=delimiter).values.to_list() == numbers


@SEEDED
@given(st.decimals(-1000, 1000, places=4))
def test_a_number_is_exact_or_rejected_or_rounded_as_declared(number):
    text, rounded = pl.Series([f"{number:f}"]), number.quantize(Decimal("0.01"), ROUND_HALF_EVEN)
    assert reader(MONEY).read(text).values[0] == (number if number == rounded else None)
    assert reader(MONEY, rounding="half_even").read(text).values[0] == rounded


@SEEDED
@given(st.text("0123456789.,-+e ()£", min_size=1, max_size=8), st.sampled_from(["int", "float", MONEY]))
def test_any_text_gives_a_value_or_a_reason(text, kind):
    parsed = reader(kind, declared_mark=".").read(pl.Series([text]))
    assert parsed.values[0] is not None or parsed.faults


@SEEDED
@given(
    st.lists(st.from_regex(r"[-+]?[0-9]{1,20}", fullmatch=True) | st.text("019.,-+e_x ", max_size=5), max_size=3),
    st.sampled_from([None, ".", ","]),
)
def test_bare_integers_read_as_they_would_the_long_way(texts, mark):
    if (whole := _as_bare_integers(text := pl.Series([*texts, None], dtype=pl.String))) is not None:
        # The currency sign makes it take the long way.
        parsed = reader("int", declared_mark=mark).read(text.extend(pl.Series(["£1"])))
        assert (parsed.values.to_list(), parsed.faults) == ([*whole, 1], [])


def test_a_number_that_means_no_value_may_have_more_zeros(space):
    texts = ["-999", "-999.0", "-999.00", "-99.90", "-99", "-999.5", "-9990"]
    assert typed(space, texts, "float", null_values=[-999, -99.9]) == [None, None, None, None, -99, -999.5, -9990]


def test_a_regex_does_not_cut_a_number_short(space):
    texts, cut = ["3.5*", "-3.5*", "1,204.5", "10-20"], Rejected("loses its sign or digits")
    assert typed(space, texts, "float", regex=r"[\d.]+") == [3.5, cut, cut, 10]
    assert typed(space, ["-3.5*"], "float", regex=r"([\d.]+)") == [3.5]


def test_arithmetic_knows_those_zeros_too(space):
    doubled = field("twice", "int", null_values=[-999], extract={"strategy": "sql", "expression": "v * 2"})
    assert rows(space, "port,v\nFaro,-999.0\nSines,2\n", [field("port"), doubled]) == [("Faro", None), ("Sines", 4)]
