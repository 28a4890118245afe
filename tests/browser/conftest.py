import asyncio

import pytest
from playwright.async_api import async_playwright

from catalog_crawler.browser.launch import launch_options


@pytest.fixture(scope="session")
def browser(program):
    """A plain Playwright browser with the async API. Drive it with `browser.run(coroutine)`."""
    # Not the sync API, whose loop stays running and would break every later asyncio.run in this process.
    loop = asyncio.new_event_loop()
    playwright = loop.run_until_complete(async_playwright().start())
    started = loop.run_until_complete(playwright.chromium.launch(**launch_options(program("chromium"))))
    started.run = loop.run_until_complete
    yield started
    loop.run_until_complete(started.close())
    loop.run_until_complete(playwright.stop())
    loop.close()


@pytest.fixture
def page(browser):
    opened = browser.run(browser.new_page())
    yield opened
    browser.run(opened.close())
