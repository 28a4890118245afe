"""The one way to a model: the cache first, then the budget, then a call that leaves its line in the ledger."""

import os
import threading
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Self
from uuid import uuid4

from catalog_crawler.llm.question import Answer, NoAnswer, Question, Reply
from catalog_crawler.spec.errors import needs_extra
from catalog_crawler.spec.models import Purpose, Route
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.model_calls import Call, LimitReached, ModelCalls

__all__ = ["Door", "NoAnswer"]

# One refusal may be the question's fault. Several in a row are the route's.
MOST_REFUSALS = 3
_CLIENT_PACKAGES = {"anthropic": "anthropic", "openai": "openai", "bedrock": "boto3"}


class Door:
    """Serves one run of one source, from any thread."""

    def __init__(
        self, ledger: Ledger | None, policy: Policy, source: str, run_id: str | None, *, read_only: bool = False
    ) -> None:
        self.answers: dict[str, Answer] = {}
        self._calls = ledger.model_calls if ledger else None
        self._models, self._source, self._run_id, self._read_only = policy.models, source, run_id, read_only
        self._saved: Mapping[str, Answer] | None = None
        self._turns: dict[str, threading.Lock] = {}
        self._given_up: dict[Route, str] = {}
        self._refusals: dict[Route, int] = {}

    @classmethod
    def replaying(cls, answers: Mapping[str, Answer]) -> Self:
        """A door that knows only what another door's `answers` held."""
        door = cls(None, Policy(), "", None, read_only=True)
        door._saved = dict(answers)
        return door

    def serves(self, purpose: Purpose) -> bool:
        if self._saved is not None:
            return any(key.startswith(f"{purpose}:") for key in self._saved)
        return self._models.route(purpose) is not None

    def ask(self, question: Question) -> Answer:
        """An answer that fits the question's schema. Whether it is true is for the caller to check."""
        # Threads with the same question wait for the first one's answer, and do not pay for their own.
        with self._turns.setdefault(question.key, threading.Lock()):
            if question.key not in self.answers:
                self.answers[question.key] = self._find(question)
            return self.answers[question.key]

    def spend(self, purpose: Purpose, model: str) -> None:
        """Counts a call that a vendor's own client is about to make. Its tokens are not known."""
        if self._read_only or self._calls is None:
            raise NoAnswer(f"Only a run asks {model}. Run the source.")
        call = Call(self._source, self._run_id, purpose, model, f"{purpose}:{uuid4().hex}", 0, 0)
        try:
            self._calls.settle(self._calls.reserve(call, self._models), "delegated", None)
        except LimitReached as limit:
            raise NoAnswer(str(limit)) from None

    def _find(self, question: Question) -> Answer:
        if self._saved is not None:
            if not question.accepts(self._saved.get(question.key)):
                raise NoAnswer("No model's answer to this question was saved. Run the source, and save it again.")
            return self._saved[question.key]
        route = self._models.route(question.purpose)
        if route is None:
            raise NoAnswer(
                f"No model is set for {question.purpose}. Add models.routes.{question.purpose} to policy.yaml."
            )
        if self._calls and (cached := self._calls.answer(question.key)) is not None:
            return cached
        if self._read_only or self._calls is None:
            raise NoAnswer("No model has answered this question yet, and only a run asks one. Run the source.")
        # The ledger's cap on attempts ends this, so that it holds across processes.
        while (reply := self._call(self._calls, route, question)).outcome == "invalid":
            pass
        if reply.answer is None:
            raise NoAnswer(reply.reason)
        return reply.answer

    def _call(self, calls: ModelCalls, route: Route, question: Question) -> Reply:
        if route in self._given_up:
            raise NoAnswer(self._given_up[route])
        _check_installed(route)
        api_key = _api_key(route)
        most_tokens = question.most_input_tokens, route.max_output_tokens
        call = Call(self._source, self._run_id, question.purpose, route.name, question.key, *most_tokens)
        try:
            line = calls.reserve(call, self._models)
        except LimitReached as limit:
            raise NoAnswer(str(limit)) from None

        from catalog_crawler.llm.calling import call_model

        reply = call_model(route, api_key, question)
        calls.settle(line, reply.outcome, reply.tokens, reply.answer)
        self._refusals[route] = self._refusals.get(route, 0) + 1 if reply.outcome == "refused" else 0
        if reply.outcome in ("failed", "timed_out") or self._refusals[route] >= MOST_REFUSALS:
            self._given_up[route] = reply.reason
        return reply


def _check_installed(route: Route) -> None:
    if not all(find_spec(package) for package in ("pydantic_ai", _CLIENT_PACKAGES[route.provider])):
        raise NoAnswer(needs_extra("Calling a model", "models"))


def _api_key(route: Route) -> str | None:
    if route.api_key is None:
        return None
    variable = route.api_key.removeprefix("env:")
    if not (key := os.environ.get(variable, "").strip()):
        raise NoAnswer(f"The key for {route.name} is missing. Set the environment variable {variable}.")
    return key
