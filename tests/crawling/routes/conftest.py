from contextlib import ExitStack

import pytest

from tests.crawling.routes import vendors


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", vendors.KEY)
    monkeypatch.setenv("PROXY_PASSWORD", vendors.PASSWORD)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("catalog_crawler.crawling.routes.unblocker._FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setattr("catalog_crawler.crawling.routes.datasets._FIRST_PAUSE_SECONDS", 0.01)


@pytest.fixture
def zyte():
    with vendors.ZyteApi() as started:
        yield started


@pytest.fixture
def bright():
    with vendors.BrightDataApi() as started:
        yield started


@pytest.fixture(scope="session")
def proxies(program, tmp_path_factory):
    """Each proxy's address, by the address that its requests come from."""
    folder = tmp_path_factory.mktemp("proxies")
    with ExitStack() as stack:
        exits = ("127.0.0.11", "127.0.0.12")
        yield {
            address: stack.enter_context(vendors.tinyproxy(program("tinyproxy"), folder, address)) for address in exits
        }


@pytest.fixture
def chromium(program, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", program("chromium"))


@pytest.fixture(scope="module")
def remote(program, tmp_path_factory):
    """A route to a browser whose requests come from 127.0.0.31."""
    folder = tmp_path_factory.mktemp("remote")
    with vendors.Gateway(31) as gateway, vendors.remote_chromium(program("chromium"), folder, gateway.url) as url:
        yield {"kind": "cdp", "url": url, "username": "crawler", "password": "env:PROXY_PASSWORD"}
