"""Discovery: which requests make up a run."""

from typing import Annotated, Literal

from pydantic import Field

from catalog_crawler.spec.base import default_tag
from catalog_crawler.spec.discovery_base import BaseDiscovery, Selection
from catalog_crawler.spec.indexes import FeedItems, Links, Sitemap
from catalog_crawler.spec.paging import Paging
from catalog_crawler.spec.parameters import Parameter


class StaticPath(BaseDiscovery):
    """One request."""

    kind: Literal["static_path"]


class Template(BaseDiscovery):
    """One request per combination of parameters; the last parameter changes fastest."""

    kind: Literal["template"]
    params: dict[str, Parameter] = Field(min_length=1, description="Values for each `{name}` in the transport.")


class Listing(Selection):
    """The files of a folder, a bucket or a mailbox."""

    kind: Literal["listing"]
    recursive: bool = Field(default=False, description="Also those in the folders below. A name is then its path.")


Discovery = Annotated[
    StaticPath | Template | Paging | Listing | Links | Sitemap | FeedItems,
    Field(discriminator="kind"),
    default_tag("kind", "static_path"),
]
