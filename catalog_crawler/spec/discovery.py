"""Discovery: which requests make up a run."""

from math import prod
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from catalog_crawler.spec.base import Model, Text, default_tag, mistake_at
from catalog_crawler.spec.selectors import Css, JsonPath

MAX_REQUESTS = 100_000


class BaseDiscovery(Model):
    snapshot_on_pull: bool = Field(
        default=False, description="Publish every pull, even of the same bytes. The source is then a series."
    )


class StaticPath(BaseDiscovery):
    """One request."""

    kind: Literal["static_path"]


class Parameter(Model):
    """The values of one placeholder."""

    range: tuple[int, int] | None = Field(default=None, description="Whole numbers, both ends included.")
    step: PositiveInt = Field(default=1, description="With `range`.")
    values: list[Text] = Field(default=[], description="Instead of `range`: these texts.")

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        if (self.range is None) == (not self.values):
            raise ValueError("give either range or values.")
        if self.range and self.range[0] > self.range[1]:
            raise mistake_at(("range",), "starts above its end. Write [first, last].")
        return self

    @property
    def count(self) -> int:
        return (self.range[1] - self.range[0]) // self.step + 1 if self.range else len(self.values)


class Template(BaseDiscovery):
    """One request per combination of parameters; the last parameter changes fastest."""

    kind: Literal["template"]
    params: dict[str, Parameter] = Field(min_length=1, description="Values for each `{name}` in the transport.")

    @property
    def count(self) -> int:
        return prod(parameter.count for parameter in self.params.values())

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        if self.count > MAX_REQUESTS:
            raise mistake_at(("params",), f"makes {self.count:,} requests; the limit is {MAX_REQUESTS:,}. Split it.")
        return self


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


Discovery = Annotated[
    StaticPath | Template | Annotated[NextLink | Cursor, Field(discriminator="style")],
    Field(discriminator="kind"),
    default_tag("kind", "static_path"),
]
