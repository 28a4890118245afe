"""Routes: the ways to a site that turns plain requests away. The policy defines them, and an entry lists its own."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, StringConstraints, model_validator

from catalog_crawler.spec.base import Duration, Model, checked_by, mistake_at, seconds_in
from catalog_crawler.spec.errors import quoted, suggest
from catalog_crawler.spec.secrets import Reference, TextOrReference, references_in

if TYPE_CHECKING:
    from catalog_crawler.spec.entry import Entry

DIRECT, BROWSER = "direct", "browser"
_FREE_RANKS = {DIRECT: 0, BROWSER: 10}
_TIER_RANKS = {"datacenter": 20, "isp": 30, "residential": 40, "mobile": 50}
_SECRET_HEADER = re.compile(r"cookie|auth|token|secret|session|key|signature", re.IGNORECASE)


def _address(*schemes: str) -> AfterValidator:
    def check(text: str) -> None:
        parts = urlsplit(text)
        if "@" in text or parts.query:
            raise ValueError("the address is stored, so it may hold no user name, password or query. Move those out.")
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"write an address that starts with {' or '.join(f'{name}://' for name in schemes)}.")

    return checked_by(check)


def _check_country(text: str) -> None:
    if not re.fullmatch("[A-Za-z]{2}", text):
        raise ValueError("write the country's two letters, such as de.")


def _check_positive(text: str) -> None:
    if seconds_in(text) <= 0:
        raise ValueError("leaves no time. Write it like 30s or 15m.")


RouteName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,62}$")]
Country = Annotated[str, checked_by(_check_country), AfterValidator(str.lower)]
WebAddress = Annotated[str, _address("http", "https")]
Span = Annotated[Duration, checked_by(_check_positive)]


class RouteGrant(Model):
    """Who may use a paid route. Either list lets a source in."""

    sources: list[str] = Field(default=[], description="Entries' `name`s.")
    owners: list[str] = Field(default=[], description="Entries' `owner`s.")


class RouteBudget(Model):
    """The most requests that a route may carry, in all processes together. Days and months are those of UTC."""

    per_day: int = Field(ge=0, description="For all sources.")
    per_month: int | None = Field(default=None, ge=0, description="For all sources.")
    per_source_per_day: int | None = Field(default=None, ge=0, description="For any one source.")


class PaidRoute(Model):
    usual_rank: ClassVar[int]

    grant: RouteGrant = Field(default_factory=RouteGrant, description="Who may use it. Default: nobody.")
    budget: RouteBudget = Field(description="How many requests it may carry.")
    rank: int | None = Field(default=None, ge=0, description="The lowest is tried first. Default: by kind and tier.")

    @property
    def place(self) -> int:
        return self.usual_rank if self.rank is None else self.rank


class Zyte(PaidRoute):
    """Zyte API fetches each request."""

    usual_rank = 60

    kind: Literal["zyte"]
    api_key: Reference = Field(description="A reference to the key.")
    render: bool = Field(default=False, description="Have HTML pages rendered in Zyte's browser.")
    ip_type: Literal["datacenter", "residential"] | None = Field(default=None, description="Default: Zyte chooses.")
    url: WebAddress = Field(default="https://api.zyte.com/v1", description="The API's address.")

    @property
    def place(self) -> int:
        return super().place + (5 if self.render and self.rank is None else 0)


class BrightData(PaidRoute):
    """Bright Data's Web Unlocker fetches each request."""

    usual_rank = 60

    kind: Literal["bright_data"]
    api_key: Reference = Field(description="A reference to the key.")
    zone: str = Field(min_length=1, description="The name of a Web Unlocker zone.")
    url: WebAddress = Field(default="https://api.brightdata.com", description="The API's address.")


class Dataset(PaidRoute):
    """A Bright Data dataset job is run for each address, and its records arrive as a JSON array."""

    usual_rank = 90

    kind: Literal["bright_data_dataset"]
    api_key: Reference = Field(description="A reference to the key.")
    dataset_id: str = Field(min_length=1, description="The vendor's id of the dataset.")
    wait: Span = Field(default="1h", description="How long a run waits for a job.")
    resume_within: Span = Field(default="1d", description="How long a job that no run has finished is taken up again.")
    url: WebAddress = Field(default="https://api.brightdata.com", description="The API's address.")


class WithLogin(PaidRoute):
    username: TextOrReference | None = Field(
        default=None, description="`{country}` is filled from the entry, and `{session}` with an id for the run."
    )
    password: Reference | None = Field(default=None, description="A reference to the password.")

    @model_validator(mode="after")
    def _is_a_whole_login(self) -> Self:
        if self.password and not self.username:
            raise mistake_at(("password",), "needs a username beside it.")
        for name in re.findall(r"\{(\w*)\}", self.username or ""):
            if name not in ("country", "session"):
                raise mistake_at(("username",), f"{{{name}}} is not filled. Use {{country}} or {{session}}.")
        return self


class RemoteBrowser(WithLogin):
    """A Chromium elsewhere, reached over CDP. Pages run in it, and use its network."""

    usual_rank = 70

    kind: Literal["cdp"]
    url: Annotated[str, _address("wss", "ws", "https", "http")] = Field(description="The browser's CDP address.")
    token: Reference | None = Field(default=None, description="A reference to a key that is sent as `?token=`.")


