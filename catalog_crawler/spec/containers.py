"""Containers: how the table is found in a file."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from catalog_crawler.spec.base import Encoding, Model, Regex, Text, default_tag, mistake_at
from catalog_crawler.spec.selectors import Css, JsonPath, XPath

ANYWHERE = ("column", "sql", "url", "file_name", "constant", "param", "ai")


class BaseContainer(Model):
    strategies: ClassVar[tuple[str, ...]] = ANYWHERE

    members: str | None = Field(
        default=None,
        description="Which files to read from a zip or tar, such as `*.csv`; needed where there are several.",
    )
    decimal_mark: Literal[".", ","] | None = Field(
        default=None, description="For every number in the file, in steps too. Default: as each column's values show."
    )
    ignore_columns: list[Text] = Field(default=[], description="Columns that are known and unwanted, so never new.")


class Decoded(BaseContainer):
    encoding: Encoding | None = Field(
        default=None, description="Default: what the response or the document declares, else UTF-8."
    )


class Grid(BaseContainer):
    """Options of every container that has rows and cells."""

    strategies: ClassVar[tuple[str, ...]] = (*ANYWHERE, "column_index", "title", "cell")

    skip_rows: int = Field(default=0, ge=0, description="Rows at the top that are not part of the table.")
    start_at: Regex | None = Field(
        default=None, description="The table starts at the first row that matches, its cells joined with commas."
    )
    start_after: Regex | None = Field(default=None, description="As `start_at`, but at the row after the match.")
    stop_at: Regex | None = Field(
        default=None, description="The table ends before the first row that matches. `^$` is an empty row."
    )
    header: PositiveInt | Literal["auto", False] = Field(
        default="auto",
        description="`auto` takes the row that names the most wanted columns; or a row number from 1; or `false`.",
    )
    header_rows: int = Field(
        default=1, ge=1, le=5, description="Rows that make up the header. Their labels are joined with a space."
    )
    names: list[Text] = Field(default=[], description="Names for the first columns, in place of a header's.")
    comment: str | None = Field(default=None, min_length=1, description="Rows that start with this are not data.")
    skip_footer: int = Field(default=0, ge=0, le=1000, description="Rows at the end, empty ones aside, to leave out.")
    short_rows: Literal["reject", "pad"] = Field(
        default="reject", description="`pad` reads cells that a row lacks at its end as empty."
    )


Character = Annotated[str, StringConstraints(min_length=1, max_length=1)]


class Csv(Grid, Decoded):
    """Delimited text."""

    kind: Literal["csv"]
    delimiter: Annotated[str, StringConstraints(pattern=r"^[^\r\n]{1,8}$")] | None = Field(
        default=None, description="Default: whichever of comma, semicolon, tab and `|` reveals the header."
    )
    quote: Character | None = Field(default='"', description="`null` if quotes are ordinary characters.")

    @model_validator(mode="after")
    def _delimiter_is_usable(self) -> Self:
        if self.delimiter == r"\t":
            raise mistake_at(("delimiter",), r'write a tab in double quotes: "\t".')
        if self.delimiter and self.quote and self.quote in self.delimiter:
            raise mistake_at(("delimiter",), "the delimiter and the quote must differ.")
        return self


class FixedWidth(Grid, Decoded):
    """Text in columns of fixed width, or separated by blanks."""

    kind: Literal["fixed_width"]
    widths: list[PositiveInt] = Field(default=[], description="Characters per column. Default: split at blanks.")
    min_gap: PositiveInt = Field(default=1, description="Without `widths`: how many blanks in a row end a cell.")


class Spreadsheet(Grid):
    """A workbook: xlsx, xls, xlsb or ods, told apart by content. In xlsx and ods, error cells give their text."""

    strategies: ClassVar[tuple[str, ...]] = (*Grid.strategies, "sheet_name")

    kind: Literal["spreadsheet", "xlsx", "xls", "ods"]
    sheet: Text | None = Field(
        default=None, description="A name, or a pattern such as `2025-*` for several. Default: the one with the header."
    )
    fill_merged: bool = Field(default=True, description="A cell merged over several rows gives its value to each.")


class Pdf(Grid):
    """A table in a PDF that has text. Needs the `pdf` extra."""

    kind: Literal["pdf"]
    pages: list[PositiveInt] = Field(default=[], description="Page numbers from 1. Default: all.")
    cells: Literal["ruled", "lines", "words"] = Field(
        default="ruled",
        description="`ruled`: the boxes that rules draw, with merged cells repeated downwards. `lines`: one row per "
        "line of text, in the ruled columns. `words`: one row per line of text, split at wide gaps.",
    )
    min_gap: float = Field(default=5, gt=0, description="For `words`: the gap, in points, that ends a cell.")


class Html(Grid, Decoded):
    """Rows of a page. With neither `rows` nor `table`, the page is one record, or its table if fields name columns."""

    strategies: ClassVar[tuple[str, ...]] = (*Grid.strategies, "css", "xpath", "text_anchor")

    kind: Literal["html"]
    rows: Css | None = Field(default=None, description="One match per record.")
    table: Css | None = Field(default=None, description="The table, or an element around it, to read by its header.")
    section: Text | None = Field(
        default=None, description="Only what stands under this heading. Its case, dates and numbers do not count."
    )

    @model_validator(mode="after")
    def _rows_or_table(self) -> Self:
        if self.rows and self.table:
            raise mistake_at(("table",), "give either rows or table, not both.")
        return self


class JsonRecords(Decoded):
    strategies: ClassVar[tuple[str, ...]] = (*ANYWHERE, "column_index", "path", "key")

    rows: JsonPath | None = Field(
        default=None,
        description="The records, or the list of them. Default: the document, or each item of it. "
        "Records that are arrays may start with one that names the columns.",
    )


class Json(JsonRecords):
    """JSON or JSONP; or a JSON or JavaScript literal inside a page."""

    kind: Literal["json"]
    script: Css | None = Field(default=None, description="In a page: the element that holds the literal.")
    after: Regex | None = Field(
        default=None, description="In a page or script: the text just before the literal, such as `var rows =`."
    )


class JsonLines(JsonRecords):
    """One JSON document per line."""

    kind: Literal["jsonl"]


class JsonLd(JsonRecords):
    """The JSON-LD objects of a page."""

    kind: Literal["json_ld"]
    type: str = Field(description="The `@type` of the objects to read, such as `Product`.")


class Xml(Decoded):
    """XML. Elements with no prefix need none in a selector. A row's attributes and children are its columns."""

    strategies: ClassVar[tuple[str, ...]] = (*ANYWHERE, "xpath")

    kind: Literal["xml"]
    rows: XPath | None = Field(default=None, description="One match per record. Default: the root element.")
    namespaces: dict[str, str] = Field(default={}, description="Prefixes, beside those that the document declares.")


