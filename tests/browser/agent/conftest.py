import asyncio
import os

import pytest

from catalog_crawler.browser import actions
from catalog_crawler.browser.agent.backends import agent_of
from catalog_crawler.browser.agent.desk import Bounds, Desk
from catalog_crawler.browser.agent.task import Task
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.hands import Hands
from catalog_crawler.llm.door import Door
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.ledger import Ledger
from tests.browser.agent.steps import SECRET, routed
from tests.llm.scripted import ScriptedModel

collect_ignore = [] if os.environ.get("CATALOG_TEST_MODEL") else ["test_real_model.py"]


class Office:
    """An agent at a plain page."""

    def __init__(self, browser, page, ledger, model):
        self.run, self.page, self.ledger, self.model = browser.run, page, ledger, model
        self.policy = routed(model)

    def show(self, html):
        self.run(self.page.set_content(html))

    def desk(self, *, acts=True):
        hands = Hands(self.page, lambda: asyncio.sleep(0), None, dismisses=False)

        async def perform(action):
            try:
                await asyncio.wait_for(actions.perform(hands, action), 20)
            except TimeoutError:
                raise StepFailed(hands.obstacle) from None

        bounds = Bounds(("port.example",), lambda text: text.replace(SECRET, "REDACTED"))
        return Desk(self.page, bounds, perform if acts else None)

    def agent(self):
        async def secret(reference):
            return os.environ[reference.removeprefix("env:")]

        policy = Policy.model_validate(self.policy)
        return agent_of(policy, Door(self.ledger, policy, "berths", "run-1"), secret)

    def work(self, *answers, until=None):
        """With `until`, a text that proves it, a task of action. Else a question."""

        async def is_proven():
            return until in await self.page.inner_text("body")

        self.model.answers, self.used = list(answers), self.desk(acts=until is not None)
        return self.run(self.agent().work(Task("Do it.", {}, None if until is None else is_proven), self.used))

    @property
    def done(self):
        return [move.action.describe() for move in self.used.moves]


@pytest.fixture
def office(browser, page, tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")
    with ScriptedModel() as model:
        yield Office(browser, page, ledger, model)
    ledger.database.close()
