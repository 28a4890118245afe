"""The policy's `agent`: which browser agent serves `instruct` steps, the agent witness and triage."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Duration, Model, default_tag, mistake_at, seconds_in
from catalog_crawler.spec.secrets import Reference


class _Agent(Model):
    max_steps: int = Field(default=12, ge=1, le=100, description="Looks at the page in one task. Each is a model call.")
    triage: bool = Field(
        default=False, description="When a page cannot be repaired, keep pictures of it and have the change described."
    )


class Builtin(_Agent):
    """Reads the accessibility tree, and asks the model of `models.routes.agent`."""

    kind: Literal["builtin"] = "builtin"


class NovaAct(_Agent):
    """Amazon Nova Act, which looks at screenshots. Its client needs an environment of its own."""

    kind: Literal["nova_act"]
    python: str = Field(pattern=r"^/", description="The whole path of the Python that has `nova-act`.")
    api_key: Reference = Field(description="Where its key is.")
    timeout: Duration = Field(default="2m", description="The longest wait for it to take a step.")

    @property
    def seconds(self) -> float:
        return seconds_in(self.timeout)

    @model_validator(mode="after")
    def _has_time(self) -> Self:
        if self.seconds <= 0:
            raise mistake_at(("timeout",), "leaves no time for a step. Write it like 2m.")
        return self


AgentSetting = Annotated[Builtin | NovaAct, Field(discriminator="kind"), default_tag("kind", "builtin")]