class Proxy(Model):
    """One proxy, or a vendor's gateway to many."""

    url: WebAddress = Field(description="Its address, with the port.")
    country: Country | None = Field(default=None, description="Where its requests come from.")


class ProxyPool(WithLogin):
    """Forward proxies of one tier. A run keeps to one of them."""

    kind: Literal["proxy"]
    tier: Literal["datacenter", "isp", "residential", "mobile"] = Field(description="From cheapest to dearest.")
    proxies: list[Proxy] = Field(min_length=1, description="The pool.")
    rest: Duration = Field(default="15m", description="How long a proxy that failed or was blocked is left out.")

    @property
    def place(self) -> int:
        return _TIER_RANKS[self.tier] if self.rank is None else self.rank

    def proxies_in(self, country: str | None) -> list[Proxy]:
        """One with no country of its own serves any, where the user name can ask for it."""
        can_ask = self.username is not None and ("{country}" in self.username or _is_referred_to(self.username))
        return [proxy for proxy in self.proxies if country in (None, proxy.country) or (can_ask and not proxy.country)]


Route = Annotated[Zyte | BrightData | Dataset | RemoteBrowser | ProxyPool, Field(discriminator="kind")]


class Unblocking(Model):
    """How a source gets past blocks."""

    routes: list[RouteName] = Field(
        default=[DIRECT], min_length=1, description="`direct`, `browser` or names from the policy. Cheapest goes first."
    )
    country: Country | None = Field(default=None, description="Where requests on paid routes should come from.")
    send_credentials: bool = Field(default=False, description="Let the entry's own login pass through a vendor.")
    inputs: dict[str, JsonValue] = Field(default={}, description="For a dataset job: its input besides the `url`.")
    recognise: bool = Field(default=True, description="`false` takes no page for a block, challenge or empty shell.")


class UnblockingPolicy(Model):
    """The paid routes that entries may list."""

    routes: dict[RouteName, Route] = Field(default={}, description="By name. `direct` and `browser` are built in.")
    retry_cheaper_after: Duration = Field(default="6h", description="How long runs start on the route that worked.")

    @model_validator(mode="after")
    def _keeps_the_built_in_names(self) -> Self:
        for name in _FREE_RANKS.keys() & self.routes:
            raise mistake_at(("routes", name), "is built in. Give this route another name.")
        return self

    def cheapest_first(self, names: list[str]) -> list[str]:
        ranks = _FREE_RANKS | {name: route.place for name, route in self.routes.items()}
        return sorted(dict.fromkeys(names), key=lambda name: ranks.get(name, _FREE_RANKS[BROWSER] + 1))

    def objections(self, entry: "Entry") -> Iterator[tuple[int, str]]:
        """With the position of each in the entry's list."""
        names = entry.unblocking.routes
        datasets = [name for name in names if isinstance(self.routes.get(name), Dataset)]
        for position, name in enumerate(names):
            if reason := self.objection(name, entry):
                yield position, reason
            elif name in datasets[1:]:
                yield position, f"{name} is a second dataset, and a source has one. Remove it."

    def objection(self, name: str, entry: "Entry") -> str | None:
        """Why the entry may not use the route, if it may not."""
        if name != DIRECT and entry.transport.kind != "http":
            return f"Routes are for HTTP sources, and this is {entry.transport.kind}. Remove {name}."
        if name in _FREE_RANKS:
            return None
        if (route := self.routes.get(name)) is None:
            return f"policy.yaml defines no route {quoted(name)}. {suggest(name, [*_FREE_RANKS, *self.routes])}"
        if entry.name not in route.grant.sources and entry.owner not in route.grant.owners:
            advice = f"Ask who keeps policy.yaml to add it under unblocking.routes.{name}.grant."
            return f"The route {name} is granted neither to {entry.name} nor to its owner, {entry.owner}. {advice}"
        if has_credentials(entry) and not entry.unblocking.send_credentials:
            advice = "If the publisher allows that, set unblocking.send_credentials: true."
            return f"The entry's credentials would pass through the vendor of {name}. {advice}"
        return _misfit(name, route, entry)


def has_credentials(entry: "Entry") -> bool:
    headers, cookies = (getattr(entry.transport, key, {}) for key in ("headers", "cookies"))
    has_secret = any(keys[-1] != "ca" for keys, _ in references_in(entry))
    return entry.auth.mode != "anonymous" or has_secret or bool(cookies) or any(map(_SECRET_HEADER.search, headers))


def _is_referred_to(text: str) -> bool:
    return any(references_in(text))


def _misfit(name: str, route: Route, entry: "Entry") -> str | None:
    country = entry.unblocking.country
    if getattr(entry.auth, "certificate", None) and not isinstance(route, ProxyPool):
        return f"{name} makes its own connections, so it cannot show the client certificate. Use a proxy route."
    if isinstance(route, WithLogin) and "{country}" in (route.username or "") and not country:
        return f"The user name of {name} asks for a country. Set unblocking.country."
    if isinstance(route, ProxyPool) and not route.proxies_in(country):
        return f"The pool {name} has no proxy in {country}. Add one in policy.yaml, or change unblocking.country."
    if isinstance(route, Dataset):
        has_more = entry.flow or entry.transport.bodies or has_credentials(entry)
        if entry.container.kind != "json" or has_more:
            return f"{name} takes an address and gives JSON. Set container: json, with no flow, body or credentials."
    return None
