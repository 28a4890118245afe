"""The closed set of things that a flow can do to a page. None runs a script.

A new action is a model here, in the `Action` union, and a function in `browser/actions.py`.
"""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Duration, Model, Text, mistake_at, seconds_in
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.spec.secrets import Reference


class BaseAction(Model):
    needs_browser: ClassVar[bool] = True

    expect: State | None = Field(default=None, description="What the page must come to afterwards.")

    def describe(self) -> str:
        return self._deed() + (f", until {self.expect.describe()}" if self.expect else "")

    def _deed(self) -> str:
        raise NotImplementedError


class Navigate(BaseAction):
    """Opens an address."""

    needs_browser = False

    do: Literal["navigate"]
    url: str = Field(min_length=1, description="It may be relative to the current page.")

    def _deed(self) -> str:
        return f"Open {self.url}"


class Click(BaseAction):
    """Clicks an element."""

    do: Literal["click"]
    target: Target = Field(description="The element.")
    double: bool = Field(default=False, description="A double click.")

    def _deed(self) -> str:
        return f"{'Double-click' if self.double else 'Click'} {self.target.describe()}"


class Input(BaseAction):
    """Replaces the text of a form field."""

    do: Literal["input"]
    target: Target = Field(description="The field.")
    value: Text | None = Field(default=None, description="The text.")
    secret: Reference | None = Field(default=None, description="Instead of `value`: a secret.")
    press: Literal["Enter", "Tab", "Escape"] | None = Field(default=None, description="A key to press afterwards.")

    def _deed(self) -> str:
        if self.value is None and self.secret is None:
            return f"Press {self.press} in {self.target.describe()}"
        typed = f"the secret {self.secret}" if self.secret else quoted(self.value)
        return f"Type {typed} into {self.target.describe()}" + (f" and press {self.press}" if self.press else "")

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        given = sum(text is not None for text in (self.value, self.secret))
        if given > 1 or not (given or self.press):
            raise ValueError("give either value or secret.")
        return self


class Select(BaseAction):
    """Chooses from a list, or sets a checkbox or a radio button."""

    do: Literal["select"]
    target: Target = Field(description="The control.")
    option: Text | list[Text] | None = Field(default=None, description="The label, or else the value, to choose.")
    checked: bool | None = Field(default=None, description="Instead of `option`: the state to set.")

    @property
    def options(self) -> list[str]:
        return [self.option] if isinstance(self.option, str) else self.option or []

    def _deed(self) -> str:
        if self.checked is not None:
            return f"{'Tick' if self.checked else 'Clear'} {self.target.describe()}"
        return f"Choose {', '.join(map(quoted, self.options)) or 'nothing'} in {self.target.describe()}"

    @model_validator(mode="after")
    def _has_one_choice(self) -> Self:
        if (self.option is None) == (self.checked is None):
            raise ValueError("give either option or checked.")
        return self


class Scroll(BaseAction):
    """Scrolls an element into view, or the page to its end."""

    do: Literal["scroll"]
    target: Target | None = Field(default=None, description="The element.")

    def _deed(self) -> str:
        return f"Scroll to {self.target.describe() if self.target else 'the end of the page'}"


class Wait(BaseAction):
    """Waits until `expect` holds, or for a time."""

    needs_browser = False

    do: Literal["wait"]
    time: Duration | None = Field(default=None, description="How long.")

    def describe(self) -> str:
        return super().describe().replace("Wait, ", "Wait ", 1)

    def _deed(self) -> str:
        return f"Wait {self.time}" if self.time else "Wait"

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if not (self.time or self.expect):
            raise ValueError("give expect, or time.")
        if self.time and not 0 <= seconds_in(self.time) <= 3600:
            raise mistake_at(("time",), "is from 0s to 1h.")
        return self


class Reveal(BaseAction):
    """Opens what is folded away, in every element that the target fits."""

    do: Literal["reveal"]
    target: Target = Field(description="The elements.")
    by: Literal["click", "hover"] = Field(default="click", description="How they open.")

    def _deed(self) -> str:
        return f"{'Hover over' if self.by == 'hover' else 'Unfold'} {self.target.describe()}, wherever it occurs"


class Download(BaseAction):
    """Clicks an element, and keeps the file that comes."""

    do: Literal["download"]
    target: Target = Field(description="The link or button.")

    def _deed(self) -> str:
        return f"Download the file behind {self.target.describe()}"


class Instruct(BaseAction):
    """Has the browser agent do what a sentence says. `expect` proves it; or, for a node's last action, its `check`."""

    do: Literal["instruct"]
    text: str = Field(min_length=1, max_length=1000, description="What to do, in plain words.")

    def _deed(self) -> str:
        return f"Have the agent {quoted(self.text, most=200)}"


Action = Annotated[
    Navigate | Click | Input | Select | Scroll | Wait | Reveal | Download | Instruct, Field(discriminator="do")
]
