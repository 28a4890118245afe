"""What an action or a check points at, and the states that a page can be in."""

from typing import Self

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Model, Regex, Text
from catalog_crawler.spec.selectors import Css


class Target(Model):
    """An element, by one of `role`, `label`, `text`, `css` and `$ref`. One that fits several is an error."""

    role: str | None = Field(default=None, description="Its ARIA role, such as `button`, `link` or `textbox`.")
    name: Text | None = Field(default=None, description="With `role`: its whole accessible name.")
    label: Text | None = Field(default=None, description="The label of a form field.")
    text: Text | None = Field(default=None, description="Its whole visible text.")
    css: Css | None = Field(default=None, description="A selector.")
    ref: str | None = Field(default=None, alias="$ref", description="A name in the flow's `selectors`.")
    within: "Target | None" = Field(default=None, description="Look only inside this element.")
    frame: Css | None = Field(default=None, description="Look inside this `iframe`.")

    @model_validator(mode="after")
    def _one_way_to_find_it(self) -> Self:
        if sum(way is not None for way in (self.role, self.label, self.text, self.css, self.ref)) != 1:
            raise ValueError("give one of role, label, text, css and $ref.")
        if self.name is not None and self.role is None:
            raise ValueError("name goes with role.")
        return self


class State(Model):
    """What must be true of the page. All that is given must hold."""

    url: Regex | None = Field(default=None, description="Its address has this pattern.")
    element: Target | None = Field(default=None, description="This is visible.")
    gone: Target | None = Field(default=None, description="This is not.")
    text: Text | None = Field(default=None, description="It shows this text.")
