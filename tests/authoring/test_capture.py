"""The script in the page, with a person at work."""

import pytest

from catalog_crawler.authoring.capture import capture
from catalog_crawler.authoring.generation import generate
from catalog_crawler.authoring.writing import entry_text
from catalog_crawler.browser.targets import locate
from catalog_crawler.operations.recording import keep
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.storage.workspace import Workspace
from tests.authoring.person import follow, ready
from tests.leaks import leaks
from tests.portal import page as html
from tests.support import HTML

PASSWORD, CARD = "correct horse&7", "4111 1111 1111 1111"
SECRETS = {
    "hidden": "k3-hid-77",
    "meta": "m3ta-c5rf",
    "cookie": "c00kie-val",
    "stored": "st0red-val",
    "link": "l1nk-val",
    "attribute": "attr1bute",
    "script": "scr1pt-val",
    "jwt": "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln",
    "random": "9f8a7c6b5e4d3f2a1b0c9d8e7f6a5b4c",
    "typed": "my-own-key",
}
FORM = """<meta name="csrf-token" content="{meta}"><h1>Pay</h1>
<form action="/paid" data-api-key="{attribute}">
  <input type="hidden" name="authenticity_token" value="{hidden}">
  <label>Word <input id="word" name="w" type="password" oninput="echo.textContent = this.value"></label>
  <p id="echo"></p>
  <button type="button" onclick="word.type = 'text'">Show</button>
  <label>Number <input name="n" oninput="this.setAttribute('value', this.value)"></label>
  <label>API key <input name="k"></label> <label>Berth <input name="b"></label> <button>Send</button>
</form>
<a href="/x?access_token={link}">Mine</a> <p>{jwt} {random} {hidden} {meta} {cookie} {stored}</p>
<p><span>5555</span> <span>5555</span> <span>5555</span> <span>4444</span></p> <p>Order 4111111111111112</p>
<script>document.cookie = "sessionid={cookie}"; localStorage.token = "{stored}"; const key = "{script}"</script>"""


def serve(site, path, body):
    return site.serve(path, html(body), HTML)


def actions(recording):
    return [action for node in generate(recording, "x").flow["nodes"].values() for action in node.get("actions", ())]


def test_no_secret_leaves_the_page(desk, site, space):
    site.routes["/paid"] = lambda visit: visit.reply(html(f"<h1>Paid</h1>{visit.query}"), 200, {"Content-Type": HTML})

    async def person(page):
        await page.get_by_text("Show").click()
        await page.get_by_label("Word").press_sequentially(PASSWORD)
        await page.get_by_label("Number").press_sequentially(CARD)
        await page.get_by_label("API key").fill(SECRETS["typed"])
        await page.get_by_label("Berth").fill("North")
        await follow(page, page.get_by_text("Send"))

    recording = desk.record(serve(site, "/form", FORM.format(**SECRETS)) + "?token=st4rt-val&day=1", person)
    planted = [*SECRETS.values(), PASSWORD, PASSWORD[:7], CARD, CARD[:9], "5555</span>", "st4rt-val"]
    keep(Workspace(space.home), "pay", recording)
    space.write("catalog/pay.yaml", entry_text("pay", "me", made := generate(recording, "pay"), made.reading))
    assert [text for text in planted if leaks(space, [text])] == []
    assert made.variables == ["PAY_PASSWORD", "PAY_CARD", "PAY_TOKEN"]
    typed = [(event.secret, event.value) for event in recording.events if event.kind == "input"]
    assert typed == [("password", None), ("card", None), ("token", None), (None, "North")]
    assert recording.events[-1].url.endswith("w=[removed]&n=[removed]&k=[removed]&b=North")
    assert b"Order 4111111111111112" in recording.content
    assert b"catalog-recorder" not in recording.content
    assert all(event.snapshot for event in recording.events)


def test_a_page_cannot_make_up_events_and_other_tabs_are_not_heard(desk, site):
    body = """<button id="real">Real</button> <button id="fake">Fake</button> <input id="box" type="checkbox">
    <input id="text"> <select id="list"><option>a<option>b</select>
    <script>real.onclick = () => {
      for (const type of ["pointerdown", "pointerup", "click"]) fake.dispatchEvent(new PointerEvent(type));
      box.click(); list.value = "b"; list.dispatchEvent(new Event("input", {bubbles: true}));
      text.focus(); document.execCommand("insertText", false, "forged"); text.blur();
      dispatchEvent(new KeyboardEvent("keydown", {key: "F9"}));
      real.title = typeof tellRecorder + typeof recorder;
    }</script>"""
    url, other = serve(site, "/", body), desk.run(desk.browser.contexts[0].new_page())

    async def person(page):
        await other.goto(url)
        await other.click("#fake")
        await page.click("#real")
        assert await page.get_attribute("#real", "title") == "undefinedundefined"
        await page.click("#box")

    recording = desk.record(url, person)
    assert [event.kind for event in recording.events] == ["start", "click", "check", "end"]
    assert desk.run(other.locator("catalog-recorder").count()) == 0
    desk.run(other.close())


