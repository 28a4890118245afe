"""Targets as Playwright's locators. They come with their `$ref`s resolved and their placeholders filled."""

from collections.abc import Sequence
from typing import Any, cast

from playwright.async_api import FrameLocator, Locator, Page

from catalog_crawler.browser.found import Found
from catalog_crawler.spec.errors import listed, quoted
from catalog_crawler.spec.flow.targets import OneOf, Target
from catalog_crawler.spec.selectors import css_to_xpath

_MOST_LISTED = 5
_ROLES_WITH_TEXT = ("combobox", "listbox", "textbox")
_SUMMARISE = """elements => elements.map(element => [
  element.localName + (element.id ? "#" + element.id : [...element.classList].slice(0, 2).map(c => "." + c).join("")),
  (element.innerText || element.getAttribute("aria-label") || element.name || "").replace(/\\s+/g, " ").trim(),
])"""
_SURVEY = """(elements, [rowPaths, only]) => {
  const textOf = (node) => (node.innerText ?? node.textContent).replace(/\\s+/g, " ").trim();
  const above = (node) => node ? [node, ...above(node.parentElement ?? node.getRootNode().host)] : [];
  const held = new Map();
  for (const element of elements) for (const node of above(element)) held.set(node, (held.get(node) ?? 0) + 1);
  const lists = rowPaths.map(path => {
    const root = elements[0]?.ownerDocument ?? document;
    const found = root.evaluate(path, root, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    return new Map(Array.from({length: found.snapshotLength}, (_, index) => [found.snapshotItem(index), index]));
  });
  const linkOf = (element) => {
    const own = element.closest("a[href], area[href]");
    const links = (own ? [own] : [...element.querySelectorAll("a[href]")]).filter(link =>
      /^https?:/.test(link.href) && !/^(#(?![!/]).*)?$/.test(link.getAttribute("href").trim()));
    return new Set(links.map(link => link.href)).size === 1 ? links[0].href : null;
  };
  const isOff = (node) => node?.matches(":disabled, [disabled], [aria-disabled=true]")
    || [...node?.classList ?? []].some(name => /(^|-)disabled$/.test(name));
  return elements.flatMap((element, index) => {
    if (only !== null && index !== only) return [];
    const chain = above(element);
    const card = chain.find(node => node.matches("tr, li, article, [role=row], [role=listitem]") && held.get(node) < 9)
      ?? (elements.length > 1 ? chain.findLast(node => held.get(node) === 1) : null) ?? element;
    return [[
      index,
      textOf(element) || element.getAttribute("aria-label") || element.value || "",
      linkOf(element),
      element.checkVisibility({visibilityProperty: true}),
      ![element, element.parentElement, element.closest("a, button"), element.querySelector(":scope > :only-child")]
        .some(isOff),
      textOf(card).slice(0, 500),
      lists.map(rows => rows.get(chain.find(node => rows.has(node))) ?? null),
    ]];
  });
}"""


class PageView:
    """A page as a check sees it."""

    def __init__(self, page: Page) -> None:
        self._page, self.url = page, page.url

    async def text(self) -> str:
        return str(await self._page.evaluate("document.body?.innerText ?? ''"))

    async def texts(self, target: Target) -> list[str]:
        elements = locate(self._page, target).filter(visible=True)
        return list(await elements.evaluate_all("all => all.map(one => one.innerText ?? one.textContent)"))


def locate(page: Page, target: Target) -> Locator:
    """All that fit, hidden ones too, except that a role is only had by what is shown."""
    if isinstance(target, OneOf):
        return locate(page, target.among).nth(target.index)
    scope: Page | Locator | FrameLocator = page
    if target.frame:
        scope = page.frame_locator(_css(target.frame))
    if target.within:
        scope = locate(page, target.within.model_copy(update={"frame": target.within.frame or target.frame}))
    if target.role:
        return scope.get_by_role(cast("Any", target.role), name=target.name, exact=True)
    if target.label is not None:
        return _labelled(scope, target.label)
    if target.text is not None:
        return scope.get_by_text(target.text, exact=True)
    return scope.locator(_css(target.css or ""))


async def survey(page: Page, target: Target, rows: Sequence[str] = (), only: int | None = None) -> list[Found]:
    found = await locate(page, target).evaluate_all(_SURVEY, [[css_to_xpath(selector) for selector in rows], only])
    return [Found(index, str(text), *rest) for index, text, *rest in found]


async def summarise(elements: Locator) -> str:
    """For a message."""
    described = [f"{quoted(tag, 40)[1:-1]} {quoted(text, 40)}" for tag, text in await elements.evaluate_all(_SUMMARISE)]
    return listed(described, most=_MOST_LISTED)


def _labelled(scope: Page | Locator | FrameLocator, label: str) -> Locator:
    # To Playwright, the text of a label around a list has all of the options in it. The list's own name has not.
    combobox, listbox, textbox = (
        scope.get_by_role(cast("Any", role), name=label, exact=True, include_hidden=True) for role in _ROLES_WITH_TEXT
    )
    wrapped = scope.locator("css=label select, label textarea").and_(combobox.or_(listbox).or_(textbox))
    return scope.get_by_label(label, exact=True).or_(wrapped)


def _css(selector: str) -> str:
    return "css=" + selector.replace(":contains(", ":has-text(")
