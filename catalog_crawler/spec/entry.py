"""A catalog entry: one source, as data."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, StringConstraints, ValidationInfo, model_validator

from catalog_crawler.spec.artifact_rules import require_fitting_artifacts, require_safe_arguments
from catalog_crawler.spec.artifacts import Artifact, ArtifactName, Checks, Format, Hooks, Query
from catalog_crawler.spec.auth import Anonymous, Auth
from catalog_crawler.spec.base import Model, Zone, mistake_at, parse_zone
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.containers import Container
from catalog_crawler.spec.discovery import Discovery, StaticPath
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.errors import quoted, suggest
from catalog_crawler.spec.field import Cleaning, Reading
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.monitoring import Monitors
from catalog_crawler.spec.names import SchemaRef, SourceName
from catalog_crawler.spec.on_demand import OnDemand
from catalog_crawler.spec.patterns import PATTERNS
from catalog_crawler.spec.periods import Calendar
from catalog_crawler.spec.request_rules import require_fitting_parts
from catalog_crawler.spec.review import Review
from catalog_crawler.spec.routes import Unblocking
from catalog_crawler.spec.schedule import Schedule
from catalog_crawler.spec.search import Vectorizing
from catalog_crawler.spec.steps import Join, Step
from catalog_crawler.spec.transport import Transport
from catalog_crawler.spec.witness import WitnessSetting

# Validates an entry that has an artifact's keys in place of its own. Those need not suit its discovery.
AS_ARTIFACT = "as artifact"


class Politeness(Model):
    """How gently the publisher is asked. The strictest of entry, policy and `Crawl-delay` wins."""

    max_rps: float = Field(default=1, ge=0.0001, description="Requests a second to one host.")
    max_concurrency: int = Field(default=2, ge=1, le=256, description="Requests at once.")
    respect_robots: bool = Field(default=True, description="Obey robots.txt. Policy can insist on it.")


class Entry(Model):
    """`catalog/NAME.yaml`"""

    model_config = ConfigDict(json_schema_extra=lambda schema: schema["required"].remove("schema_ref"))

    name: SourceName = Field(description="As in the file's name.")
    owner: Annotated[str, StringConstraints(min_length=1)] = Field(description="The team that answers for it.")
    description: str | None = Field(default=None, description="What the source is.")
    pattern: str | None = Field(
        default=None,
        description="A named preset of transport, discovery and container. `catalog-crawler patterns` lists them.",
        json_schema_extra={"examples": [*PATTERNS]},
    )
    transport: Transport = Field(description="Where it is. The `kind` follows from the address.")
    auth: OnDemand[Auth] = Field(
        default_factory=lambda: Anonymous.model_construct(mode="anonymous"), description="Default: `anonymous`."
    )
    discovery: Discovery = Field(
        default_factory=lambda: StaticPath.model_construct(kind="static_path"), description="Default: `static_path`."
    )
    flow: OnDemand[Flow | None] = Field(
        default=None, description="Steps through the site, from the transport's address on."
    )
    container: Container = Field(description="A kind, or a mapping with `kind` and options.")
    columns: OnDemand[dict[str, Cleaning]] = Field(
        default={},
        description="Unpublished columns for steps, SQL and times. Where `regex` misses, they are empty.",
    )
    steps: OnDemand[list[Step]] = Field(default=[], description="Reshaping, in order.")
    fields: OnDemand[dict[str, Reading]] = Field(
        default={}, description="Overrides of how the contract's fields are read, so that sources can share it."
    )
    schema_ref: SchemaRef = Field(description="The contract, `NAME@vN`. Only the `document` container needs none.")
    query: Query | None = Field(
        default=None, description="JMESPath on the list of all records. Its result must meet the contract."
    )
    format: Format = Field(default="csv", description="What `export` writes by default.")
    artifacts: OnDemand[dict[ArtifactName, Artifact]] = Field(
        default={}, description="Further outputs of the same run, by name. The entry's own is `main`."
    )
    hooks: Hooks = Field(default_factory=Hooks, description="Installed functions that see the data on its way.")
    timezone: Zone | None = Field(default=None, description="What `tz: source_local` means.")
    schedule: OnDemand[Schedule | None] = Field(
        default=None, description="When `serve` runs it, such as `rate(5 minutes)` or `cron(0 6 * * *)`."
    )
    monitors: OnDemand[Monitors] = Field(
        default_factory=Monitors.model_construct, description="What its owner is alerted to."
    )
    review: OnDemand[Review | None] = Field(default=None, description="Records of low confidence wait for a person.")
    vectorize: OnDemand[Vectorizing] = Field(default=None, description="`true` indexes its rows for `search`.")
    entitlement: Annotated[str, StringConstraints(min_length=1)] | None = Field(
        default=None, description="What a caller must hold to see it in the console, the API and the agent tools."
    )
    politeness: Politeness = Field(default_factory=Politeness, description="Rate and robots.txt.")
    checks: Checks = Field(default_factory=Checks, description="Limits that hold a run.")
    unblocking: Unblocking = Field(default_factory=Unblocking, description="Routes past blocks. Default: `direct`.")
    witness: WitnessSetting | None = Field(
        default=None, description="A second look at its pages. The stricter of this and the policy's holds."
    )

    @property
    def is_incremental(self) -> bool:
        """Whether the ledger keeps track of its files, so that each is published once."""
        discovery = self.discovery
        by_default = isinstance(discovery, Selection) or discovery.parameter_with("period") is not None
        by_default &= discovery.parameter_with("high_water") is None
        return by_default if discovery.incremental is None else discovery.incremental

    @property
    def is_series(self) -> bool:
        """Whether runs add up, rather than each replacing the last."""
        has_mark = self.discovery.parameter_with("high_water") is not None
        return self.discovery.snapshot_on_pull or self.is_incremental or has_mark

    @property
    def calendar(self) -> Calendar | None:
        if not (found := self.discovery.parameter_with("period")):
            return None
        spec = found[1]
        zone = parse_zone(spec.tz or self.timezone or "UTC")
        return Calendar(spec.period or "", zone, spec.release, spec.since, tuple(spec.weekdays))

    @property
    def upstream(self) -> list[tuple[str, str | None]]:
        """The other sources whose rows it uses, each with the contract version that it pins."""
        steps = [*self.steps, *(step for artifact in self.artifacts.values() for step in artifact.steps)]
        joined = [(step.source, step.schema_ref) for step in steps if isinstance(step, Join) and step.source]
        return [*joined, *((param.source, None) for param in self.discovery.params.values() if param.source)]

    @model_validator(mode="before")
    @classmethod
    def _supply_built_in_contract(cls, data: Any) -> Any:
        container = data.get("container") if isinstance(data, dict) else None
        kind = container.get("kind") if isinstance(container, dict) else container
        return {"schema_ref": DOCUMENT} | data if kind == "document" else data

    @model_validator(mode="before")
    @classmethod
    def _apply_pattern(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(name := data.get("pattern"), str):
            return data
        if name not in PATTERNS:
            raise mistake_at(("pattern",), f"unknown pattern {quoted(name)}. {suggest(name, PATTERNS)}")
        return PATTERNS[name].under(data)

    @model_validator(mode="after")
    def _parts_fit(self, info: ValidationInfo) -> Self:
        if info.context == AS_ARTIFACT:
            return self
        require_fitting_parts(self)
        require_fitting_artifacts(self)
        require_safe_arguments(self)
        return self
