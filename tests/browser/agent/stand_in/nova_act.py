"""Stands in for nova-act 3.4: attaches over CDP and drives its actuator as the real client does, by a plan.

The plan and the record of what it saw are files beside it. It is installed as the package's `__init__`.
"""

import json
import os
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

from nova_act.tools.browser.interface.types.agent_redirect_error import AgentRedirectError
from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
GuardrailDecision = Enum("GuardrailDecision", "PASS BLOCK")


class AuthError(Exception):
    pass


class ActExceededMaxStepsError(Exception):
    pass


class DefaultNovaLocalBrowserActuator:
    def __init__(self, playwright_options, state_guardrail=None, save_dom=False):
        pass


def note(**seen):
    with (HERE / "seen.jsonl").open("a") as lines:
        print(json.dumps(seen), file=lines)


class NovaAct:
    def __init__(
        self,
        *,
        cdp_endpoint_url,
        cdp_use_existing_page,
        nova_act_api_key,
        actuator,
        state_guardrail,
        logs_directory,
        tty,
        ignore_screen_dims_check,
        ignore_https_errors,
    ):
        if nova_act_api_key != "nova-key-1234567890":
            raise AuthError(f"{nova_act_api_key} is not valid")
        self.endpoint, self.guardrail = cdp_endpoint_url, state_guardrail
        self.actuator = actuator(playwright_options=None, state_guardrail=state_guardrail, save_dom=False)
        self.plan = json.loads((HERE / "plan.json").read_text())

    def __enter__(self):
        print("start session")
        self.playwright = sync_playwright().start()
        browser = self.playwright.chromium.connect_over_cdp(self.endpoint)
        session = browser.new_browser_cdp_session()
        session.send("SystemInfo.getInfo").get("modelName", "")
        session.detach()
        self.page = browser.contexts[0].pages[-1]
        note(pages=len(browser.contexts[0].pages), environment=sorted(os.environ), pid=os.getpid())
        return self

    def __exit__(self, *_):
        self.playwright.stop()

    def act(self, prompt, *, timeout, max_steps):
        assert isinstance(timeout, int) and 2 <= timeout <= 1800 and len(prompt) <= 10000
        note(prompt=prompt)
        for number, (name, *arguments) in enumerate([*self.plan, ["return", None]]):
            picture = self.page.screenshot(type="jpeg", quality=100)
            assert self.guardrail(SimpleNamespace(browser_url=self.page.url)) is GuardrailDecision.PASS
            if number >= max_steps:
                raise ActExceededMaxStepsError
            note(sent=picture[:2].hex())
            if name == "return":
                return arguments[0] and self.page.evaluate("css => document.querySelector(css).innerText", arguments[0])
            try:
                getattr(self.actuator, name)(*map(self._boxed, arguments))
            except AgentRedirectError as error:
                note(redirected=str(error))
        return None

    def act_get(self, prompt, schema, **limits):
        return SimpleNamespace(parsed_response={"answer": self.act(prompt, **limits)})

    def _boxed(self, argument):
        if not isinstance(argument, dict):
            return argument
        box = self.page.evaluate("css => document.querySelector(css).getBoundingClientRect().toJSON()", argument["at"])
        return "<box>{top:.0f},{left:.0f},{bottom:.0f},{right:.0f}</box>".format(**box)
