"""What the actions and checks work with: a page, and the means that its owner lends them.

Nothing here has a time limit of its own. The owner sets one around each step, and then reports `obstacle`.
"""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import count

from playwright.async_api import ElementHandle, Locator, Page
from playwright.async_api import TimeoutError as NotReady

from catalog_crawler.browser.consent import dismiss
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.targets import locate, summarise, survey
from catalog_crawler.spec.flow.graph import Human
from catalog_crawler.spec.flow.targets import OneOf, Target

_LOOK_SECONDS = 0.1
# A modal may hide the page from targets by role. After so many looks it is no longer taken to be loading.
_LOOKS_BEFORE_MODALS = 20
_TRIAL_MILLISECONDS = 700


@dataclass
class Hands:
    page: Page
    settle: Callable[[], Awaitable[object]]
    # Gives the secret for a reference, if a frame at this address may have it.
    secret_for: Callable[[str, str], Awaitable[str]]
    human: Human | None = None
    dismisses: bool = True
    # What the flow points at, here or next. A dialog that holds any of it is left open.
    spared: Sequence[Target] = ()
    # Why the step under way has not ended yet.
    obstacle: str | None = None

    async def looks(self) -> AsyncIterator[None]:
        """For ever, with pauses in which banners and then modals are cleared away."""
        for number in count():
            yield
            await asyncio.sleep(_LOOK_SECONDS)
            if number % 5 == 0:
                await self.clear(modals=number >= _LOOKS_BEFORE_MODALS)

    async def clear(self, *, modals: bool) -> bool:
        """Whether something was dismissed."""
        spared = [locate(self.page, target) for target in self.spared]
        if was_dismissed := self.dismisses and await dismiss(self.page, spared, modals=modals):
            await self.settle()
        return was_dismissed

    async def find(self, target: Target, *, may_be_hidden: bool = False) -> Locator:
        """Waits for the one visible element that fits. Sites hide a real checkbox or list behind one that they draw."""
        everything, looks = locate(self.page, target), self.looks()
        visible = everything.filter(visible=True)
        while True:
            await anext(looks)
            if (shown := await visible.count()) > 1:
                advice = "Make it fit one, with within or a fuller name."
                raise StepFailed(f"{shown} elements fit {target.describe()}: {await summarise(visible)}. {advice}")
            hidden = 0 if shown else await everything.count()
            if shown or (may_be_hidden and hidden == 1):
                await self._require_unchanged(target)
                self.obstacle = None
                return visible if shown else everything
            self.obstacle = f"{target.describe()} is hidden" if hidden else f"nothing fits {target.describe()}"

    async def reach(self, element: Locator | ElementHandle, name: str) -> None:
        """Waits until a click would land on it."""
        # Each try is longer, since on a busy machine one may not even get to the end of its checks.
        for tries in count(1):
            try:
                await element.click(trial=True, timeout=_TRIAL_MILLISECONDS * tries)
                break
            except NotReady as error:
                is_covered = "intercepts pointer events" in error.message
                self.obstacle = f"{name} is {'covered by another element' if is_covered else 'disabled or moving'}"
                await self.clear(modals=is_covered)
        self.obstacle = None
        if self.human and (box := await element.bounding_box()):
            x = box["x"] + box["width"] * random.uniform(0.3, 0.7)
            y = box["y"] + box["height"] * random.uniform(0.3, 0.7)
            await self.page.mouse.move(x, y, steps=self.human.mouse_steps)

    async def click(self, target: Target, *, double: bool = False) -> None:
        element = await self.find(target)
        await self.reach(element, target.describe())
        await element.click(click_count=2 if double else 1, no_wait_after=True)

    async def _require_unchanged(self, target: Target | None) -> None:
        """An element is known by its place among its like, which is of no use once the list has moved."""
        while target and not isinstance(target, OneOf):
            target = target.within
        if isinstance(target, OneOf) and target.surroundings is not None:
            found = await survey(self.page, target.among, only=target.index)
            if [one.surroundings for one in found] != [target.surroundings]:
                raise StepFailed(f"The list has changed since it was read, at {target.describe()}. Run again.")