ZOO = """<style>.icon::before {content: "\\e001"} .up::after {content: " now"} .off {display: none}
.menu ul {display: none} .menu:hover ul {display: block}</style>
<a id="t1" href="#a"><img alt="Home" width=9 height=9> page<span class="off">!</span></a>
<button id="t2" class="icon">Save</button> <button id="t3" class="up">Go</button>
<input id="t4" type="submit" value="Find {all}"> <span id="hint">Zoom</span>
<button id="t5" aria-labelledby="hint">+</button>
<div id="t6" onclick="1">Plain <b>words</b></div> <button class="off">Twin</button><button id="t7">Twin</button>
<div role="dialog" aria-label="Dates"><button id="t8">OK</button></div><button>OK</button>
<ul><li class="ship">Aurora <i>x</i><button>Open</button>
<li class="ship"><b>Boreas</b> <button id="t9">Open</button></ul>
<div class="bar"><i id="t10" class="css-1x2y3z Bar_gear__a1B2c gear" onclick="1" style="padding: 9px"></i><i></i></div>
<div id="host"></div><script>host.attachShadow({mode: "open"}).innerHTML = '<button id="t11">Deep</button>'</script>
<input id="t12" placeholder="Ship" readonly><script>
for (const node of [...document.querySelectorAll("[id^=t]"), host.shadowRoot.firstChild]) {
  node.dataset.n = node.id; node.removeAttribute("id");
}</script>
<div class="menu"><span>Data</span><ul><li><a href="#b">Tides</a></ul></div>"""


def test_each_target_is_semantic_and_finds_its_element_alone(desk, site):
    async def person(tab):
        for number in range(1, 13):
            await tab.locator(f"[data-n=t{number}]").click(position={"x": 3, "y": 3})
        await tab.get_by_text("Data").hover()
        await tab.get_by_text("Tides").click()

    recording = desk.record(url := serve(site, "/", ZOO), person)
    assert [action["target"] for action in actions(recording)] == [
        {"role": "link", "name": "Home page"},
        {"text": "Save"},
        {"role": "button", "name": "Go now"},
        {"role": "button", "name": "Find {{all}}"},
        {"role": "button", "name": "Zoom"},
        {"text": "Plain words"},
        {"role": "button", "name": "Twin"},
        {"role": "button", "name": "OK", "within": {"role": "dialog", "name": "Dates"}},
        {"role": "button", "name": "Open", "within": {"css": 'li.ship:contains("Boreas")'}},
        {"css": "i.gear"},
        {"role": "button", "name": "Deep"},
        {"role": "textbox", "name": "Ship"},
        {"text": "Data"},
        {"role": "link", "name": "Tides"},
    ]
    page = desk.run(desk.browser.contexts[0].new_page())
    desk.run(page.goto(url))
    for number, event in enumerate(recording.events[1:13], 1):
        for target in event.targets:
            found = desk.run(locate(page, target).evaluate_all("all => all.map(one => one.dataset.n)"))
            assert found == [f"t{number}"], target
    desk.run(page.close())


def test_events_come_from_frames_popups_and_typed_addresses(desk, site):
    inner = serve(site, "/inner", "<label>Berth <select><option>North<option>South</select></label>")
    serve(site, "/popup", "<h1>Tides</h1><input aria-label='Port'>")
    frames = f"""<iframe id="near" src="{inner}"></iframe>
    <iframe title="Far" src="{inner.replace("127.0.0.1", "localhost")}"></iframe>
    <a href="/popup" target="_blank">Tides</a>"""

    async def person(page):
        await page.goto(serve(site, "/frames", frames))
        await ready(page)
        async with page.expect_popup() as opened:
            await page.get_by_text("Tides").click()
        await ready(popup := await opened.value)
        await popup.get_by_label("Port").fill("Leith")
        await popup.keyboard.press("Enter")
        await popup.close()
        for frame in ("#near", "[title=Far]"):
            await page.frame_locator(frame).locator("select").press("S")

    found = actions(desk.record(serve(site, "/", "Start"), person))
    berth = {"role": "combobox", "name": "Berth"}
    assert [{key: value for key, value in action.items() if key != "expect"} for action in found] == [
        {"do": "navigate", "url": f"{site.url}/frames"},
        {"do": "click", "target": {"role": "link", "name": "Tides"}},
        {"do": "input", "target": {"role": "textbox", "name": "Port"}, "value": "Leith", "press": "Enter"},
        {"do": "select", "target": berth | {"frame": "#near"}, "option": "South"},
        {"do": "select", "target": berth | {"frame": 'iframe[title="Far"]'}, "option": "South"},
    ]


def test_the_panel_names_and_unmarks_and_a_closed_tab_keeps_the_recording(desk, portal):
    async def press(page, position):
        """Its buttons stand in a row along its lower edge."""
        box = await page.locator("catalog-recorder").bounding_box()
        await page.mouse.click(box["x"] + position, box["y"] + box["height"] - 16)

    async def person(page):
        await page.get_by_text("Call 1", exact=True).wait_for()
        await press(page, 20)
        await page.locator("h1").click()
        box = await page.locator("catalog-recorder").bounding_box()
        await page.mouse.click(box["x"] + 50, box["y"] + box["height"] / 2)
        await page.keyboard.press("Tab")
        await page.keyboard.press("Tab")
        await page.keyboard.press("Enter")
        await page.mouse.click(box["x"] + 50, box["y"] + box["height"] / 2)
        await page.keyboard.type("Port call")
        await page.get_by_text("Call 2", exact=True).click()
        await press(page, 20)
        await page.get_by_text("Call 2", exact=True).hover()
        await page.mouse.wheel(0, 2000)
        await page.get_by_text("Call 20").wait_for()
        await page.locator("h1").click()
        await page.close()

    made = generate(desk.record(f"{portal.url}/feed", person), "calls")
    assert made.flow["nodes"]["feed"]["expand"] == {"over": "pages", "style": "scroll"}
    assert [field["name"] for field in made.reading.fields] == ["port_call", "port_call_url"]
    assert portal.asked("/ship") == []


def test_an_address_that_does_not_open_is_told(desk, site):
    site.routes["/"] = lambda visit: visit.connection.close()
    with pytest.raises(FetchFailed, match="did not open: net::ERR_"):
        capture(site.url, desk.address, print)
    with pytest.raises(FetchFailed, match=r"No browser answers at .*--remote-debugging-port"):
        capture(site.url, site.url, print)
