"""Discovery from an index on a web server: a page of links, a sitemap or a feed."""

from typing import Literal, Self

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Regex, mistake_at
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.selectors import Css, JsonPath


class Links(Selection):
    """The files that an index page or a web server's directory listing links to. A name is a file's name."""

    kind: Literal["links"]
    selector: Css | None = Field(
        default=None,
        description="The links, or elements around them. Default: all that `match` fits, or else the folder's files.",
    )
    path: JsonPath | None = Field(
        default=None, description="Instead of `selector`, for an index in JSON: its addresses, as in `files[*].url`."
    )

    @model_validator(mode="after")
    def _is_html_or_json(self) -> Self:
        if self.selector and self.path:
            raise mistake_at(("path",), "give either selector or path, not both.")
        return self


class Sitemap(Selection):
    """The pages that a sitemap, or an index of sitemaps, names. A name is a whole address."""

    kind: Literal["sitemap"]
    sitemaps: Regex | None = Field(
        default=None, description="Of an index, only the sitemaps whose address has this pattern."
    )


class FeedItems(Selection):
    """What the items of an RSS or Atom feed lead to. A name is a whole address."""

    kind: Literal["feed"]
    take: Literal["links", "enclosures"] = Field(default="links", description="Each item's link, or its files.")
