"""From a list to the pages that its rows link to."""

from pydantic import Field

from catalog_crawler.spec.base import Model
from catalog_crawler.spec.containers import Container
from catalog_crawler.spec.field import Cleaning


class Detail(Model):
    """How the list is read. The entry's own container and fields read the pages that it links to."""

    container: Container = Field(description="The list's container.")
    fields: dict[str, Cleaning] = Field(default={}, description="Values of a list's row, for the `param` strategy.")
