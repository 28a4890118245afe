"""Loads a page in the governed browser and notes its calls. It imports Playwright."""

from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Error

from catalog_crawler.authoring.drafting.api.exchanges import MOST_BYTES, MOST_CALLS, Capture, Exchange
from catalog_crawler.authoring.drafting.api.visible import Shown
from catalog_crawler.crawling.addresses import FROM_PUBLIC, origin_of
from catalog_crawler.crawling.browsing.browsing import Browsing
from catalog_crawler.crawling.browsing.context import ContextOptions
from catalog_crawler.crawling.browsing.faults import RequestFailed, TimedOut, first_line
from catalog_crawler.crawling.browsing.relay import Answer, Call
from catalog_crawler.crawling.browsing.tab import Tab
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import FetchFailed

SECONDS = 30
_MOST_KEPT_BYTES = 256 * 2**20
# Presses the list's own way on, unless that would send a form. Where there is none, it scrolls to the end.
_GO_ON = r"""() => {
  const words = new RegExp("^(go to (the )?)?(next|(load|show|view|see) (\\d+ )?more|more|older|weiter|n.chste|mehr"
    + "( laden| anzeigen)?|(page )?suivante?|voir plus|siguiente|ver m.s|seguinte|pr.xim[ao]|successiv[ao]|volgende)"
    + "( (\\d+|page|results|rows|items|posts|seite|p.gina))*$", "i");
  const rank = (one) => {
    const names = [one.getAttribute("aria-label"), one.title, one.innerText, one.value].map((name) => `${name ?? ""}`);
    if (one.rel === "next") return 4;
    if (names.some((name) => words.test(name.replace(/[^\p{L}\d]+/gu, " ").trim())))
      return /^more$/i.test(names[2]) ? 1 : 3;
    return /^\s*[>›»→]\s*$/.test(names[2]) || /(^|[ _-])next($|[ _-])/i.test(`${one.id} ${one.className}`) ? 2 : 0;
  };
  const usable = [...document.querySelectorAll("a, button, [role=button], input[type=button]")].filter((one) =>
    one.getClientRects().length && !(one.form?.method === "post" && one.type === "submit") && rank(one)
    && !one.closest(":disabled, .disabled, [aria-disabled=true], [class*=carousel], [class*=slider], header, dialog"));
  const best = usable.sort((a, b) => rank(b) - rank(a))[0];
  if (best) return setTimeout(() => best.click()), true;
  const all = [document.scrollingElement, ...document.querySelectorAll("main, section, div, ul, tbody")];
  const long = all.filter((one) => one && one.scrollHeight > one.clientHeight + 50);
  long.forEach((one) => one.scrollTo(0, one.scrollHeight));
  return long.length > 0;
}"""


async def watch(spider: SourceSpider, url: str, on_call: Callable[[Exchange], None], *, goes_on: bool) -> Capture:
    """`on_call` hears of each request before it is sent. If it `goes_on`, the page is asked for more rows once."""
    capture = Capture(url, [])
    notes = _Notes(capture, on_call)
    browsing = Browsing.of(spider.crawler)
    try:
        context = await browsing.new_context(ContextOptions(origin_of(url)))
        async with await context.new_tab() as tab:
            tab.traffic.listener = notes.note
            async with tab.limit(SECONDS, f"Loading {url}"):
                await tab.goto(url)
                capture.dom = await _settled(tab, capture)
            capture.url, capture.is_public = tab.url, tab.traffic.meta[FROM_PUBLIC]
            notes.is_later = True
            with suppress(Error, RequestFailed, TimedOut):
                async with tab.limit(SECONDS, "Going to the next page"):
                    if goes_on and await tab.page.evaluate(_GO_ON):
                        later = await _settled(tab, capture)
                        capture.later_dom = later if Shown(later).adds_to(Shown(capture.dom)) else None
    except Error as error:
        raise FetchFailed(f"{url} could not be rendered: {first_line(error)}. Try again.") from None
    finally:
        await browsing.close()
    return capture


async def _settled(tab: Tab, capture: Capture) -> str:
    try:
        await tab.settle()
    except RequestFailed as failure:
        if failure.is_page:
            raise
        capture.notes.append(str(failure))
    return (await tab.snapshot()).decode()


class _Notes:
    def __init__(self, capture: Capture, on_call: Callable[[Exchange], None]) -> None:
        self._capture, self._on_call = capture, on_call
        self._out: dict[Call, Exchange] = {}
        self._kept = 0
        self.is_later = False

    def note(self, call: Call, answer: Answer | None) -> None:
        if answer is None:
            headers = {name.lower(): value for name, value in call.headers.items()}
            is_asset = call.kind not in ("XHR", "Fetch")
            new = Exchange(call.method, call.url, headers, call.body, is_asset=is_asset, is_later=self.is_later)
            self._on_call(new)
            if len(self._capture.exchanges) < MOST_CALLS and call.kind != "Stylesheet":
                self._out[call] = new
                self._capture.exchanges.append(new)
        elif exchange := self._out.pop(call, None):
            exchange.status = answer.status
            exchange.answer_headers = {
                name: ", ".join(v for n, v in answer.headers if n == name) for name, _ in answer.headers
            }
            if answer.size <= min(MOST_BYTES, _MOST_KEPT_BYTES - self._kept):
                exchange.answer, self._kept = answer.read(), self._kept + answer.size
