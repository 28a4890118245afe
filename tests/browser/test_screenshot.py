import asyncio

from catalog_crawler.browser.consent import dismiss
from catalog_crawler.browser.screenshot import screenshot
from tests.support import HTML


def test_a_lazy_frame_that_never_loads_is_not_waited_for(browser, page, site):
    frame = '<div style="height: 20000px"></div><iframe loading="lazy" src="/far"></iframe>'
    browser.run(page.goto(site.serve("/", f"<html><body>{frame}</body></html>", HTML)))
    assert browser.run(asyncio.wait_for(screenshot(page, ["hunter2"]), 60)).startswith(b"\x89PNG")
    assert not browser.run(asyncio.wait_for(dismiss(page, [], modals=False), 60))
