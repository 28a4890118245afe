"""Policy: the workspace's rules, which no entry can loosen."""

from typing import Literal

from pydantic import Field

from catalog_crawler.spec.base import Model
from catalog_crawler.spec.models import Models


class Ceiling(Model):
    """Limits for every host."""

    max_rps: float | None = Field(default=None, ge=0.0001, description="Requests a second to one host.")
    max_concurrency: int | None = Field(default=None, ge=1, description="Requests at once to one host, per process.")
    respect_robots: bool = Field(default=False, description="`true` overrules an entry that ignores robots.txt.")


class Domain(Ceiling):
    """Limits for a domain and its subdomains, which then share one budget."""

    also: list[str] = Field(default=[], description="Further domains that share the budget.")


class Healing(Model):
    """What happens to a repair. The evidence gate runs whatever is chosen here."""

    apply: Literal["verified", "review", "off"] = Field(
        default="verified",
        description="`verified` uses a proven repair at once, `review` once a person accepts it, `off` makes none.",
    )


class Policy(Model):
    """`policy.yaml`"""

    politeness: Ceiling = Field(default_factory=Ceiling, description="Default: no ceiling.")
    domains: dict[str, Domain] = Field(default={}, description="Limits by domain name.")
    denied_domains: list[str] = Field(default=[], description="Never requested, nor are their subdomains.")
    allow_private_hosts: list[str] = Field(
        default=[], description="Hosts at private addresses to which a public host may link or redirect."
    )
    drop_folders: list[str] = Field(
        default=[], description="Folders on this machine that entries may read, with all below them."
    )
    healing: Healing = Field(default_factory=Healing, description="Repairs of broken selectors.")
    models: Models = Field(default_factory=Models, description="Language models and their budgets. Default: none.")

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
