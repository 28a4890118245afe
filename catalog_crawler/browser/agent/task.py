"""What either back end is asked to do. This module needs no Playwright."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from catalog_crawler.spec.errors import CatalogCrawlerError

if TYPE_CHECKING:
    from catalog_crawler.browser.agent.desk import Desk


class AgentFailed(CatalogCrawlerError):
    """The agent gave up, met a cap, or cannot be used."""


@dataclass(frozen=True)
class Task:
    # The project's or the owner's words. Whatever a publisher wrote goes in `facts`.
    goal: str
    facts: dict[str, Any] = field(default_factory=dict)
    # Whether the page shows that the goal is reached. A task without one is a question, and leaves the page alone.
    is_proven: Callable[[], Awaitable[bool]] | None = None


class Agent(Protocol):
    # For the owner, beside the agent's words.
    name: str

    async def work(self, task: Task, desk: "Desk") -> str | None:
        """The answer to a question, or None if the page has none. It is a model's word, which proves nothing."""


def out_of_steps(most: int) -> AgentFailed:
    return AgentFailed(f"The agent was not done in {most} steps. Give it less to do, or raise agent.max_steps.")
