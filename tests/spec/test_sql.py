import pytest

from catalog_crawler.spec.sql import parse_sql
from tests.reading.support import found, held, invalid, rows

ROW = 'nine,ten,Unit Price,code,empty\n9,10,"£1,201.50",007,\n'


def computed(expression, kind="string"):
    return [found("result", "sql", kind, expression=expression)]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("nine + ten", "19"),
        ("nine || ten", "910"),
        ("nine - -ten * 2", "29"),
        ("nine / 2", "4.5"),
        ("0.1 + 0.2", "0.3"),
        ('"unit price" * 0.001', "1.2015"),
        ("code", "007"),
        ("NUMBER(code)", "7"),
        ("COALESCE(empty, code)", "007"),
        ("COALESCE(empty, nine) + 1", "10"),
        ("COALESCE(empty, 0) + nine", "9"),
        ("GREATEST(nine, ten)", "10"),
        ("MOD(ten, nine)", "1"),
        ("ROUND(ten / nine, 2)", "1.11"),
        ("CASE WHEN nine < ten THEN 'less' ELSE 'more' END", "less"),
        ("LPAD(nine, 2, '0') || ':00'", "09:00"),
        ("'select from ''here'''", "select from 'here'"),
    ],
)
def test_values(space, expression, expected):
    assert rows(space, ROW, computed(expression)) == [(expected,)]


@pytest.mark.parametrize(
    "condition",
    [
        "nine < ten",
        "(nine) < (ten)",
        "COALESCE(nine, code) < COALESCE(ten, code)",
        "nine BETWEEN code AND ten",
        "ten NOT BETWEEN 1 AND nine",
        "code = 7 AND code = '007' AND code <> '7'",
        "code IN (7, 8) AND code IN ('007') AND code NOT IN (-1)",
        "nine > '10' AND TRIM(nine) > TRIM(ten)",
        "nine BETWEEN '10' AND '99'",
        "LENGTH(code) < nine",
        "empty IS NULL AND code LIKE '0%' AND code ~ '^0+7$'",
    ],
)
def test_columns_compare_as_numbers_unless_they_stand_beside_text(space, condition):
    assert rows(space, ROW, computed(condition, "bool")) == [(True,)]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("nine IN (SELECT a FROM read_csv('sample'))", "subqueries"),
        ("(from t)", "subqueries"),
        ("read_csv('sample')", "not allowed"),
        ("NOW()", "not allowed"),
        ("random ()", "not allowed"),
        ("\"read_csv\"('sample')", "SQL"),
        ("nine; DROP TABLE t", "cannot read"),
        ("'open", "quotes"),
        ("Unit Price", "double quotes"),
        ("nine) || (ten", "brackets"),
        ("(" * 400 + "1" + ")" * 400, "brackets"),
        ("1" + " + 1" * 600, "compute step"),
        ("NUMBER(LEFT(code, 1))", "compute step"),
    ],
    ids=range(13),
)
def test_what_is_refused_when_the_entry_loads(space, expression, cause):
    assert cause in invalid(space, computed(expression))


def test_a_failure_says_how_to_avoid_it(space):
    assert "NULLIF" in held(space, ROW, computed("nine / (ten - 10)"))


def test_the_columns_that_an_expression_names():
    assert parse_sql("""CAST(a AS INT) + "b ""c""\" IS NULL OR left = 'd'""").columns == ["a", 'b "c"', "left"]
