"""Turns the parts of a flow into moves, for one scope."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from catalog_crawler.browser.agent.instruction import instruction_of
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.crawling.flows.guide import naming
from catalog_crawler.crawling.flows.moves import Deed, Move
from catalog_crawler.crawling.flows.scope import Scope
from catalog_crawler.spec.flow.actions import BaseAction, Instruct, Navigate
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.flow.steps import Step, steps_of
from catalog_crawler.spec.flow.targets import ELEMENT, State, Target
from catalog_crawler.spec.flow.templates import within


class Script:
    def __init__(self, flow: Flow, address: str) -> None:
        self._flow, self._steps = flow, {(step.node, step.part): step for step in steps_of(flow, address)}
        self._pointed_at: dict[str | None, list[Target]] = {None: _targets_in(flow.login)}
        for name, node in flow.nodes.items():
            self._pointed_at[name] = _targets_in([node, *(flow.nodes[child] for child in flow.children(name))])

    def step(self, node: str | None, *part: str | int) -> Step:
        """A node with nothing to do there has no such step, and its last one stands in."""
        own = self._steps.get((node, part))
        return own or next((s for s in reversed(self._steps.values()) if s.node == node), Step(0, node, part, "Arrive"))

    def actions(self, node: str | None, scope: Scope, element: Target | None = None) -> list[Move]:
        """Those of a node or of the login, and then its check."""
        login = self._flow.login
        owner = login if node is None else self._flow.nodes[node]
        assert owner is not None
        moves = []
        for index, action in enumerate(owner.actions):
            with naming(step := self.step(node, "actions", index)):
                moves += _moves_of(step, action, scope, element, getattr(owner, "check", None))
        if check := (login and login.skip_when) if node is None else self._flow.nodes[node].check:
            with naming(step := self.step(node, "check")):
                moves.append(Move(step, scope.filled(check, element)))
        return moves

    def sparing(self, node: str | None, scope: Scope, moves: Sequence[Move]) -> list[Move]:
        spared = []
        for target in self._pointed_at[node]:
            # A child's target may need a value that only its own scope has.
            with suppress(StepFailed):
                spared.append(scope.filled(target))
        return [replace(move, spared=tuple(spared)) for move in moves]


def _moves_of(step: Step, action: BaseAction, scope: Scope, element: Target | None, check: State | None) -> list[Move]:
    deed: Deed = scope.address(action.url) if isinstance(action, Navigate) else scope.filled(action, element)
    if isinstance(action, Instruct) and (proof := action.expect or check):
        deed = instruction_of(action.text, proof, scope.filled(proof, element), scope.filled, scope.params)
    expected = [Move(step, scope.filled(action.expect, element))] if action.expect else []
    return [Move(step, deed, ends_step=not expected), *expected]


def _targets_in(part: object) -> list[Target]:
    found = [(keys, one) for keys, one in within(part) if isinstance(one, Target) and not {"within", "gone"} & {*keys}]
    found = [(keys, one) for keys, one in found if all(getattr(t, "ref", None) != ELEMENT for _, t in within(one))]
    texts = [Target(text=one.text) for _, one in within(part) if isinstance(one, State) and one.text]
    return list(dict.fromkeys([*(one for _, one in found), *texts]))
