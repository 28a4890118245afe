"""What an action or a check points at, and the states that a page can be in."""

from typing import Literal, Self

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Model, Text
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.flow.templates import CssTemplate, RegexTemplate

# The `$ref` of the element that an expansion over elements has come to.
ELEMENT = "element"
_ROLES = {"textbox": "text field", "searchbox": "search field", "combobox": "list", "radio": "radio button"}


class Target(Model):
    """An element, by one of `role`, `label`, `text`, `css` and `$ref`. One that fits several is an error."""

    role: str | None = Field(
        default=None, pattern=r"^[a-z]+$", description="Its ARIA role, such as `button`, `link` or `textbox`."
    )
    name: Text | None = Field(default=None, description="With `role`: its whole accessible name.")
    label: Text | None = Field(default=None, description="The label of a form field.")
    text: Text | None = Field(default=None, description="Its whole visible text.")
    css: CssTemplate | None = Field(default=None, description="A selector.")
    ref: str | None = Field(
        default=None, alias="$ref", description="A name in the flow's `selectors`, or `element` in an expansion."
    )
    within: "Target | None" = Field(default=None, description="Look only inside this element.")
    frame: CssTemplate | None = Field(default=None, description="Look inside this `iframe`.")

    def describe(self) -> str:
        if self.role:
            kind = _ROLES.get(self.role, self.role)
            own = f"the {kind}" if self.name is None else f"the {quoted(self.name)} {kind}"
        elif self.label is not None:
            own = f"the {quoted(self.label)} field"
        elif self.text is not None:
            own = f"the text {quoted(self.text)}"
        else:
            own = f"`{self.css}`" if self.css else "the element" if self.ref == ELEMENT else f"${self.ref}"
        own += f" in {self.within.describe()}" if self.within else ""
        return own + (f" in the frame `{self.frame}`" if self.frame else "")

    @model_validator(mode="after")
    def _one_way_to_find_it(self) -> Self:
        if isinstance(self, OneOf):
            return self
        if sum(way is not None for way in (self.role, self.label, self.text, self.css, self.ref)) != 1:
            raise ValueError("give one of role, label, text, css and $ref.")
        if self.name is not None and self.role is None:
            raise ValueError("name goes with role.")
        return self


class OneOf(Target):
    """One of the elements that a target fits, as a walk saw it. An entry cannot write this."""

    among: Target
    index: int
    seen: str
    # The text around it, if that must be the same when it is used.
    surroundings: str | None = None

    def describe(self) -> str:
        return f"{self.among.describe()} (number {self.index + 1}, {quoted(self.seen, most=40)})"


class Sorted(Model):
    """Values that must stand in order."""

    target: Target = Field(description="The elements that hold them, such as one column's cells.")
    order: Literal["ascending", "descending"] = Field(default="ascending", description="Equal values may follow.")
    by: Literal["number", "text", "date"] = Field(default="number", description="How they compare.")
    format: str | None = Field(default=None, description="With `by: date`, such as `%d/%m/%Y`. Default: ISO 8601.")


class State(Model):
    """What must be true of the page. All that is given must hold."""

    url: RegexTemplate | None = Field(default=None, description="Its address has this pattern.")
    element: Target | None = Field(default=None, description="This is visible.")
    gone: Target | None = Field(default=None, description="This is not.")
    text: Text | None = Field(default=None, description="It shows this text.")
    sorted: Sorted | None = Field(default=None, description="These values are in order.")

    def describe(self) -> str:
        parts = [
            self.url and f"the address matches `{self.url}`",
            self.element and f"{self.element.describe()} is visible",
            self.gone and f"{self.gone.describe()} is gone",
            self.text and f"the page shows {quoted(self.text)}",
            self.sorted and f"{self.sorted.target.describe()} is in {self.sorted.order} order",
        ]
        return " and ".join(str(part) for part in parts if part)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.describe():
            raise ValueError("give one or more of url, element, gone, text and sorted.")
        return self
