"""Models that say what a test tells them to, on loopback, in their providers' protocols.

with ScriptedModel({"candidate": 2}) as model:
    space.write("policy.yaml", policy_for(model))
"""

import json
from dataclasses import dataclass

from catalog_crawler.llm.door import Door
from catalog_crawler.spec.policy import Policy
from tests.support import Site

JSON = {"Content-Type": "application/json"}


@dataclass
class Status:
    """An HTTP error in place of an answer."""

    code: int
    message: str = "scripted failure"


class ScriptedModel(Site):
    """OpenAI-compatible. Gives `answers` in order, and then the last one again.

    An answer is a dict (`{"candidate": 1}` counts from 1, with 0 for none; `{"value": ...}` for free text), raw text,
    a `Status`, or a function from the question's data to one of these. `questions` holds the data of each call.
    """

    path = "/v1/chat/completions"

    def __init__(self, *answers):
        super().__init__()
        self.answers, self.questions, self.requests = list(answers), [], []
        self.tokens, self.cut_short = (100, 10), False
        self.routes[self.path] = self._respond

    @property
    def route(self):
        return {"provider": "openai", "model": "scripted", "base_url": f"{self.url}/v1"}

    def _respond(self, visit):
        request = json.loads(visit.body)
        content = request["messages"][-1]["content"]
        question = json.loads(content if isinstance(content, str) else content[0]["text"])
        self.requests.append(request)
        self.questions.append(question)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        answer = answer(question) if callable(answer) else answer
        if isinstance(answer, Status):
            visit.reply({"error": {"message": answer.message}, "message": answer.message}, answer.code, JSON)
        else:
            visit.reply(self._body(answer, request), headers=JSON)

    def _body(self, answer, request):
        message = {"role": "assistant", "content": _text(answer)}
        usage = self.tokens and {
            "prompt_tokens": self.tokens[0],
            "completion_tokens": self.tokens[1],
            "total_tokens": sum(self.tokens),
        }
        choice = {"index": 0, "message": message, "finish_reason": "length" if self.cut_short else "stop"}
        about = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted"}
        return {**about, "choices": [choice], "usage": usage}


class ScriptedAnthropic(ScriptedModel):
    path = "/v1/messages"

    @property
    def route(self):
        return {"provider": "anthropic", "model": "claude-haiku-4-5", "base_url": self.url}

    def _body(self, answer, request):
        block, stop = {"type": "text", "text": _text(answer)}, "end_turn"
        if isinstance(answer, dict) and request.get("tools"):
            block = {"type": "tool_use", "id": "1", "name": request["tools"][0]["name"], "input": answer}
            stop = "tool_use"
        return {
            "id": "1",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": "max_tokens" if self.cut_short else stop,
            "usage": {"input_tokens": self.tokens[0], "output_tokens": self.tokens[1]},
        }


class ScriptedBedrock(ScriptedModel):
    path = "/model/amazon.nova-lite-v1%3A0/converse"

    @property
    def route(self):
        return {"provider": "bedrock", "model": "amazon.nova-lite-v1:0", "base_url": self.url, "region": "eu-west-1"}

    def _body(self, answer, request):
        block, stop = {"text": _text(answer)}, "end_turn"
        if isinstance(answer, dict) and "toolConfig" in request:
            name = request["toolConfig"]["tools"][0]["toolSpec"]["name"]
            block, stop = {"toolUse": {"toolUseId": "1", "name": name, "input": answer}}, "tool_use"
        return {
            "output": {"message": {"role": "assistant", "content": [block]}},
            "stopReason": "max_tokens" if self.cut_short else stop,
            "usage": {"inputTokens": self.tokens[0], "outputTokens": self.tokens[1], "totalTokens": sum(self.tokens)},
            "metrics": {"latencyMs": 1},
        }


def _text(answer):
    return answer if isinstance(answer, str) else json.dumps(answer)


def policy_for(model, route=None, **limits):
    """A `policy.yaml` that sends both purposes to the model. `limits` are further keys of `models`."""
    return {"models": {"routes": dict.fromkeys(("healing", "extraction"), model.route | (route or {})), **limits}}


def door_to(model, ledger, route=None, *, source="berths", read_only=False, **limits):
    return Door(ledger, Policy.model_validate(policy_for(model, route, **limits)), source, "run-1", read_only=read_only)
