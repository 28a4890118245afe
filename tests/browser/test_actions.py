import asyncio

import pytest
from pydantic import TypeAdapter

from catalog_crawler.browser.actions import perform
from catalog_crawler.browser.consent import dismiss
from catalog_crawler.browser.hands import Hands
from catalog_crawler.browser.screenshot import screenshot
from catalog_crawler.spec.flow.actions import Action

OVERLAY = '<div role="dialog" style="position: fixed; inset: 0; background: white">{}</div>'


def buttons(*names):
    return "".join(
        f'<button onclick="document.title = this.innerText; this.parentNode.remove()">{n}</button>' for n in names
    )


def title_after(browser, page, html, **action):
    async def act():
        await page.set_content(html)
        async with asyncio.timeout(30):
            await perform(Hands(page, lambda: asyncio.sleep(0), None), TypeAdapter(Action).validate_python(action))
        return await page.title()

    return browser.run(act())


def test_controls_that_a_site_draws_itself(browser, page):
    box = '<label><input type="checkbox" hidden onchange="document.title = this.checked"> Large</label>'
    assert title_after(browser, page, box, do="select", target={"label": "Large"}, checked=True) == "true"
    drawn = """<div role="combobox" aria-label="Flag" onclick="choices.hidden = false">Choose</div>
<ul id="choices" hidden><li role="option" onclick="document.title = 'chosen'">Malta</li></ul>"""
    assert title_after(browser, page, drawn, do="select", target={"label": "Flag"}, option="Malta") == "chosen"


@pytest.mark.parametrize("state", ["", "hidden"])
def test_a_list_inside_its_label(browser, page, state):
    html = f'<label>Flag <select {state} onchange="document.title = value"><option>Any<option>Malta</select></label>'
    assert title_after(browser, page, html, do="select", target={"label": "Flag"}, option="Malta") == "Malta"


def test_a_modal_in_the_way_is_closed_and_never_agreed_to(browser, page):
    html = "<a onclick=\"document.title += ', then on'\">Onward</a>" + OVERLAY.format(buttons("OK", "Not now"))
    assert title_after(browser, page, html, do="click", target={"text": "Onward"}) == "Not now, then on"


def test_which_button_a_banner_gets(browser, page):
    async def pressed(content, spared=()):
        await page.set_content("<title>none</title>" + OVERLAY.format(content))
        await dismiss(page, [page.get_by_text(text) for text in spared], modals=False)
        return await page.title()

    cases = {
        "Only necessary cookies": "Cookies" + buttons("Accept all", "Settings", "Only necessary cookies"),
        "Alle ablehnen": "Cookies" + buttons("Alle akzeptieren", "Alle ablehnen"),
        "Got it": "Cookies" + buttons("Got it"),
        "none": "Planning consent 12" + buttons("Reject", "Close"),
    }
    assert [browser.run(pressed(content)) for content in cases.values()] == list(cases)
    assert browser.run(pressed("Cookies" + buttons("Accept", "Reject"), spared=["Accept"])) == "none"


@pytest.mark.parametrize("html", ['<input value="{}">', '<p style="width: 200px">Hello, {}</p>'])
def test_a_screenshot_is_the_same_whatever_the_secret(browser, page, html):
    async def picture(secret):
        await page.set_content(html.format(secret))
        return await screenshot(page, [secret])

    assert browser.run(picture("swordfish")) == browser.run(picture("marlin"))
