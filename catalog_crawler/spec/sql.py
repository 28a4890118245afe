"""SQL expressions: which are allowed, which columns they name, and which of those they use as numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from catalog_crawler.spec.base import checked_by
from catalog_crawler.spec.errors import suggest

NUMBER_FUNCTIONS = {"ABS", "CEIL", "EXP", "FLOOR", "LN", "LOG10", "MOD", "NUMBER", "POWER", "ROUND", "SIGN", "SQRT"}
FUNCTIONS = NUMBER_FUNCTIONS | {
    *("CAST", "COALESCE", "GREATEST", "IF", "LEAST", "NULLIF", "DECIMAL"),
    *("CONCAT", "CONCAT_WS", "ENDS_WITH", "INITCAP", "LEFT", "LENGTH", "LOWER", "LPAD", "LTRIM", "REGEXP_EXTRACT"),
    *("REGEXP_LIKE", "REGEXP_REPLACE", "REPLACE", "RIGHT", "RPAD", "RTRIM", "SPLIT_PART", "STARTS_WITH", "STRPOS"),
    *("SUBSTR", "TRIM", "UPPER"),
}
_KEYWORDS = {
    *("AND", "AS", "BETWEEN", "CASE", "ELSE", "END", "FALSE", "ILIKE", "IN", "IS", "LIKE", "NOT", "NULL", "OR"),
    *("THEN", "TRUE", "WHEN"),
}
_ARITHMETIC = {"+", "-", "*", "/", "%"}
_ORDERINGS = {"<", "<=", ">", ">="}
_COMPARISONS = _ORDERINGS | {"=", "<>", "!="}
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')|(?P<column>"(?:[^"]|"")*")|(?P<number>\d+(?:\.\d+)?|\.\d+)"""
    r"""|(?P<word>[^\W\d]\w*)|(?P<sign><=|>=|<>|!=|\|\||!?~\*?|[-+*/%=<>(),]))"""
)
MAX_TOKENS = 1000


@dataclass(frozen=True)
class Token:
    kind: str
    text: str


_EDGE = Token("sign", "")


@dataclass(frozen=True)
class Expression:
    tokens: tuple[Token, ...]

    @property
    def columns(self) -> list[str]:
        return [token.text for token in self.tokens if token.kind == "column"]

    @property
    def divides(self) -> bool:
        return Token("sign", "/") in self.tokens

    def render(self, bind: Callable[[str, bool], str]) -> str:
        """The text for Polars. `bind(name, as_number)` gives the column that stands for a name."""
        parts = []
        for index, token in enumerate(self.tokens):
            if token.kind == "column":
                parts.append(f'"{bind(token.text, self._is_number(index))}"')
            elif token == Token("sign", "+"):
                # Polars joins texts with +. Subtracting the negative adds numbers and refuses texts.
                parts.append("- -")
            elif token != Token("function", "NUMBER"):
                parts.append(token.text)
        # Without the brackets, a stray word at the end would be taken for an alias.
        return f"({' '.join(parts)})"

    def _is_number(self, index: int) -> bool:
        def near(offset: int) -> Token:
            return self.tokens[index + offset] if 0 <= index + offset < len(self.tokens) else _EDGE

        def sign(offset: int) -> str:
            return near(offset).text if near(offset).kind in ("sign", "keyword") else ""

        for side in (-1, 1):
            other = near(2 * side)
            if sign(side) in _ARITHMETIC:
                return True
            if sign(side) in _COMPARISONS and (other.kind == "number" or sign(2 * side) == "-"):
                return True
            if sign(side) in _ORDERINGS and other.kind == "column":
                return True
        if sign(-1) == "(" and near(-2).kind == "function":
            with_number = near(-2).text in ("COALESCE", "NULLIF", "GREATEST", "LEAST") and near(2).kind == "number"
            if near(-2).text in NUMBER_FUNCTIONS or with_number:
                return True
        offset = 2 if sign(1) == "NOT" else 1
        if sign(offset) in ("IN", "BETWEEN"):
            while sign(offset := offset + 1) in ("(", "-"):
                pass
            return near(offset).kind == "number"
        return False


@cache
def parse_sql(text: str) -> Expression:
    tokens: list[Token] = []
    position, text = 0, text.strip()
    while position < len(text):
        match = _TOKEN.match(text, position)
        if not match or not match.lastgroup:
            raise ValueError(f'cannot read the SQL from "{text[position:][:20].strip()}" on. Check the quotes.')
        kind, word, position = match.lastgroup, match[match.lastgroup], match.end()
        if kind == "column":
            word = word[1:-1].replace('""', '"')
        elif kind == "word":
            kind = _kind_of_word(word.upper(), tokens[-1] if tokens else _EDGE, text[position:].lstrip()[:1])
            word = word if kind == "column" else word.upper()
        tokens.append(Token(kind, word))
    if len(tokens) > MAX_TOKENS:
        raise ValueError(f"the SQL has more than {MAX_TOKENS} parts. Split it with a compute step.")
    return Expression(tuple(tokens))


def _kind_of_word(word: str, before: Token, next_char: str) -> str:
    # A subquery could open files while it is being parsed.
    if word in ("SELECT", "FROM"):
        raise ValueError(f'subqueries are not allowed. If {word.lower()} is a column, write it in "double quotes".')
    if word in _KEYWORDS or before == Token("keyword", "AS"):
        return "keyword"
    if next_char != "(":
        return "column"
    if word not in FUNCTIONS:
        raise ValueError(f"the SQL function {word} is not allowed. {suggest(word, FUNCTIONS)}")
    return "function"


def _check_sql(text: str) -> None:
    import polars as pl

    rendered = parse_sql(text).render(lambda name, as_number: "column")
    try:
        pl.sql_expr(rendered)
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0].partition(" at Line")[0]
        raise ValueError(f'not a SQL expression ({cause}). A name with spaces needs "double quotes".') from None


Sql = Annotated[str, checked_by(_check_sql)]
