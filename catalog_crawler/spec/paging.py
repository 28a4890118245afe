"""Discovery of a list that comes in pages."""

from typing import Annotated, Literal

from pydantic import Field

from catalog_crawler.spec.discovery_base import MAX_REQUESTS, BaseDiscovery
from catalog_crawler.spec.selectors import Css, JsonPath


class Pages(BaseDiscovery):
    kind: Literal["pages"]
    max_pages: int = Field(
        default=10_000, ge=1, le=MAX_REQUESTS, description="A list that goes on past this fails the run."
    )


class NextLink(Pages):
    """Follows a link from each HTML page to the next."""

    style: Literal["next_link"]
    next: Css = Field(description="The link, or an element around it.")


class Cursor(Pages):
    """Sends a value from each JSON page with the next request."""

    style: Literal["cursor"]
    next: JsonPath = Field(description="Where the cursor, or the next page's URL, stands.")
    param: str | None = Field(
        default=None,
        description="Its name in the query, or in the `form` or `json` body. Without it, `next` is a URL.",
    )
    more: JsonPath | None = Field(
        default=None, description="A flag that is false on the last page. Default: `has_more` or `has_next`, if sent."
    )
    total: JsonPath | None = Field(
        default=None, description="Where the API states how many rows there are. Falling short fails the run."
    )


Paging = Annotated[NextLink | Cursor, Field(discriminator="style")]
