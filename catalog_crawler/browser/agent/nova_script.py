"""Run by the Python that has nova-act, so it imports nothing of this project.

Nova Act looks at the page over CDP. Whatever it wants to do is asked of the parent process, which does it or says why
not. The two exchange one JSON object a line.
"""

import importlib
import json
import os
import re
import sys
from typing import Any

_LONGEST_TIMEOUT = 1800
_ANSWER = {"type": "object", "properties": {"answer": {"type": ["string", "null"]}}, "required": ["answer"]}


def main() -> None:
    # The client prints its progress, which must not get among the messages.
    pipe = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)

    def ask(**message: Any) -> Any:
        print(json.dumps(message), file=pipe, flush=True)
        return json.loads(sys.stdin.readline())

    order = json.loads(sys.stdin.readline())
    try:
        ending = {"answer": work(order, ask)}
    except Exception as error:
        # The service's own words can repeat the key.
        ending = {"error": [kind.__name__ for kind in type(error).__mro__]}
    print(json.dumps(ending), file=pipe, flush=True)


def work(order: dict[str, Any], ask: Any) -> Any:
    nova: Any = importlib.import_module("nova_act")
    redirects = importlib.import_module("nova_act.tools.browser.interface.types.agent_redirect_error")

    def do(verb: str, box: str = "", text: str = "") -> None:
        top, left, bottom, right = map(float, re.findall(r"-?[\d.]+", box) or [0] * 4)
        if refusal := ask(do=verb, at=[(left + right) / 2, (top + bottom) / 2], text=text):
            raise redirects.AgentRedirectError(refusal)

    class Asking(nova.DefaultNovaLocalBrowserActuator):  # type: ignore[misc]
        def agent_click(self, box: str, click_type: Any = None, click_options: Any = None) -> None:
            do({"left-double": "double_click", "right": "right_click"}.get(click_type, "click"), box)

        def agent_hover(self, box: str) -> None:
            do("hover", box)

        def agent_type(self, value: str, box: str, pressEnter: bool = False) -> None:  # noqa: N803
            do("type_and_enter" if pressEnter else "type", box, value)

        def agent_scroll(self, direction: str, box: str, value: Any = None) -> None:
            do("wheel", box, direction)

        def go_to_url(self, url: str) -> None:
            do("navigate")

    def guardrail(_: object) -> Any:
        """Called after each screenshot, before it is sent."""
        return nova.GuardrailDecision.PASS if ask(look=True) else nova.GuardrailDecision.BLOCK

    with nova.NovaAct(
        cdp_endpoint_url=order["endpoint"],
        cdp_use_existing_page=True,
        nova_act_api_key=order["api_key"],
        actuator=Asking,
        state_guardrail=guardrail,
        logs_directory=order["folder"],
        tty=False,
        ignore_screen_dims_check=True,
        # Else it connects to the site by itself to check the certificate, which the run's downloader does.
        ignore_https_errors=True,
    ) as client:
        limits = {"max_steps": order["max_steps"], "timeout": _LONGEST_TIMEOUT}
        if order["is_question"]:
            return client.act_get(order["prompt"], schema=_ANSWER, **limits).parsed_response["answer"]
        client.act(order["prompt"], **limits)
    return None


if __name__ == "__main__":
    main()
