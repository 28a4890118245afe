"""Policy: the workspace's rules, which no entry can loosen."""

from typing import Literal, Self

from pydantic import Field, model_validator

from catalog_crawler.spec.agent import AgentSetting, Builtin
from catalog_crawler.spec.approval import Approvals
from catalog_crawler.spec.base import Duration, Model
from catalog_crawler.spec.fleet import Fleet
from catalog_crawler.spec.identity import Identity
from catalog_crawler.spec.models import Models
from catalog_crawler.spec.monitoring import Alerting, Owner, require_reachable
from catalog_crawler.spec.on_demand import OnDemand
from catalog_crawler.spec.retention import Retention
from catalog_crawler.spec.routes import UnblockingPolicy
from catalog_crawler.spec.search import Search
from catalog_crawler.spec.secrets import Reference, references_in
from catalog_crawler.spec.witness import WitnessSetting


class Ceiling(Model):
    """Limits for every host."""

    max_rps: float | None = Field(default=None, ge=0.0001, description="Requests a second to one host.")
    max_concurrency: int | None = Field(default=None, ge=1, description="Requests at once to one host, per process.")
    respect_robots: bool = Field(default=False, description="`true` overrules an entry that ignores robots.txt.")


class Domain(Ceiling):
    """Limits for a domain and its subdomains, which then share one budget."""

    also: list[str] = Field(default=[], description="Further domains that share the budget.")


class RateLimits(Model):
    """Ceilings on all requests together, whichever hosts they go to."""

    fleet_rps: float | None = Field(default=None, ge=0.0001, description="Requests a second from all nodes.")
    worker_rps: float | None = Field(default=None, ge=0.0001, description="Requests a second from one process.")


class BreakerPolicy(Model):
    """When a site that refuses requests, or does not answer them, is left alone by all nodes."""

    failures: int = Field(default=8, ge=1, description="After so many failed requests in a row.")
    lasting: Duration = Field(default="1m", description="And only if the first of them was this long ago.")
    open_for: Duration = Field(default="1m", description="It doubles with each failed trial, up to an hour.")


class Healing(Model):
    """What happens to a repair. The evidence gate runs whatever is chosen here."""

    apply: Literal["verified", "review", "off"] = Field(
        default="verified",
        description="`verified` uses a proven repair at once, `review` once a person accepts it, `off` makes none.",
    )


class Binding(Model):
    """Who may use a secret, and where it may be sent."""

    secret: Reference = Field(description="A reference. Without `#KEY` it covers every key; a folder, every file.")
    hosts: list[str] | None = Field(default=None, description="With their subdomains. Default: any.")
    owners: list[str] | None = Field(default=None, description="Entries' `owner`s. Default: any.")


class Secrets(Model):
    """Rules for the secrets that entries name."""

    bindings: list[Binding] = Field(default=[], description="Every binding that covers a secret must allow its use.")
    require_binding: bool = Field(default=False, description="`true` refuses a secret that no binding covers.")
    retry_refused_after: Duration = Field(default="6h", description="How long a refused password is not tried again.")


class Policy(Model):
    """`policy.yaml`"""

    politeness: Ceiling = Field(default_factory=Ceiling.model_construct, description="Default: no ceiling.")
    domains: dict[str, Domain] = Field(default={}, description="Limits by domain name.")
    rate_limits: OnDemand[RateLimits] = Field(
        default_factory=RateLimits.model_construct, description="For the fleet and for each worker. Default: none."
    )
    breaker: OnDemand[BreakerPolicy] = Field(
        default_factory=BreakerPolicy.model_construct, description="The circuit breaker of each site."
    )
    denied_domains: list[str] = Field(default=[], description="Never requested, nor are their subdomains.")
    allow_private_hosts: list[str] = Field(
        default=[], description="Hosts at private addresses to which a public host may link or redirect."
    )
    drop_folders: list[str] = Field(
        default=[], description="Folders on this machine that entries may read, with all below them."
    )
    secrets: Secrets = Field(
        default_factory=Secrets.model_construct, description="Bindings of secrets to hosts and owners."
    )
    healing: Healing = Field(default_factory=Healing.model_construct, description="Repairs of broken selectors.")
    unblocking: OnDemand[UnblockingPolicy] = Field(
        default_factory=UnblockingPolicy.model_construct, description="Paid routes. Default: none."
    )
    witness: WitnessSetting | None = Field(default=None, description="A second look at pages. Default: none.")
    agent: OnDemand[AgentSetting] = Field(
        default_factory=Builtin.model_construct, description="The browser agent, and triage."
    )
    models: OnDemand[Models] = Field(
        default_factory=Models.model_construct, description="Language models and their budgets. Default: none."
    )
    fleet: OnDemand[Fleet] = Field(default_factory=Fleet.model_construct, description="Attempts, leases and batches.")
    owners: OnDemand[dict[str, Owner]] = Field(default={}, description="Where alerts go, by the entries' `owner`.")
    alerts: OnDemand[Alerting] = Field(
        default_factory=Alerting.model_construct, description="How alerts and events are sent."
    )
    retention: OnDemand[Retention] = Field(
        default_factory=Retention.model_construct, description="How long things are kept."
    )
    approvals: OnDemand[Approvals] = Field(default_factory=Approvals.model_construct, description="Who may approve.")
    search: OnDemand[Search] = Field(default_factory=Search.model_construct, description="The embedding model.")
    identity: OnDemand[Identity] = Field(
        default_factory=Identity.model_construct, description="Sign-in to the console, the API and the agent tools."
    )

    @model_validator(mode="after")
    def _owners_can_be_reached(self) -> Self:
        require_reachable(self.owners, self.alerts)
        return self

    @property
    def own_secrets(self) -> list[str]:
        """The references that the policy itself uses, such as a model's key."""
        named = [reference for keys, reference in references_in(self) if keys[0] != "secrets"]
        routes = (route for _, route in self.models.routes if route)
        return list(dict.fromkeys([*named, *(route.api_key for route in routes if route.api_key)]))

    def budget_of(self, host: str) -> tuple[str, list[Ceiling]]:
        """The name of the budget that a host draws on, and the ceilings that apply to it."""
        matching = {
            name: domain
            for name, domain in self.domains.items()
            if any(is_within(host, member) for member in (name, *domain.also))
        }
        return min(matching, key=len, default=host), [self.politeness, *matching.values()]

    def denies(self, host: str) -> bool:
        return any(is_within(host, domain) for domain in self.denied_domains)


def is_within(host: str, domain: str) -> bool:
    return f".{host.lower().rstrip('.')}".endswith(f".{domain.lower().lstrip('*.')}")
