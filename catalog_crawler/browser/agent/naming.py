"""Describes an element as a flow's author would, so that the same words find it in a later run."""

import hashlib
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import ElementHandle, Frame, Page

from catalog_crawler.browser.targets import locate
from catalog_crawler.spec.flow.targets import Target

# Whether a field holds what only its user may know.
IS_SECRET = """field => field.matches("input, textarea") && (field.type === "password"
  || /password|one-time-code|cc-/.test(field.autocomplete)
  || /^(disc|circle|square)$/.test(getComputedStyle(field).webkitTextSecurity))"""
_FACTS = f"""element => {{
  const up = (node) => node.parentElement ?? node.getRootNode().host;
  const chain = (node) => node ? [...chain(up(node)), node] : [];
  const rank = (node) => [...node.parentNode.children].indexOf(node) + 1;
  const place = (node) => `${{CSS.escape(node.localName)}}:nth-child(${{rank(node)}})`;
  const path = (node) => chain(node).map((one, depth) => depth ? place(one) : "html").join(" > ");
  const kind = (node) => chain(node).map(one => one.localName).join();
  const words = (node) => (node.innerText ?? node.textContent).replace(/\\s+/g, " ").trim();
  const label = (node) => node.getAttribute("aria-label") || words(node.labels?.[0] ?? node) || node.title || "";
  const control = element.control ?? element, own = kind(element);
  return {{
    path: path(element),
    above: chain(up(element)).slice(2).reverse().slice(0, 12).map(node => [path(node), node.id]),
    text: words(element),
    label: element.labels?.length ? words(element.labels[0]) : "",
    marks: ["id", "name", "data-testid", "title"].filter(key => element.getAttribute(key))
      .map(key => [key, element.getAttribute(key)]),
    tag: element.localName,
    peers: [...element.getRootNode().querySelectorAll(CSS.escape(element.localName))]
      .filter(node => kind(node) === own && node.checkVisibility()).map(label),
    options: element.localName === "select" ? [...element.options].map(option => option.label.trim()) : null,
    checked: element.matches("input[type=checkbox]") ? element.checked : null,
    link: element.closest("a[href], area[href]")?.href.toString() ?? null,
    is_secret: ({IS_SECRET})(control),
    is_file: control.type === "file",
    takes_text: control.matches(":read-write"),
  }};
}}"""
_LONGEST_NAME = 120
_UNSPECIFIC = ("generic", "text", "none", "presentation", "rowgroup", "paragraph", "iframe")


@dataclass(frozen=True)
class Element:
    target: Target
    # Its target says where it stands, and not what it is.
    is_positional: bool
    # The texts of the elements that are like it, itself included: the days of a calendar, the links of a list.
    peers: list[str]
    # These are None where it is no <select>, checkbox or link.
    options: list[str] | None
    checked: bool | None
    link: str | None
    is_secret: bool
    is_file: bool
    takes_text: bool


async def element_of(page: Page, handle: ElementHandle, is_clean: Callable[[str], bool]) -> Element | None:
    """None if no target reaches it, as in a frame within a frame. Text that is not clean is not used."""
    frame = await handle.owner_frame()
    if frame is None or (frame.parent_frame and frame.parent_frame != page.main_frame):
        return None
    facts, frame_css = await handle.evaluate(_FACTS), await _selector_of(frame)

    async def fits(target: Target) -> bool:
        found = locate(page, target).filter(visible=True)
        return await found.count() == 1 and await found.evaluate("(found, meant) => found === meant", handle)

    async for target in _targets(frame, facts):
        texts = (target.name, target.label, target.text, target.css, target.within and target.within.name)
        target = target.model_copy(update={"frame": frame_css})
        if all(is_clean(text) for text in texts if text) and await fits(target):
            return _element(target, facts)
    by_place = Target.model_construct(css=facts["path"], frame=frame_css)
    return _element(by_place, facts) if await fits(by_place) else None


async def element_at(page: Page, target: Target) -> Element | None:
    """None unless just one visible element fits."""
    found = await locate(page, target).filter(visible=True).element_handles()
    return _element(target, await found[0].evaluate(_FACTS)) if len(found) == 1 else None


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def _element(target: Target, facts: dict[str, Any]) -> Element:
    known = (facts[key] for key in ("peers", "options", "checked", "link", "is_secret", "is_file", "takes_text"))
    return Element(target, target.css == facts["path"], *known)


async def _targets(frame: Frame, facts: dict[str, Any]) -> AsyncIterator[Target]:
    """The most telling first. They are built unchecked, since a page's text is no template."""
    own = [target] if (target := await _by_role(frame, facts["path"])) else []
    own += [Target.model_construct(**{key: facts[key]}) for key in ("label", "text") if _is_name(facts[key])]
    for target in own:
        yield target
    for path, mark in facts["above"] if own else ():
        if around := await _by_role(frame, path) or _by_mark("", "id", mark):
            yield own[0].model_copy(update={"within": around})
    for key, value in facts["marks"]:
        if target := _by_mark(facts["tag"], key, value):
            yield target


async def _by_role(frame: Frame, path: str) -> Target | None:
    found = frame.locator(f"css={path}")
    nodes = await found.aria_snapshot_json(depth=1) if await found.count() == 1 else []
    node = nodes[0] if len(nodes) == 1 and isinstance(nodes[0], dict) else {}
    is_telling = node.get("role", "generic") not in _UNSPECIFIC and _is_name(node.get("name"))
    return Target.model_construct(role=node["role"], name=node["name"]) if is_telling else None


def _by_mark(tag: str, key: str, value: str) -> Target | None:
    is_plain = _is_name(value) and all(char.isalnum() or char in " -_.:[]" for char in tag + value)
    return Target.model_construct(css=f'{tag}[{key}="{value}"]') if is_plain else None


def _is_name(text: str | None) -> bool:
    return bool(text and len(text) <= _LONGEST_NAME)


async def _selector_of(frame: Frame) -> str | None:
    if frame.parent_frame is None:
        return None
    facts = await (await frame.frame_element()).evaluate(_FACTS)
    marked = (_by_mark(facts["tag"], key, value) for key, value in facts["marks"])
    return next((target.css for target in marked if target), facts["path"])
