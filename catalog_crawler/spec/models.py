"""The policy's `models`: which language model serves which purpose, and what it may cost."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Duration, Model, checked_by, mistake_at, seconds_in

Purpose = Literal["healing", "extraction", "agent", "authoring"]


def _check_reference(text: str) -> None:
    # The text may be a key that was pasted in, so the message does not repeat it.
    if not re.fullmatch(r"env:[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError('a key is never written here. Put it in an environment variable, and write "env:NAME".')


def _check_base_url(text: str) -> None:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write an HTTP or HTTPS address, such as http://127.0.0.1:11434/v1.")
    if "@" in parts.netloc or parts.query:
        raise ValueError("the address is stored, so it may hold no password or query. Give the key as api_key.")


class Route(Model):
    """A model, and how to reach it."""

    provider: Literal["anthropic", "openai", "bedrock"] = Field(
        description="`openai` also stands for any server that speaks its protocol, given a `base_url`."
    )
    model: str = Field(min_length=1, description="The model's name at the provider.")
    base_url: Annotated[str, checked_by(_check_base_url)] | None = Field(
        default=None, description="Default: the provider's own address."
    )
    api_key: Annotated[str, checked_by(_check_reference)] | None = Field(
        default=None, description="`env:NAME`. Without one, `bedrock` uses the usual AWS credentials."
    )
    region: str | None = Field(default=None, description="The AWS region, for `bedrock`.")
    timeout: Duration = Field(default="30s", description="The longest wait for one answer.")
    max_output_tokens: int = Field(
        default=2000, ge=1, le=1_000_000, description="The longest answer, a model's reasoning included."
    )

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def seconds(self) -> float:
        return seconds_in(self.timeout)

    @model_validator(mode="after")
    def _keys_suit_the_provider(self) -> Self:
        if self.provider == "bedrock" and not self.region:
            raise mistake_at(("provider",), "bedrock needs a region, such as eu-west-1.")
        if self.provider != "bedrock" and self.region:
            raise mistake_at(("region",), "applies to bedrock only. Remove it.")
        if self.provider != "bedrock" and not (self.api_key or self.base_url):
            raise mistake_at(("provider",), f'{self.provider} needs a key. Add api_key: "env:NAME".')
        if self.seconds <= 0:
            raise mistake_at(("timeout",), "leaves no time for an answer. Write it like 30s.")
        return self


class Routes(Model):
    """A purpose with no route uses no model."""

    healing: Route | None = Field(default=None, description="Picks among candidates when a field has moved.")
    extraction: Route | None = Field(default=None, description="Reads free text for the `ai` strategy.")
    agent: Route | None = Field(default=None, description="Drives the built-in browser agent.")
    authoring: Route | None = Field(default=None, description="Offers a patch for a draft, when `enhance` asks.")


class DailyBudget(Model):
    """What all sources together may spend in a day (UTC)."""

    calls: int = Field(default=1000, ge=0, description="Calls, failed ones included.")
    tokens: int = Field(default=1_000_000, ge=0, description="Input and output tokens together.")


class SourceBudget(Model):
    """What any one source may spend in a day (UTC)."""

    calls: int = Field(default=200, ge=0, description="Calls, failed ones included.")
    tokens: int = Field(default=200_000, ge=0, description="Input and output tokens together.")


class Models(Model):
    """Language models. They propose; their answers are checked before they are used."""

    routes: Routes = Field(default_factory=Routes.model_construct, description="The model for each purpose.")
    per_day: DailyBudget = Field(
        default_factory=DailyBudget.model_construct, description="The budget of the whole workspace."
    )
    per_source_per_day: SourceBudget = Field(
        default_factory=SourceBudget.model_construct, description="The budget of each source."
    )
    attempts_per_question: int = Field(
        default=2, ge=1, le=10, description="How often in a day one model is asked a question that it fails to answer."
    )

    def route(self, purpose: Purpose) -> Route | None:
        return dict[str, Route | None](self.routes)[purpose]
