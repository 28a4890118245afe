"""Discovery of a list that comes in pages."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from catalog_crawler.spec.base import Model, Regex, mistake_at
from catalog_crawler.spec.discovery_base import MAX_REQUESTS, BaseDiscovery
from catalog_crawler.spec.selectors import Css, JsonPath


class Stated(Model):
    """Where a page states a count. Of several numbers there, the greatest is taken. Bare text is a `path`."""

    path: JsonPath | None = Field(default=None, description="In a JSON page.")
    selector: Css | None = Field(default=None, description="In an HTML page.")
    header: str | None = Field(default=None, min_length=1, description="A header, such as `X-Total-Count`.")
    regex: Regex | None = Field(default=None, description="Look only at its first group, or its whole match.")

    def __str__(self) -> str:
        return self.path or self.selector or f"header {self.header}"

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if sum(map(bool, (self.path, self.selector, self.header))) != 1:
            raise ValueError("give one of path, selector and header.")
        return self


def _bare_path(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


Count = Annotated[Stated, BeforeValidator(_bare_path, json_schema_input_type=str | Stated)]
_PARAM = "Its name in the query or in the `form` or `json` body, or the `{name}` of a placeholder."
_MORE = "In JSON: a value that is false or null on the last page. Default: `has_more` or the like, if sent."


class Pages(BaseDiscovery):
    kind: Literal["pages"]
    max_pages: int = Field(
        default=10_000, ge=1, le=MAX_REQUESTS, description="A list that goes on past this fails the run."
    )
    total: Count | None = Field(
        default=None, description="Where the list states how many rows it has. Falling short fails the run."
    )
    total_pages: Count | None = Field(default=None, description="As `total`, for the number of pages.")


class NextLink(Pages):
    """Follows a link from each HTML page to the next."""

    style: Literal["next_link"]
    next: Css = Field(description="The link, or an element around it.")


class LinkHeader(Pages):
    """Follows the `rel="next"` of each page's `Link` header."""

    style: Literal["link_header"]


class Cursor(Pages):
    """Sends a value from each JSON page with the next request."""

    style: Literal["cursor"]
    next: JsonPath = Field(description="Where the cursor, or the next page's URL, stands.")
    param: str | None = Field(default=None, description=f"{_PARAM} Without it, `next` is a URL.")
    first: int | str | None = Field(default=None, description="The cursor of the first request. Default: none.")
    more: JsonPath | None = Field(default=None, description=_MORE)

    @model_validator(mode="after")
    def _first_can_be_sent(self) -> Self:
        if self.first is not None and not self.param:
            raise mistake_at(("first",), "needs a param to be sent as. Add one, or write the cursor into the url.")
        return self


class Counted(Pages):
    """The next request follows from counting, so only the answer to it shows whether the list goes on."""

    param: str = Field(min_length=1, description=_PARAM)
    first: int
    more: JsonPath | None = Field(default=None, description=_MORE)
    repeats_last_page: bool = Field(
        default=False, description="A second page with the first's rows ends the list, instead of failing the run."
    )


class PageNumber(Counted):
    """Asks for one page number after another."""

    style: Literal["number"]
    first: NonNegativeInt = Field(description="The first page's number, 1 or 0. A guess could lose a page.")


class Offset(Counted):
    """Asks for the rows after those that have come."""

    style: Literal["offset"]
    first: NonNegativeInt = Field(default=0, description="The first row's offset.")


Paging = Annotated[NextLink | Cursor | PageNumber | Offset | LinkHeader, Field(discriminator="style")]
