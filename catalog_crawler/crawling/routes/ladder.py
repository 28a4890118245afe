"""One run's way through the routes that its entry lists: which is in use, which are left, and what is remembered."""

import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from catalog_crawler.browser.launch import find_browser, require_extra
from catalog_crawler.crawling.routes.blocks import Kind
from catalog_crawler.crawling.routes.carrier import Carrier, Setting
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import FetchFailed, needs_extra
from catalog_crawler.spec.routes import (
    BROWSER,
    DIRECT,
    BrightData,
    Dataset,
    ProxyPool,
    RemoteBrowser,
    Route,
    UnblockingPolicy,
    Zyte,
)


class Ladder:
    def __init__(self, policy: UnblockingPolicy, setting: Setting, tell: Callable[[str, str], None]) -> None:
        """`tell` is given the kind and the detail of each event."""
        self._policy, self._setting, self._tell = policy, setting, tell
        self._source, self._ledger = setting.entry.name, setting.ledger
        self.carriers: dict[str, Carrier[Any]] = {}
        # Why each route is out of the question, or was given up.
        self.reasons: dict[str, str] = {}
        names = policy.cheapest_first(setting.entry.unblocking.routes)
        self.is_plain = names == [DIRECT]
        # A dataset gives the data in a shape of its own, so the other routes are left with robots.txt.
        self.dataset = next((name for name in names if isinstance(policy.routes.get(name), Dataset)), None)
        self._all = [name for name in names if not isinstance(policy.routes.get(name), Dataset)] or [DIRECT]
        self._left = list(self._all)
        self.route = ""
        # Changes whenever an answer to an earlier request has become out of date.
        self.step = ""
        # Why nothing more may be sent. A flow that tries a step again must not go on from another address.
        self.stopped: str | None = None
        self._has_delivered = False
        self._choice = None if self.is_plain else self._ledger.choice(self._source)
        patience = seconds_in(policy.retry_cheaper_after)
        self._holds_choice = bool(self._choice and time.time() - self._choice.since < patience)
        if self.dataset:
            self._prepare(self.dataset)
        self._take([*([self._choice.route] if self._choice and self._holds_choice else []), *self._left])

    @property
    def is_on_browser(self) -> bool:
        """The local one or a remote one, in which we open the pages ourselves."""
        return self.route == BROWSER or isinstance(self._policy.routes.get(self.route), RemoteBrowser)

    @property
    def has_browser(self) -> bool:
        """Whether the entry lets a local browser run what any route brings."""
        return BROWSER in self._all and self._prepare(BROWSER)

    def renew(self) -> None:
        self.step = uuid4().hex

    def delivered(self) -> None:
        if self._has_delivered or self.is_plain:
            return
        self._has_delivered = True
        before = self._choice.route if self._choice else None
        if before == self.route and self._holds_choice:
            return
        if before in self._all and self._all.index(self.route) < self._all.index(before):
            self._tell("route_returned", f"{self.route} works again, in place of {before}.")
        self._remember(self.route)

    def change_exit(self, host: str, why: str, *, is_broken: bool) -> bool:
        """Within a pool of proxies. Returns whether there is another address to try."""
        carrier = self.carriers.get(self.route)
        if not (carrier and carrier.change_exit(host, is_broken=is_broken)):
            return False
        self._require_no_session(why)
        self._tell("exit_changed", f"{self.route} takes another exit address. {why}")
        self.renew()
        return True

    def climb(self, why: str, kind: Kind | None = None, *, only_cheaper: bool = False) -> bool:
        """To the cheapest route left that could help against `kind`, or against the route's own fault."""
        before = self.route
        self.reasons[before] = why
        if only_cheaper:
            self._left = [name for name in self._left if self._all.index(name) < self._all.index(before)]
        useful = [name for name in self._left if self._could_help(name, kind) and self._prepare(name)]
        if not useful:
            if self._choice and not only_cheaper:
                self._remember(None)
            return False
        self._require_no_session(why, next_route=useful[0])
        self._take(useful)
        if self._all.index(self.route) > self._all.index(before):
            self._tell("route_escalated", f"From {before} to {self.route}. {why}")
        else:
            self._tell("route_failed", f"{before} is given up, and {self.route} is tried. {why}")
        return True

    async def close(self, *, has_all: bool) -> None:
        for carrier in self.carriers.values():
            await carrier.close(has_all=has_all)

    def _could_help(self, name: str, kind: Kind | None) -> bool:
        # The local browser's requests leave from where direct ones do.
        if kind == Kind.BLOCK:
            return name != BROWSER or DIRECT not in (*self._left, *self.reasons)
        return kind != Kind.SHELL or self._renders(name)

    def _renders(self, name: str) -> bool:
        route = self._policy.routes.get(name)
        return name == BROWSER or isinstance(route, RemoteBrowser) or (isinstance(route, Zyte) and route.render)

    def _require_no_session(self, why: str, next_route: str | None = None) -> None:
        if self._setting.keeps_a_session and self._has_delivered and self.route in self.carriers:
            self._remember(next_route or self.route)
            self.stopped = (
                f"{why} A flow or a login keeps one exit address from start to end, so this run stops. "
                f"Run again, which starts {f'on {next_route}' if next_route else 'from another address'}."
            )
            raise FetchFailed(self.stopped)

    def _remember(self, route: str | None) -> None:
        route = None if route == self._all[0] else route
        if route or self._choice:
            self._ledger.choose(self._source, route)
        self._choice, self._holds_choice = self._ledger.choice(self._source) if route else None, True

    def _take(self, names: list[str]) -> None:
        if name := next((name for name in names if name in self._left and self._prepare(name)), None):
            if carrier := self.carriers.get(self.route):
                carrier.leave()
            self._left.remove(name)
            self.route, self._has_delivered = name, False
            self.renew()
            if carrier := self.carriers.get(name):
                carrier.enter()

    def _prepare(self, name: str) -> bool:
        """Whether the route is granted, and has what it needs on this machine."""
        if name == DIRECT or name in self.carriers:
            return True
        try:
            if objection := self._policy.objection(name, self._setting.entry):
                raise FetchFailed(objection)
            if name == BROWSER:
                require_extra()
                find_browser(self._setting.crawler.settings.get("CATALOG_BROWSER"))
            else:
                self.carriers[name] = _carrier(name, self._policy.routes[name], self._setting)
        except FetchFailed as error:
            self.reasons[name] = str(error)
            return False
        return True


def _carrier(name: str, route: Route, setting: Setting) -> Carrier[Any]:
    if isinstance(route, Zyte):
        if find_spec("scrapy_zyte_api") is None:
            raise FetchFailed(needs_extra("It", "zyte"))
        from catalog_crawler.crawling.routes.zyte import ZyteCarrier

        return ZyteCarrier(name, route, setting)
    if isinstance(route, BrightData):
        from catalog_crawler.crawling.routes.bright_data import UnlockerCarrier

        return UnlockerCarrier(name, route, setting)
    if isinstance(route, Dataset):
        from catalog_crawler.crawling.routes.datasets import DatasetCarrier

        return DatasetCarrier(name, route, setting)
    if isinstance(route, ProxyPool):
        from catalog_crawler.crawling.routes.proxies import ProxyCarrier

        return ProxyCarrier(name, route, setting)
    require_extra()
    from catalog_crawler.crawling.routes.remote import RemoteCarrier

    return RemoteCarrier(name, route, setting)
