"""Expansion: how one node comes to stand for many pages."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from catalog_crawler.spec.base import Model, Text, mistake_at
from catalog_crawler.spec.errors import listed, suggest
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.spec.flow.templates import CssTemplate

ValueName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]


class Stop(Model):
    """Where an expansion ends: at the first of these that holds. The page on which it holds is kept."""

    element: Target | None = Field(default=None, description="This appears. A list that ends without it fails.")
    gone: Target | None = Field(default=None, description="This is gone. A list that ends with it fails.")
    stable: int | None = Field(
        default=None, ge=1, le=100, description="So many tries in a row bring no new rows. Default for `scroll`: 3."
    )
    limit: PositiveInt | None = Field(
        default=None, description="So many pages, elements or combinations; for `scroll`, rows."
    )

    def describe(self) -> str:
        parts = [
            self.element and f"when {self.element.describe()} appears",
            self.gone and f"when {self.gone.describe()} is gone",
            self.stable and f"when {self.stable} tries bring nothing new",
            self.limit and f"after {self.limit:,}",
        ]
        said = " or ".join(part for part in parts if part)
        return said and f", stopping {said}"


class BaseExpansion(Model):
    stop: Stop = Field(default_factory=Stop, description="Default: at the end.")

    @property
    def names(self) -> list[str]:
        """The placeholders that it fills."""
        return []

    @model_validator(mode="after")
    def _stop_fits(self) -> Self:
        if self.stop.stable and not isinstance(self, OverPages):
            raise mistake_at(("stop", "stable"), "goes with pages. Remove it.")
        return self


class OverElements(BaseExpansion):
    """Once per element of the parent's page. It is opened, unless an action uses it as `{$ref: element}`."""

    over: Literal["elements"]
    target: Target = Field(description="The elements.")
    as_: ValueName | None = Field(default=None, alias="as", description="A name for the element's text.")

    @property
    def names(self) -> list[str]:
        return [self.as_] if self.as_ else []

    def describe(self) -> str:
        return f"Repeat for {self.target.describe()}, wherever it occurs{self.stop.describe()}"


class OverPages(BaseExpansion):
    """After the node's actions, once per page of a list. A list that scrolls is kept as one page."""

    over: Literal["pages"]
    style: Literal["next", "numbered", "scroll"] = Field(default="next", description="How the list goes on.")
    target: Target | None = Field(
        default=None, description="The next button; all the page numbers; or, for `scroll`, a button that loads more."
    )
    rows: CssTemplate | None = Field(
        default=None, description="The rows, which show whether the list advances. Default: the container's."
    )
    max_pages: PositiveInt = Field(default=1000, description="A safety limit: more pages or loads fail the run.")

    def describe(self) -> str:
        target = self.target.describe() if self.target else ""
        ways = {
            "next": f"Go through the pages with {target}",
            "numbered": f"Go through the pages by the numbers in {target}",
            "scroll": f"Load the whole list with {target}" if target else "Scroll through the whole list",
        }
        return ways[self.style] + self.stop.describe()

    @model_validator(mode="after")
    def _has_a_way_on(self) -> Self:
        if self.target is None and self.style != "scroll":
            raise mistake_at(("target",), "is missing. Name what leads to the other pages.")
        return self


class Filter(Model):
    """One control and its choices. The chosen one fills the placeholder of the filter's name."""

    target: Target | None = Field(default=None, description="The list to choose from. Without it, actions choose.")
    options: list[Text] = Field(default=[], description="Default: each option of the list that has a value.")
    checks: dict[str, State] = Field(default={}, description="By option: what the page must then be like.")

    @model_validator(mode="after")
    def _has_options(self) -> Self:
        if not (self.target or self.options):
            raise ValueError("give target, options or both.")
        for option in self.checks if self.options else ():
            if option not in self.options:
                raise mistake_at(("checks", option), f"is not among the options. {suggest(option, self.options)}")
        return self


class OverFilters(BaseExpansion):
    """Once per combination; the last filter changes fastest. The filters are set, and then the actions are done."""

    over: Literal["filters"]
    filters: dict[ValueName, Filter] = Field(min_length=1, description="The filters, by name.")

    @property
    def names(self) -> list[str]:
        return list(self.filters)

    def describe(self) -> str:
        each = [f"{name} ({listed(one.options) or 'every option'})" for name, one in self.filters.items()]
        return f"Repeat for each {'combination of ' if len(each) > 1 else ''}{' and '.join(each)}{self.stop.describe()}"


Expansion = Annotated[OverElements | OverPages | OverFilters, Field(discriminator="over")]
