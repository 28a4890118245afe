"""Carries out an `instruct` step: with the actions that worked before, or else through the agent."""

import logging
from collections.abc import Awaitable, Callable
from datetime import date
from weakref import WeakSet

from catalog_crawler.browser.agent.desk import Desk
from catalog_crawler.browser.agent.instruction import Instruction
from catalog_crawler.browser.agent.lessons import Lessons, Replay
from catalog_crawler.browser.agent.naming import digest
from catalog_crawler.browser.agent.task import Agent, AgentFailed, Task
from catalog_crawler.browser.failures import StepFailed

logger = logging.getLogger(__name__)

Unmet = Callable[[], Awaitable[str | None]]


class Instructor:
    """Serves one run. `today` is in the publisher's zone."""

    def __init__(self, agent: Agent, lessons: Lessons, today: date) -> None:
        self._agent, self._lessons, self._today = agent, lessons, today
        self._done: WeakSet[Instruction] = WeakSet()

    async def follow(self, instruction: Instruction, desk: Desk, unmet: Unmet) -> None:
        """Returns only once the proof holds. `unmet` gives the part of it that does not."""
        held_before = await unmet() is None
        # A walk that finds its way back repeats the step, on a site that may remember it.
        if held_before and not (instruction.may_hold_already or instruction in self._done):
            raise StepFailed(
                f"Before the agent has done anything, {instruction.proof.describe()}. So that cannot prove the step. "
                "Expect something that only the step brings about, such as a text with the date's placeholder."
            )
        try:
            if not await self._replay(instruction, desk, unmet):
                await self._ask(instruction, desk, unmet)
                if not held_before:
                    self._lessons.learn(instruction, desk.moves, self._today)
        except AgentFailed as error:
            raise StepFailed(str(error)) from None
        self._done.add(instruction)

    async def _replay(self, instruction: Instruction, desk: Desk, unmet: Unmet) -> bool:
        if not (steps := self._lessons.recall(instruction, self._today)):
            return False
        try:
            for step in steps:
                await _repeat(step, desk)
            if not (reason := await unmet()):
                return True
        except StepFailed as error:
            reason = str(error)
        logger.info("The saved actions for %r no longer work, so the agent is asked: %s", instruction.text, reason)
        self._lessons.forget(instruction)
        return False

    async def _ask(self, instruction: Instruction, desk: Desk, unmet: Unmet) -> None:
        lacking: list[str | None] = [None]

        async def is_proven() -> bool:
            lacking.append(await unmet())
            return lacking[-1] is None

        # The date also keeps the door from giving the answers of another day.
        facts: dict[str, object] = {"today": f"{self._today:%A %Y-%m-%d}"}
        goal = instruction.text
        if instruction.values:
            facts["values"] = {slot: desk.bounds.scrub(value) for slot, value in instruction.values.items()}
            goal += "\n`values` has the text that stands for each name in braces."
        try:
            await self._agent.work(Task(goal, facts, is_proven), desk)
        except AgentFailed as error:
            seen = f" When it last claimed to be done, {lacking[-1]}." if lacking[-1] else ""
            refused = f" Its last action that failed: {desk.refusals[-1]}" if desk.refusals else ""
            raise AgentFailed(f"{error}{seen}{refused}") from None


async def _repeat(step: Replay, desk: Desk) -> None:
    if target := step.action.target:
        element = await desk.element_at(target)
        if element is None:
            raise StepFailed(f"nothing fits {target.describe()}, or several do")
        if step.peers not in (None, digest(element.peers)) or step.options not in (None, digest(element.options)):
            raise StepFailed(f"the page offers other choices at {target.describe()}")
    await desk.repeat(step.action)
