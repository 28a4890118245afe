"""A catalog entry: one source, as data."""

import json
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from catalog_crawler.spec.base import Model, Zone, mistake_at
from catalog_crawler.spec.containers import Container, Html, Json
from catalog_crawler.spec.discovery import Cursor, Discovery, NextLink, StaticPath, Template
from catalog_crawler.spec.field import Cleaning, Reading
from catalog_crawler.spec.names import SchemaRef, SourceName
from catalog_crawler.spec.steps import Step
from catalog_crawler.spec.transport import PLACEHOLDER, Auth, Transport


class Politeness(Model):
    """How gently the publisher is asked. The strictest of entry, policy and `Crawl-delay` wins."""

    max_rps: float = Field(default=1, ge=0.0001, description="Requests a second to one host.")
    max_concurrency: int = Field(default=2, ge=1, le=256, description="Requests at once.")
    respect_robots: bool = Field(default=True, description="Obey robots.txt. Policy can insist on it.")


class Checks(Model):
    """When a whole run is held."""

    max_rejected_share: float = Field(
        default=0.2, ge=0, le=1, description="A greater share of rejected rows holds the run."
    )
    allow_empty: bool = Field(default=False, description="Publish even if a page or the whole run has no rows.")


class Entry(Model):
    """`catalog/NAME.yaml`"""

    name: SourceName = Field(description="As in the file's name.")
    owner: Annotated[str, StringConstraints(min_length=1)] = Field(description="The team that answers for it.")
    description: str | None = Field(default=None, description="What the source is.")
    pattern: Literal["http-single-file"] | None = Field(
        default=None, description="A named preset: one anonymous HTTP request, which is also the default."
    )
    transport: Transport = Field(description="The request.")
    auth: Auth = Field(default_factory=Auth, description="Credentials.")
    discovery: Discovery = Field(
        default_factory=lambda: StaticPath(kind="static_path"), description="Default: `static_path`."
    )
    container: Container = Field(description="A kind, or a mapping with `kind` and options.")
    columns: dict[str, Cleaning] = Field(
        default={},
        description="Unpublished columns for steps, SQL and times. Where `regex` misses, they are empty.",
    )
    steps: list[Step] = Field(default=[], description="Reshaping, in order.")
    fields: dict[str, Reading] = Field(
        default={}, description="Overrides of how the contract's fields are read, so that sources can share it."
    )
    schema_ref: SchemaRef = Field(description="The contract, `NAME@vN`.")
    timezone: Zone | None = Field(default=None, description="What `tz: source_local` means.")
    schedule: Annotated[str, StringConstraints(min_length=1)] | None = Field(
        default=None, description="The intended cadence, such as `rate(5 minutes)`. It is recorded and listed."
    )
    politeness: Politeness = Field(default_factory=Politeness, description="Rate and robots.txt.")
    checks: Checks = Field(default_factory=Checks, description="Limits that hold a run.")

    @property
    def is_series(self) -> bool:
        """Whether runs add up, rather than each replacing the last."""
        return self.discovery.snapshot_on_pull

    @model_validator(mode="after")
    def _discovery_fits(self) -> Self:
        transport, discovery = self.transport, self.discovery
        params = discovery.params if isinstance(discovery, Template) else {}
        for name in PLACEHOLDER.findall(transport.address):
            if name not in params:
                advice = f"Add discovery: {{kind: template, params: {{{name}: {{range: [1, 10]}}}}}}."
                raise mistake_at(("transport", "url"), f"nothing fills {{{name}}}. {advice}")
        used = PLACEHOLDER.findall(transport.address + json.dumps(transport.bodies))
        for name in params:
            if name not in used:
                raise mistake_at(("discovery", "params", name), f"the transport has no {{{name}}} to fill.")
        if isinstance(discovery, NextLink) and self.container.kind not in ("html", "json_ld"):
            raise mistake_at(("discovery", "style"), "next_link reads a link from a page: use the html container.")
        if isinstance(discovery, Cursor) and not isinstance(self.container, Json):
            advice = "Use next_link." if isinstance(self.container, Html) else "Use the json container."
            raise mistake_at(("discovery", "style"), f"cursor reads a value from JSON. {advice}")
        return self
