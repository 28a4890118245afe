"""A second Playwright client stands for the person: its keys and clicks are as trusted as a real one's."""

import asyncio
import threading
from contextlib import contextmanager, suppress

from playwright.async_api import Error, async_playwright

from catalog_crawler.authoring.capture import capture


class Desk:
    def __init__(self, process):
        self.process = process
        self.address = next(line.split()[-1] for line in process.stderr if line.startswith("DevTools listening"))
        threading.Thread(target=process.stderr.read, daemon=True).start()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def __enter__(self):
        self._playwright = self.run(async_playwright().start())
        self.browser = self.run(self._playwright.chromium.connect_over_cdp(self.address, no_defaults=True))
        self.browser.contexts[0].set_default_timeout(30_000)
        return self

    def __exit__(self, *_):
        self.run(self._playwright.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    @contextmanager
    def working(self, person):
        """`person` gets the next tab that opens, and the recording is finished when it returns."""

        async def work():
            page = await self.browser.contexts[0].wait_for_event("page", timeout=60_000)
            try:
                await page.wait_for_url(lambda url: url.startswith("http"))
                await ready(page)
                await person(page)
                if not page.is_closed():
                    async with page.expect_event("close"):
                        with suppress(Error):
                            await page.keyboard.down("F9")
            except BaseException:
                await page.close()
                raise

        working = asyncio.run_coroutine_threadsafe(work(), self._loop)
        try:
            yield
            working.result(60)
        finally:
            working.cancel()

    def record(self, url, person):
        with self.working(person):
            return capture(url, self.address, lambda event: None)


async def ready(page):
    await page.wait_for_load_state()
    await page.locator("catalog-recorder").wait_for()


async def follow(page, element):
    async with page.expect_navigation():
        await element.click()
    await ready(page)


async def mark(page, *selectors):
    await page.keyboard.press("F8")
    for selector in selectors:
        await page.locator(selector).first.click()
    await page.keyboard.press("F8")
