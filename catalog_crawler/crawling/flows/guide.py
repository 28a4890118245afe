"""Takes surfers to where they should be: makes moves, finds the way back, tries again, and names what failed."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from catalog_crawler.browser.failures import StateUnmet, StepFailed
from catalog_crawler.crawling.flows.login import Doorman
from catalog_crawler.crawling.flows.moves import Enter, Lane, LoadAll, Missing, Move, Open, Sight, Stumble
from catalog_crawler.crawling.flows.session import Session
from catalog_crawler.crawling.flows.surfer import Surfer
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.flow.actions import Download, Wait
from catalog_crawler.spec.flow.graph import Human
from catalog_crawler.spec.flow.steps import Step
from catalog_crawler.spec.flow.targets import State

if TYPE_CHECKING:
    from catalog_crawler.crawling.flows.rendered import BrowserSurfer

logger = logging.getLogger(__name__)
T = TypeVar("T")
_FIRST_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Leg:
    """The way from one sight to the next."""

    start: Sight | None
    lane: Lane
    moves: Sequence[Move]
    retries: int = 0

    @property
    def leaves(self) -> bool:
        """Whether it begins at an address, and so has no use for the page that it starts from."""
        return bool(self.moves) and isinstance(self.moves[0].deed, Open | Enter)


@dataclass(frozen=True)
class Arrival(Generic[T]):
    sight: Sight
    seen: T


@contextmanager
def naming(step: Step, surfer: Surfer | None = None) -> Iterator[None]:
    """What fails inside is this step's failure."""
    try:
        yield
    except (StepFailed, FetchFailed) as error:
        missing = error.capture if isinstance(error, Missing) else None
        raise Stumble(step, str(error), surfer, isinstance(error, StateUnmet), missing=missing) from None


class Guide:
    def __init__(self, session: Session, human: Human | None, on_step: Callable[[Step, str], None]) -> None:
        self.session, self._human, self._on_step = session, human, on_step
        self.doorman: Doorman | None = None
        # What logs in again, for the retry of a node that does not start at the transport's address.
        self.entrance: Leg | None = None

    async def travel(self, leg: Leg, look: Callable[[Surfer], Awaitable[T]]) -> Arrival[T]:
        """`look` is called at the end of the leg, and is tried again with it."""
        surfer, tries = self.session.surfer(leg.lane), 0
        while True:
            try:
                if tries:
                    await self._start_over(leg)
                return await self._travel(leg, surfer, look)
            except Stumble as stumble:
                if stumble.is_final or tries >= leg.retries:
                    raise
                logger.warning("%s failed, and is tried again. %s", stumble.step, self.session.scrub(stumble.cause))
            await asyncio.sleep(_FIRST_RETRY_SECONDS * min(2**tries, 60))
            tries += 1

    async def return_to(self, sight: Sight) -> Surfer:
        surfer = self.session.surfer(sight.lane)
        if surfer.at is not sight and not await surfer.returns_to(sight):
            await self._retrace(sight)
        surfer.at = sight
        return surfer

    def report(self, step: Step, url: str) -> None:
        self._on_step(step, self.session.scrub(url))

    async def _travel(self, leg: Leg, surfer: Surfer, look: Callable[[Surfer], Awaitable[T]]) -> Arrival[T]:
        trail: tuple[Move, ...] = ()
        if not leg.leaves:
            assert leg.start is not None
            await self.return_to(leg.start)
            trail = leg.start.trail
        is_acting = any(not isinstance(move.deed, State | Wait | LoadAll) for move in leg.moves)
        surfer.begin(is_acting=is_acting)
        for move in leg.moves:
            await self._make(surfer, move, leg.lane)
        trail += tuple(move for move in leg.moves if not isinstance(move.deed, Download))
        # After a download the page is not kept, and the flow may well sign out.
        if self.doorman and leg.moves and not any(isinstance(move.deed, Download) for move in leg.moves):
            with naming(leg.moves[-1].step, surfer):
                await self.doorman.require_still_in(surfer)
        seen = await look(surfer)
        with naming((leg.moves or trail)[-1].step, surfer):
            surfer.at = Sight(leg.lane, trail, surfer.url, surfer.is_public, await surfer.token())
        return Arrival(surfer.at, seen)

    async def _start_over(self, leg: Leg) -> None:
        """In new tabs, since a page that failed may hang."""
        await self.session.surfer(leg.lane).close()
        first = (leg.start.trail if leg.start else leg.moves)[0].deed
        if self.entrance and not isinstance(first, Enter):
            await self._make(self.session.surfer(self.entrance.lane), self.entrance.moves[0], self.entrance.lane)
        if leg.start:
            await self._retrace(leg.start)

    async def _retrace(self, sight: Sight) -> None:
        surfer = self.session.surfer(sight.lane)
        surfer.begin(is_acting=True)
        try:
            for move in sight.trail:
                await self._make(surfer, move, sight.lane)
        except Stumble as stumble:
            # It was there before, so that the entry may not pass over it.
            raise replace(stumble, missing=None) from None
        surfer.at = sight

    async def _make(self, surfer: Surfer, move: Move, lane: Lane) -> None:
        if isinstance(move.deed, Enter) and self.doorman and lane.render:
            with naming(move.step, surfer):
                browser = cast("BrowserSurfer", surfer)
                await self.doorman.enter(browser, move.deed.ask.url, move.spared, partial(self._make, lane=lane))
        else:
            is_visible = not isinstance(move.deed, State | Wait)
            if is_visible:
                surfer.at = None
                await asyncio.sleep(lane.delay + _about(self._human.before if self._human else 0))
            with naming(move.step, surfer):
                await surfer.do(move.deed, move.spared)
            await asyncio.sleep(_about(self._human.after if self._human and is_visible else 0))
        if move.ends_step:
            self.report(move.step, surfer.url)


def _about(seconds: float) -> float:
    return seconds * random.uniform(0.5, 1.5)
