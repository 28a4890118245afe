"""The components that scrapyd.conf names."""

import os
from contextlib import suppress
from typing import Any

from scrapyd import app
from scrapyd.exceptions import ConfigError
from scrapyd.interfaces import IEggStorage
from scrapyd.spiderqueue import SqliteSpiderQueue
from scrapyd.webservice import spider_list
from twisted.application.internet import TCPServer
from twisted.application.service import IServiceCollection
from twisted.internet.defer import DeferredList
from twisted.internet.error import ProcessExitedAlready

from catalog_crawler.fleet.scrapyd import PARENT_VARIABLE, PARTING_SECONDS, PROJECT, end_with_parent, is_loopback


class SourceQueue(SqliteSpiderQueue):  # type: ignore[misc]
    """Scrapyd keeps the spider under `name`, which is also how a source is named."""

    def add(self, spider: str, /, priority: float = 0.0, **arguments: Any) -> None:
        if "name" in arguments:
            arguments["_name"] = arguments.pop("name")
        super().add(spider, priority, **arguments)


def application(config: Any) -> Any:
    """Scrapyd's own, but never open to the network without a password, and leaving no job behind."""
    address, username, password = (
        os.getenv(f"SCRAPYD_{key.upper()}") or config.get(key, "") for key in ("bind_address", "username", "password")
    )
    if address and not is_loopback(address) and not (username and password):
        raise ConfigError(
            f"Scrapyd will not listen on {address} without a login, since whoever reaches it can run code. "
            "Set SCRAPYD_PASSWORD, and a username in scrapyd.conf or SCRAPYD_USERNAME."
        )
    from twisted.internet import reactor

    end_with_parent()
    os.environ[PARENT_VARIABLE] = str(os.getpid())
    built = app.application(config)
    is_plain = dict(config.items("settings", default=[])).get(PROJECT) == "catalog_crawler.crawling.settings"
    if is_plain and not built.getComponent(IEggStorage).list(PROJECT):
        # Scrapyd would start a process to learn this, and answer nobody meanwhile. An egg makes it ask again.
        spider_list.cache[PROJECT][None] = ["source"]
    services = built.getComponent(IServiceCollection)
    for service in services:
        if isinstance(service, TCPServer):
            _log_only_posts(service.args[1])
    loop: Any = reactor
    loop.addSystemEventTrigger("before", "shutdown", _stop_jobs, services.getServiceNamed("launcher"), loop)
    return built


def _log_only_posts(site: Any) -> None:
    """A scheduler asks for the jobs twice a second."""
    log = site.log
    site.log = lambda request: log(request) if request.method == b"POST" else None


def _stop_jobs(launcher: Any, reactor: Any) -> Any:
    def signal_all(name: str) -> None:
        for process in launcher.processes.values():
            with suppress(ProcessExitedAlready):
                process.transport.signalProcess(name)

    signal_all("TERM")
    reactor.callLater(PARTING_SECONDS - 3, signal_all, "KILL")
    return DeferredList([process.deferred for process in launcher.processes.values()])
