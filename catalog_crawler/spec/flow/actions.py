"""The closed set of things that a flow can do to a page. None runs a script."""

from typing import Annotated, Literal

from pydantic import Field

from catalog_crawler.spec.base import Duration, Model, Text
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.spec.secrets import Reference


class BaseAction(Model):
    expect: State | None = Field(default=None, description="What the page must come to afterwards.")


class Navigate(BaseAction):
    """Opens an address."""

    do: Literal["navigate"]
    url: str = Field(description="It may be relative to the current page.")


class Click(BaseAction):
    """Clicks an element."""

    do: Literal["click"]
    target: Target = Field(description="The element.")
    double: bool = Field(default=False, description="A double click.")


class Input(BaseAction):
    """Replaces the text of a form field."""

    do: Literal["input"]
    target: Target = Field(description="The field.")
    value: Text | None = Field(default=None, description="The text.")
    secret: Reference | None = Field(default=None, description="Instead of `value`: a secret.")
    press: Literal["Enter", "Tab", "Escape"] | None = Field(default=None, description="A key to press afterwards.")


class Select(BaseAction):
    """Chooses from a list, or sets a checkbox or a radio button."""

    do: Literal["select"]
    target: Target = Field(description="The control.")
    option: Text | list[Text] | None = Field(default=None, description="The label, or else the value, to choose.")
    checked: bool | None = Field(default=None, description="Instead of `option`: the state to set.")


class Scroll(BaseAction):
    """Scrolls an element into view, or the page to its end."""

    do: Literal["scroll"]
    target: Target | None = Field(default=None, description="The element.")


class Wait(BaseAction):
    """Waits until `expect` holds, or for a time."""

    do: Literal["wait"]
    time: Duration | None = Field(default=None, description="How long.")


class Reveal(BaseAction):
    """Opens what is folded away, in every element that the target fits."""

    do: Literal["reveal"]
    target: Target = Field(description="The elements.")
    by: Literal["click", "hover"] = Field(default="click", description="How they open.")


class Download(BaseAction):
    """Clicks an element, and keeps the file that comes."""

    do: Literal["download"]
    target: Target = Field(description="The link or button.")


Action = Annotated[Navigate | Click | Input | Select | Scroll | Wait | Reveal | Download, Field(discriminator="do")]
