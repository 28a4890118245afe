"""What each action does to a page. Opening an address, waiting and keeping a file are for the page's owner."""

import random
from collections.abc import Awaitable, Callable
from typing import Any

from playwright.async_api import Locator

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.hands import Hands
from catalog_crawler.browser.targets import locate
from catalog_crawler.spec.errors import listed, quoted
from catalog_crawler.spec.flow.actions import BaseAction, Click, Download, Input, Reveal, Scroll, Select
from catalog_crawler.spec.flow.targets import Target

MOST_REVEALED = 2000
_OPTIONS = """list => list.localName !== "select" ? null : [...list.options].map(option =>
  [option.label.replace(/\\s+/g, " ").trim(), option.value, !option.matches(":disabled") && !option.hidden])"""
_FIRST_FOLDED = """(elements, done) => elements.findIndex(element => !done.has(element)
  && element.getAttribute("aria-expanded") !== "true" && !element.matches("details[open], details[open] > summary"))"""


async def perform(hands: Hands, action: BaseAction) -> None:
    await _ACTIONS[type(action)](hands, action)


async def options_of(hands: Hands, target: Target) -> list[str]:
    """The labels of a list's real choices, which leaves out a first one such as "Choose…"."""
    async for _ in hands.looks():
        if (options := await (await hands.find(target, may_be_hidden=True)).evaluate(_OPTIONS)) is None:
            raise StepFailed(f"{target.describe()} is no <select>, so its options cannot be read. List them.")
        if labels := [label for label, value, is_open in options if value and is_open]:
            break
        hands.obstacle = f"{target.describe()} has no options"
    return labels


async def _click(hands: Hands, action: Click | Download) -> None:
    await hands.click(action.target, double=getattr(action, "double", False))


async def _input(hands: Hands, action: Input) -> None:
    async for _ in hands.looks():
        # A handle belongs to one document, so a secret cannot follow a redirect that comes after the check.
        field = await (await hands.find(action.target)).element_handle()
        if (action.value is None and action.secret is None) or await field.is_editable():
            break
        hands.obstacle = f"{action.target.describe()} is disabled or read-only; a date picker may have to be clicked"
    if hands.human:
        await hands.reach(field, action.target.describe())
    # Behind a modal, a field cannot take the focus, and the keys would go elsewhere.
    async for _ in hands.looks():
        await field.focus()
        if await field.evaluate("field => (field.control ?? field).matches(':focus-within')"):
            break
        hands.obstacle = f"{action.target.describe()} does not take the focus"
        await hands.clear(modals=True)
    text = action.value
    if action.secret:
        frame = await field.owner_frame()
        text = await hands.secret_for(action.secret, frame.url if frame else "")
    if text and hands.human and await field.evaluate("field => !/date|time|month|week/.test(field.type)"):
        await field.fill("")
        await field.type(text, delay=random.uniform(40, 90))
    elif text is not None:
        await field.fill(text)
    if action.press:
        await field.press(action.press, no_wait_after=True)


async def _select(hands: Hands, action: Select) -> None:
    control = await hands.find(action.target, may_be_hidden=True)
    if action.checked is not None:
        await _set_checked(hands, control, action)
    elif await control.evaluate(_OPTIONS) is not None:
        await _choose_in_select(hands, control, action)
    else:
        for option in action.options:
            choice = Target(role="radio", name=option, within=action.target)
            if not await locate(hands.page, choice).count():
                choice = Target(role="option", name=option, frame=action.target.frame)
                if not await locate(hands.page, choice).count():
                    await hands.click(action.target)
            await hands.click(choice)


async def _set_checked(hands: Hands, control: Locator, action: Select) -> None:
    if await control.is_checked() == action.checked:
        return
    if await control.evaluate("box => box.localName === 'input' && !box.disabled && box.labels.length > 0"):
        # Its label is often drawn over it.
        await control.dispatch_event("click")
    else:
        await hands.click(action.target)
    await hands.settle()
    if await control.count() == 1 and await control.is_checked() != action.checked:
        raise StepFailed(f"{action.target.describe()} did not keep its new state. Check the page.")


async def _choose_in_select(hands: Hands, control: Locator, action: Select) -> None:
    async for _ in hands.looks():
        options = await control.evaluate(_OPTIONS)
        chosen = [_index_of(wanted, options) for wanted in action.options]
        if None in chosen:
            offered = listed([quoted(label, 40) for label, _, is_open in options if is_open]) or "none"
            hands.obstacle = f"there is no option {quoted(action.options[chosen.index(None)])}; it has {offered}"
        elif not await control.is_enabled():
            hands.obstacle = f"{action.target.describe()} is disabled"
        else:
            break
    await control.select_option(index=[index for index in chosen if index is not None], force=True)


def _index_of(wanted: str, options: list[list[Any]]) -> int | None:
    for column in (0, 1):
        fits = [index for index, option in enumerate(options) if option[column] == wanted and option[2]]
        if len(values := {options[index][1] for index in fits}) > 1:
            raise StepFailed(f"Several options are called {quoted(wanted)}. Give its value: {listed(sorted(values))}.")
        if fits:
            return fits[0]
    return None


async def _scroll(hands: Hands, action: Scroll) -> None:
    if action.target:
        await (await hands.find(action.target)).scroll_into_view_if_needed()
    else:
        await hands.page.evaluate("scrollTo({top: document.scrollingElement.scrollHeight, behavior: 'instant'})")


async def _reveal(hands: Hands, action: Reveal) -> None:
    elements = locate(hands.page, action.target).filter(visible=True)
    if not await elements.count():
        return
    done, is_settled = await elements.first.evaluate_handle("() => new WeakSet()"), True
    for _ in range(MOST_REVEALED):
        if not await elements.count() or (index := await elements.evaluate_all(_FIRST_FOLDED, done)) < 0:
            if is_settled:
                return
            # What has opened may bring more that is folded.
            await hands.settle()
            is_settled = True
            continue
        element, is_settled = await elements.nth(index).element_handle(), False
        await element.evaluate("(element, done) => { done.add(element); }", done)
        await hands.reach(element, action.target.describe())
        await (element.hover() if action.by == "hover" else element.click(no_wait_after=True))
        await element.dispose()
    raise StepFailed(f"There are over {MOST_REVEALED:,} to open, or they fold again. Fit only those that are closed.")


_ACTIONS: dict[type[BaseAction], Callable[[Hands, Any], Awaitable[None]]] = {
    Click: _click,
    Input: _input,
    Select: _select,
    Scroll: _scroll,
    Reveal: _reveal,
    Download: _click,
}
