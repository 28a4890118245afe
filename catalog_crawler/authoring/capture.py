"""Records a person at work in one tab and its popups, in a browser that it opens or attaches to."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Browser, Playwright, async_playwright
from playwright.async_api import Error as BrowserError

from catalog_crawler.authoring.listener import Listener
from catalog_crawler.authoring.log import Log
from catalog_crawler.authoring.recording import Event, Recording
from catalog_crawler.authoring.redaction import redacted, redacted_start
from catalog_crawler.browser.launch import NoBrowser, launch_options
from catalog_crawler.spec.errors import FetchFailed, InvalidRequest

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_HOW_TO_ATTACH = "Start Chrome with --remote-debugging-port=9222 --user-data-dir=FOLDER"


def capture(url: str, attach: str | None, on_event: Callable[[Event], None], program: str | None = None) -> Recording:
    """Ends when the person finishes, closes the tab or the browser, or interrupts the command."""
    if not attach and sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InvalidRequest(
            f"There is no screen to open a browser on. {_HOW_TO_ATTACH} where there is one, forward that port "
            "(ssh -R 9222:127.0.0.1:9222), and give --attach http://127.0.0.1:9222. Or record in the Recorder panel of "
            "Chrome's DevTools, export as JSON, and give --from FILE."
        )
    log = Log(redacted_start(url), on_event)
    try:
        asyncio.run(_capture(url, attach, program, log))
    except Exception as error:
        # Playwright raises a bare Exception when its driver is killed. What the person has done is worth keeping.
        if not log.recording().events:
            raise
        log.notes.append(f"The recording broke off, and may lack its last steps: {type(error).__name__}.")
    return log.recording()


async def _capture(url: str, attach: str | None, program: str | None, log: Log) -> None:
    async with async_playwright() as playwright:
        browser = await (_attached(playwright, attach) if attach else _opened(playwright, program))
        try:
            await _record(browser, url, log)
        finally:
            # To a browser that was attached to, this closes the recording's window and lets go.
            with suppress(BrowserError):
                await browser.close()


async def _opened(playwright: Playwright, program: str | None) -> Browser:
    try:
        options = launch_options(program, headless=False)
        return await playwright.chromium.launch(**options, handle_sigterm=False, handle_sighup=False)
    except BrowserError as error:
        raise NoBrowser(f"The browser did not open: {_cause(error)}. Check the screen, or use --attach.") from None


async def _attached(playwright: Playwright, address: str) -> Browser:
    try:
        browser = await playwright.chromium.connect_over_cdp(address, no_defaults=True)
    except BrowserError as error:
        raise NoBrowser(f"No browser answers at {redacted(address)}: {_cause(error)}. {_HOW_TO_ATTACH}.") from None
    for context in browser.contexts:
        # With no listener, Playwright would dismiss the dialogs of the person's other tabs.
        context.on("dialog", lambda _: None)
    return browser


async def _record(browser: Browser, url: str, log: Log) -> None:
    # A window with no cookies, as the replay will have: a login that is not recorded cannot be replayed.
    context = await browser.new_context(no_viewport=True)
    context.on("dialog", lambda _: None)
    listener, page = Listener(log), await context.new_page()
    browser.on("disconnected", lambda _: listener.finished.set())
    for number in _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
        asyncio.get_running_loop().add_signal_handler(number, listener.finished.set)
    await listener.watch(page)
    try:
        await page.goto(url, wait_until="commit")
    except BrowserError as error:
        raise FetchFailed(f"{log.url} did not open: {_cause(error)}. Check the address.") from None
    await listener.until_finished()
    with suppress(BrowserError):
        await context.close()


def _cause(error: BrowserError) -> str:
    return redacted(error.message.partition("\n")[0].partition(": ")[2].rstrip(". "))