class Feed(Decoded):
    """RSS or Atom: `xml` with one row per item or entry."""

    strategies: ClassVar[tuple[str, ...]] = Xml.strategies

    kind: Literal["feed"]
    namespaces: dict[str, str] = Field(default={}, description="Prefixes, beside those that the document declares.")


class Parquet(BaseContainer):
    """A Parquet file."""

    kind: Literal["parquet"]


class Documents(Decoded):
    """PDF and HTML as titles, narrative, lists and tables, in reading order. PDF needs the `pdf` extra."""

    kind: Literal["document"]
    content: Css | None = Field(default=None, description="In HTML: read only these elements. Default: the page.")
    drop: Css | None = Field(default=None, description="In HTML: further elements to leave out.")
    boilerplate: Literal["drop", "keep"] = Field(
        default="drop", description="Navigation, banners, running headers and page numbers."
    )
    unreadable: Literal["hold", "set_aside"] = Field(
        default="hold",
        description="What an encrypted, damaged or scanned file does to the run. `set_aside` quarantines it with its "
        "reason, and publishes the others.",
    )


Container = Annotated[
    Csv | FixedWidth | Spreadsheet | Pdf | Html | Json | JsonLines | JsonLd | Xml | Feed | Parquet | Documents,
    Field(discriminator="kind"),
    default_tag("kind", "csv"),
]
