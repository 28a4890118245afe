"""From a list to the pages that its rows link to."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from catalog_crawler.spec.base import Model, mistake_at
from catalog_crawler.spec.containers import Container, Html
from catalog_crawler.spec.extract import Extract
from catalog_crawler.spec.field import Cleaning
from catalog_crawler.spec.placeholders import PLACEHOLDER
from catalog_crawler.spec.sql import Sql

# The name under which a row's link stands among its fields.
LINK = "link"


class Detail(Model):
    """How the list is read. The entry's own container and fields read the pages that it links to."""

    container: Container = Field(description="The list's container.")
    link: str | None = Field(
        default=None,
        min_length=1,
        description="Where a row has its link: CSS for the `a` in HTML, a path in JSON, else a column.",
    )
    url: str | None = Field(
        default=None, min_length=1, description="Instead of `link`: an address made of `fields`, as `/items/{id}`."
    )
    fields: dict[str, Cleaning] = Field(default={}, description="Values of a list's row, for the `param` strategy.")
    where: Sql | None = Field(default=None, description="Only the rows for which this is true.")

    @property
    def address(self) -> str:
        return self.url or f"{{{LINK}}}"

    @property
    def link_extract(self) -> dict[str, Any]:
        """As a field would write it."""
        if isinstance(self.container, Html):
            return {"strategy": "css", "selector": self.link, "attr": None if "::" in str(self.link) else "href"}
        strategy = "path" if "path" in self.container.strategies else "column"
        return {"strategy": strategy, strategy: self.link}

    @model_validator(mode="after")
    def _leads_to_pages(self) -> Self:
        if (self.link is None) == (self.url is None):
            raise ValueError("give either link, or a url made of fields.")
        if isinstance(self.container, Html) and not (self.container.rows or self.container.table):
            raise mistake_at(("container",), "a list has rows. Add rows, such as rows: li.item, or table.")
        if self.link:
            try:
                TypeAdapter(Extract).validate_python(self.link_extract)
            except ValidationError as error:
                raise mistake_at(("link",), error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        elif self.url and (problem := self._url_problem(self.url)):
            raise mistake_at(("url",), problem)
        return self

    @model_validator(mode="after")
    def _fields_can_be_read(self) -> Self:
        usable = [strategy for strategy in self.container.strategies if strategy != "ai"]
        for name, field in self.fields.items():
            if not re.fullmatch(r"[A-Za-z]\w{0,99}", name) or (self.link and name == LINK):
                raise mistake_at(("fields", name), f"needs a name of letters, digits and _, other than {LINK}.")
            if field.extract and field.extract.strategy not in usable:
                message = f"{field.extract.strategy} does not work in this list. Use one of: {', '.join(usable)}."
                raise mistake_at(("fields", name, "extract"), message)
        return self

    def _url_problem(self, url: str) -> str | None:
        placeholders = list(PLACEHOLDER.finditer(url))
        if not any(match["name"] in self.fields for match in placeholders):
            return "is the same for every row. Put one of the list's fields into it, as in /items/{id}."
        if any(match["parts"] or match["layout"] for match in placeholders):
            return "takes values as they are written. Remove the format."
        if PLACEHOLDER.fullmatch(url):
            return None
        try:
            parts = urlsplit(url)
        except ValueError:
            return "is not an address."
        if "{" in parts.netloc:
            return 'collected text may not choose the host. For a whole address, write url: "{name}".'
        return None if parts.scheme in ("", "http", "https") else "is not an HTTP or HTTPS address."
