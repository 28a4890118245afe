"""The built-in agent: a model reads the page's outline, and picks one action on a numbered element, or answers."""

import asyncio
from typing import Any

from catalog_crawler.browser.agent.desk import Desk, Refused
from catalog_crawler.browser.agent.task import AgentFailed, Task, out_of_steps
from catalog_crawler.browser.agent.view import Part
from catalog_crawler.llm.door import Door, NoAnswer
from catalog_crawler.llm.question import Answer, Question, object_of
from catalog_crawler.spec.errors import quoted

_TO_ACT = """You work a web page for its user, one action at a time. `page` lists what it shows now, and what you can \
use has a [number]. `so_far` lists what you have done. Answer as JSON: {"action": ..., "element": NUMBER, "text": ...}.
click, hover: give the element.
type, type_and_enter, select: give the element, and as text what to type or the option to choose.
scroll: go to the end of the page, which may load more.
done: the goal is reached.
give_up: it cannot be reached; say why as text.
Where an action needs no element or text, give 0 or ""."""
_TO_READ = """You read a web page for its user. `page` lists what it shows; a table's cells are joined by |. \
Answer as JSON: {"action": ..., "text": ...}.
answer: give the answer as text.
give_up: the page does not show it. A wrong answer is worse than none."""
_MORE = "\nread_on: see the next part of this long page."
_VERBS = ("click", "hover", "type", "type_and_enter", "select", "scroll", "done", "give_up")
_NOT_DONE = "You said done, but the page does not show that the goal is reached."


class BuiltinAgent:
    def __init__(self, door: Door, most_steps: int, name: str) -> None:
        self.name, self._door, self._most_steps = name, door, most_steps

    async def work(self, task: Task, desk: Desk) -> str | None:
        so_far: list[str] = []
        parts, at = await desk.parts(), 0
        for _ in range(self._most_steps):
            answer = await self._ask(task, parts, at, so_far)
            action, text = answer["action"], desk.bounds.scrub(answer["text"])
            if action == "read_on":
                so_far.append(f"Read part {at + 1}")
                at = (at + 1) % len(parts)
                continue
            if task.is_proven is None:
                return text if action == "answer" else None
            if action == "give_up":
                raise AgentFailed(f"The agent gave up, in its own words: {quoted(text, most=200)}. Check the page.")
            if action == "done" and await task.is_proven():
                return None
            if action == "done" and so_far[-1:] == [_NOT_DONE]:
                raise AgentFailed("The agent says that it is done, and the page does not bear it out.")
            so_far.append(_NOT_DONE if action == "done" else await self._act(desk, answer, parts[at]))
            parts = await desk.parts()
            at = min(at, len(parts) - 1)
        raise out_of_steps(self._most_steps)

    async def _act(self, desk: Desk, answer: Answer, part: Part) -> str:
        try:
            return await desk.act(answer["action"], part.refs.get(answer["element"]), answer["text"])
        except Refused as refusal:
            return f"Could not {answer['action']} [{answer['element']}]: {refusal}"

    async def _ask(self, task: Task, parts: list[Part], at: int, so_far: list[str]) -> Answer:
        is_long, acts = len(parts) > 1, task.is_proven is not None
        actions = [*(_VERBS if acts else ("answer", "give_up")), *["read_on"] * is_long]
        members: dict[str, Any] = {"action": {"type": "string", "enum": actions}}
        members |= {"element": {"type": "integer", "enum": [0, *parts[at].refs]}} if acts else {}
        data = task.facts | {"page": parts[at].lines} | ({"part": f"{at + 1} of {len(parts)}"} if is_long else {})
        data |= {"so_far": list(so_far)} if acts or so_far else {}
        instructions = f"{_TO_ACT if acts else _TO_READ}{_MORE * is_long}\n\nThe user's goal: {task.goal}"
        question = Question("agent", instructions, data, object_of(members | {"text": {"type": "string"}}))
        try:
            return await asyncio.to_thread(self._door.ask, question)
        except NoAnswer as silence:
            raise AgentFailed(silence.reason) from None
