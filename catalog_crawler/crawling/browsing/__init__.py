"""The governed browser. It has no network of its own: each request is paused, and sent by Scrapy's downloader.

    browsing = Browsing.of(crawler)                       # from .browsing; starts nothing yet
    context = await browsing.new_context(ContextOptions(own_origin=origin_of(url)))
    async with await context.new_tab() as tab:
        async with tab.limit(30, "Opening the list"):     # every use of tab.page belongs in a limit
            await tab.goto(url)
            await tab.page.get_by_role("button").click()
            await tab.settle()
            body = await tab.snapshot()

Its modules import Playwright, so call `catalog_crawler.browser.launch.require_extra` before importing them.
"""

# Request meta: the browser asks for this, so it is not one of the run's files.
FROM_BROWSER = "from_browser"
