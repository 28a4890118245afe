"""A page that asks for the login again is not taken for an empty one."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.crawling.flows.login import Doorman
from catalog_crawler.crawling.flows.moves import Move
from catalog_crawler.spec.flow.actions import Input
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.storage.private import Private

HOME, LOGIN = "https://port.example", "https://id.example/login"
USER, PASSWORD, SIGN_OUT = "#user", "input[type=password]", "#out"


def visit(folder, url, shown):
    session = Mock(origin=HOME)
    session.keyring.entry.name = "s"
    moves = [Move(Mock(), Input(do="input", target=Target(css=USER), value="clerk"))]
    doorman = Doorman(session, Private(folder), Mock(), LOGIN, moves, State(element=Target(css=SIGN_OUT)))
    doorman.is_in = True
    surfer = Mock(url=url, texts=AsyncMock(side_effect=lambda target: [""] * (target.css in shown)))
    asyncio.run(doorman.require_still_in(surfer))


@pytest.mark.parametrize(("url", "shown"), [(f"{HOME}/ship", [USER, PASSWORD]), (f"{LOGIN}?next=ship", [USER])])
def test_the_login_form_ends_the_step(tmp_path, url, shown):
    with pytest.raises(StepFailed, match="The session has ended"):
        visit(tmp_path, url, shown)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (f"{HOME}/print", []),
        (f"{HOME}/search", [USER]),
        (f"{HOME}/profile", [USER, PASSWORD, SIGN_OUT]),
        ("https://other.example/", [USER, PASSWORD]),
    ],
)
def test_other_pages_pass(tmp_path, url, shown):
    visit(tmp_path, url, shown)
