from parsel import Selector

from catalog_crawler.browser.snapshot import dom_of

PAGE = """<meta charset="windows-1252"><noscript><p>Turn scripts on</p></noscript>
<x-card><b slot="n">7</b><i>not shown</i></x-card>
<input id="day"><input type="password" value="given"><select><option>a<option>b</select>
<script>
  window.made = 0;
  customElements.define("x-card", class extends HTMLElement {
    constructor() { super(); made++; this.attachShadow({mode: "open"}).innerHTML = "<p>Quay <slot name=n></slot></p>"; }
  });
</script>"""


def test_the_dom_is_as_a_person_sees_it_and_the_page_is_left_alone(browser, page):
    async def use():
        await page.set_content(PAGE)
        await page.fill("#day", "Monday")
        await page.fill("[type=password]", "typed")
        await page.select_option("select", "b")
        return await dom_of(page), await page.evaluate("made")

    dom, made = browser.run(use())
    root = Selector(dom)
    assert [p.xpath("string()").get() for p in root.css("p, i")] == ["Quay 7"]
    assert root.css("input::attr(value), option[selected]::text").getall() == ["Monday", "b"]
    assert (root.css("meta::attr(charset)").getall(), made) == (["utf-8"], 1)
