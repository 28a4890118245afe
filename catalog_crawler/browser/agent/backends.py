"""The agent that the policy names."""

from collections.abc import Awaitable, Callable

from catalog_crawler.browser.agent.builtin import BuiltinAgent
from catalog_crawler.browser.agent.task import Agent
from catalog_crawler.llm.door import Door
from catalog_crawler.spec.agent import NovaAct
from catalog_crawler.spec.policy import Policy


def agent_of(policy: Policy, door: Door, secret: Callable[[str], Awaitable[str]]) -> Agent:
    """Starts nothing. `secret` reads a reference."""
    if isinstance(policy.agent, NovaAct):
        from catalog_crawler.browser.agent.nova import NovaAgent

        return NovaAgent(policy.agent, door, secret)
    route = policy.models.route("agent")
    return BuiltinAgent(door, policy.agent.max_steps, route.name if route else "no model")
