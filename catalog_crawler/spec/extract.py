"""Strategies: where a field's text comes from."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from typing_extensions import TypeAliasType

from catalog_crawler.spec.base import Model, Regex, Text, default_tag
from catalog_crawler.spec.selectors import Css, JsonPath, XPath
from catalog_crawler.spec.sql import Sql


class Strategy(Model):
    fallbacks: "list[Fallback]" = Field(
        default=[], description="Other places to try after a breakage: full strategies, or the bare names."
    )

    def describe(self) -> str:
        """The selector in a few words, for provenance and messages."""
        return " ".join(map(str, self.model_dump(exclude={"strategy", "fallbacks"}, exclude_none=True).values()))


class Column(Strategy):
    """A column of the table, by its header, after the steps. Case, spaces, `_`, `-` and brackets do not count."""

    strategy: Literal["column"]
    column: Text | None = Field(default=None, description="The header. Default: the field's name.")
    match: Regex | None = Field(default=None, description="Instead of `column`: a pattern that one header matches.")

    @model_validator(mode="after")
    def _one_way_to_name_it(self) -> Self:
        if self.column is not None and self.match is not None:
            raise ValueError("give either column or match, not both.")
        return self


class ColumnIndex(Strategy):
    """A column of the file by its position, or an element of a JSON row that is an array."""

    strategy: Literal["column_index"]
    index: int = Field(description="From 0; -1 is the last.")


class Selecting(Strategy):
    attr: str | None = Field(
        default=None, description="Take this attribute instead of the text. `innerHTML` and `outerHTML` take markup."
    )
    fields: "dict[str, Member] | None" = Field(
        default=None, description="In HTML, for a struct or a list of them: each member's selector within the match."
    )

    @model_validator(mode="after")
    def _takes_one_thing(self) -> Self:
        if self.attr and self.fields:
            raise ValueError("give either attr or fields, not both.")
        return self

    def describe(self) -> str:
        return " ".join(filter(None, (getattr(self, "selector", None), self.attr)))


class CssSelector(Selecting):
    """The first match within the row, as a person would read it. A list field takes every match."""

    strategy: Literal["css"]
    selector: Css = Field(description="As in `scrapy shell`; `:scope` is the row itself.")


class XPathSelector(Selecting):
    """As `css`, in HTML or XML. `..` and `ancestor::` reach a parent's values, and `/` the document's."""

    strategy: Literal["xpath"]
    selector: XPath = Field(description="XPath 1.0, relative to the row.")


class TextAnchor(Strategy):
    """In HTML, the value that a label names: a `dd` after its `dt`, or a row's cell under that header."""

    strategy: Literal["text_anchor"]
    label: Text = Field(description="The label's text. Case and a closing colon do not count.")
    selector: Css | None = Field(default=None, description="Take this element within the value.")
    attr: str | None = Field(default=None, description="As for `css`.")


def _css_if_bare(value: object) -> object:
    return {"strategy": "css", "selector": value} if isinstance(value, str) else value


_Within = Annotated[CssSelector | XPathSelector | TextAnchor, Field(discriminator="strategy")]
Member = TypeAliasType(
    "Member", Annotated[_Within, BeforeValidator(_css_if_bare, json_schema_input_type=_Within | str)]
)


def members_of(extract: object) -> "dict[str, Member]":
    return (extract.fields if isinstance(extract, Selecting) else None) or {}


class Path(Strategy):
    """A JSON value. `a.b[0]` starts at the row, `^.a` at the object around it, `$.a` at the document."""

    strategy: Literal["path"]
    path: JsonPath = Field(description="`$` alone is the document, and an empty path is the row itself.")


class Key(Strategy):
    """The key or list index under which a JSON row stands."""

    strategy: Literal["key"]
    up: int = Field(default=0, ge=0, description="0 is the row's own key, 1 the key one level up, and so on.")


class Title(Strategy):
    """The lines above the table, cells joined with commas. Pick the value with the field's `regex`."""

    strategy: Literal["title"]


class Cell(Strategy):
    """One cell above the table."""

    strategy: Literal["cell"]
    row: int = Field(ge=1, description="The line or row number, from 1.")
    index: int = Field(ge=0, description="The cell within it, from 0.")


class Url(Strategy):
    """The address that was requested."""

    strategy: Literal["url"]


class FileName(Strategy):
    """The name of the archive member, else the name that the server gave, else the last part of the URL."""

    strategy: Literal["file_name"]


class SheetName(Strategy):
    """The name of the workbook's sheet."""

    strategy: Literal["sheet_name"]


class Constant(Strategy):
    """The same text in every row."""

    strategy: Literal["constant"]
    value: Text = Field(description="The text.")


class Param(Strategy):
    """A value that discovery knew of the file: a parameter, a named group of `match`, or a field of its list's row."""

    strategy: Literal["param"]
    name: str | None = Field(default=None, description="Its name. Default: the field's.")


class SqlExpression(Strategy):
    """A value computed from columns, after the steps."""

    strategy: Literal["sql"]
    expression: Sql = Field(description="A SQL expression.")


class Ai(Strategy):
    """A model splits free text, such as an address, into the field's parts. Each part must be found in the text."""

    strategy: Literal["ai"]
    text: "Place | None" = Field(
        default=None, description="Where the text is. Default: the column of the field's name."
    )
    instruction: str | None = Field(default=None, description="What to take from it, beyond the field's description.")

    @model_validator(mode="after")
    def _text_is_from_the_file(self) -> Self:
        if isinstance(self.text, Ai) or self.fallbacks:
            raise ValueError("text is where the file has the text, so it cannot be ai again; fallbacks go with it.")
        return self


class Nested(Strategy):
    """For a `list<struct>` or `struct` field: the records of another artifact that descend from this row."""

    strategy: Literal["artifact"]
    name: str | None = Field(default=None, description="The artifact. Default: the field's name.")


class Assembled(Strategy):
    """Not read from the file: the `query` or an assembly hook gives it."""

    strategy: Literal["assembled"]


# These are filled once all files are read.
AT_ASSEMBLY = Nested | Assembled
# These give one value for a whole file.
WHOLE_FILE = Title | Cell | Url | FileName | SheetName | Constant | Param

Extract = Annotated[
    Column
    | ColumnIndex
    | CssSelector
    | XPathSelector
    | TextAnchor
    | Path
    | Key
    | Title
    | Cell
    | Url
    | FileName
    | SheetName
    | Constant
    | Param
    | SqlExpression
    | Ai
    | Nested
    | Assembled,
    Field(discriminator="strategy"),
    default_tag("strategy", "column"),
]

# Named, so that pydantic builds the union once rather than again for each strategy that can have fallbacks.
Place = TypeAliasType("Place", Extract)
Fallback = Literal["xpath", "text_anchor"] | Place
