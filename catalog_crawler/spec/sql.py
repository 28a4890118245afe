"""SQL expressions: which are allowed, which columns they name, and which of those they use as numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from catalog_crawler.spec.base import checked_by
from catalog_crawler.spec.errors import suggest

NUMBER_FUNCTIONS = {"ABS", "CEIL", "EXP", "FLOOR", "LN", "LOG10", "MOD", "NUMBER", "POWER", "ROUND", "SIGN", "SQRT"}
# These give back one of their arguments.
_CHOOSING_FUNCTIONS = {"COALESCE", "GREATEST", "LEAST", "NULLIF"}
_TEXT_FUNCTIONS = {
    *("CONCAT", "CONCAT_WS", "INITCAP", "LEFT", "LOWER", "LPAD", "LTRIM", "REGEXP_EXTRACT", "REGEXP_REPLACE"),
    *("REPLACE", "RIGHT", "RPAD", "RTRIM", "SPLIT_PART", "SUBSTR", "TRIM", "UPPER"),
}
_OTHER_FUNCTIONS = {"CAST", "DECIMAL", "ENDS_WITH", "IF", "LENGTH", "REGEXP_LIKE", "STARTS_WITH", "STRPOS"}
FUNCTIONS = NUMBER_FUNCTIONS | _CHOOSING_FUNCTIONS | _TEXT_FUNCTIONS | _OTHER_FUNCTIONS
_KEYWORDS = {
    *("AND", "AS", "BETWEEN", "CASE", "ELSE", "END", "FALSE", "ILIKE", "IN", "IS", "LIKE", "NOT", "NULL", "OR"),
    *("THEN", "TRUE", "WHEN"),
}
_ARITHMETIC = {"+", "-", "*", "/", "%"}
_CHAINING = _ARITHMETIC | {"||", "AND", "OR"}
_ORDERINGS = {"<", "<=", ">", ">="}
_COMPARISONS = _ORDERINGS | {"=", "<>", "!="}
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')|(?P<column>"(?:[^"]|"")*")|(?P<number>\d+(?:\.\d+)?|\.\d+)"""
    r"""|(?P<word>[^\W\d]\w*)|(?P<sign><=|>=|<>|!=|\|\||!?~\*?|[-+*/%=<>(),]))"""
)
MAX_TOKENS = 1000
MAX_BRACKET_DEPTH = 30
# The time that Polars takes to parse a chain grows with the cube of its length.
MAX_OPERATORS = 200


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

    def _at(self, index: int) -> Token:
        return self.tokens[index] if 0 <= index < len(self.tokens) else _EDGE

    def _sign(self, index: int) -> str:
        return self._at(index).text if self._at(index).kind in ("sign", "keyword") else ""

    def _is_number(self, index: int) -> bool:
        """Columns are text, in which 9 comes after 10. One is a number where what stands around it asks for one."""
        return self._stands_for_number(index, index)

    def _stands_for_number(self, first: int, last: int) -> bool:
        if self._beside_number(first, -1) or self._beside_number(last, 1) or self._in_number_range(first, last):
            return True
        brackets = self._brackets_around(first)
        if not brackets or self._sign(first - 1) not in ("(", ",") or self._sign(last + 1) not in (")", ","):
            return False
        start, end = brackets
        function = self._at(start - 1).text if self._at(start - 1).kind == "function" else None
        if function is None:
            return self._sign(start - 1) != "IN" and self._stands_for_number(start, end)
        if function in _CHOOSING_FUNCTIONS:
            kinds = {token.kind for token in self.tokens[start:end]}
            orders = function in ("GREATEST", "LEAST")
            return "text" not in kinds and (orders or "number" in kinds or self._stands_for_number(start - 1, end))
        return function in NUMBER_FUNCTIONS

    def _beside_number(self, index: int, side: int) -> bool:
        sign, other = self._sign(index + side), self._at(index + 2 * side)
        if sign in _COMPARISONS and (other.kind == "number" or self._sign(index + 2 * side) == "-"):
            return True
        return sign in _ARITHMETIC or (sign in _ORDERINGS and not self._is_text(index + 2 * side))

    def _is_text(self, index: int) -> bool:
        """Whether the operand that starts or ends here is a quoted text, or the result of a text function."""
        if self._sign(index) == ")" and (brackets := self._brackets_around(index)):
            index = brackets[0] - 1
        token = self._at(index)
        return token.kind == "text" or (token.kind == "function" and token.text in _TEXT_FUNCTIONS)

    def _in_number_range(self, first: int, last: int) -> bool:
        keyword = last + (2 if self._sign(last + 1) == "NOT" else 1)
        if self._sign(keyword) == "IN":
            return self._at(keyword + 2).kind == "number" or self._sign(keyword + 2) == "-"
        for between in (keyword, first - 1, first - 3):
            if self._sign(between) == "BETWEEN":
                return not any(self._is_text(between + offset) for offset in (-1, 1, 3))
        return False

    def _brackets_around(self, index: int) -> tuple[int, int] | None:
        opened = []
        for position, token in enumerate(self.tokens):
            if token == Token("sign", "("):
                opened.append(position)
            elif token == Token("sign", ")") and opened and (start := opened.pop()) < index <= position:
                return start, position
        return None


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
    if sum(token.kind != "column" and token.text in _CHAINING for token in tokens) > MAX_OPERATORS:
        raise ValueError(f"the SQL has more than {MAX_OPERATORS} operators. Split it with a compute step.")
    _check_brackets(tokens)
    return Expression(tuple(tokens))


def _check_brackets(tokens: list[Token]) -> None:
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token == Token("sign", "(")) - (token == Token("sign", ")"))
        if not 0 <= depth <= MAX_BRACKET_DEPTH:
            raise ValueError(f"the brackets do not pair up, or nest more than {MAX_BRACKET_DEPTH} deep.")
        if token == Token("function", "NUMBER") and any(
            t.text in _TEXT_FUNCTIONS for t in tokens[index + 2 : index + 3]
        ):
            raise ValueError("NUMBER takes a column. Make the text a column first, with a compute step.")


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
