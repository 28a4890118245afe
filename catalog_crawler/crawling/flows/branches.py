"""The visits that one node makes from one place: one per record, element or combination of filters."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.found import Found
from catalog_crawler.crawling.flows.guide import Guide, Leg, naming
from catalog_crawler.crawling.flows.keeping import Keeper
from catalog_crawler.crawling.flows.moves import Enter, Lane, Move, Open, Sight, Stumble
from catalog_crawler.crawling.flows.pairing import pair
from catalog_crawler.crawling.flows.scope import Record, Scope
from catalog_crawler.crawling.flows.script import Script
from catalog_crawler.crawling.flows.surfer import Surfer, whole_address
from catalog_crawler.crawling.requests import COLLECTED, Ask
from catalog_crawler.engine.run import Run
from catalog_crawler.reading.containers.html import reads_by_selectors
from catalog_crawler.spec.discovery_base import MAX_REQUESTS
from catalog_crawler.spec.flow.actions import Click, Select
from catalog_crawler.spec.flow.expansion import OverElements, OverFilters
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.flow.rules import rows_of
from catalog_crawler.spec.flow.steps import opens_transport
from catalog_crawler.spec.flow.targets import Target

T = TypeVar("T")
Texts = dict[str, str | None]
DEFAULT_TIMEOUT = 30
_NO_ROWS = ":not(*)"


@dataclass(frozen=True)
class Place:
    """A sight, or None before the first, with all that is known there."""

    sight: Sight | None
    scope: Scope
    # The artifacts whose records this very page holds.
    artifacts: Sequence[str] = ()


@dataclass(frozen=True)
class Branch:
    scope: Scope
    leg: Leg


class Branches:
    def __init__(self, run: Run, flow: Flow, script: Script, guide: Guide, keeper: Keeper, first: Ask) -> None:
        self._keeper = keeper
        self._run, self._flow, self._script, self._guide, self._first = run, flow, script, guide, first
        transport = run.source.entry.transport
        self.first_lane = Lane(0, getattr(transport, "render", False), transport.timeout or DEFAULT_TIMEOUT)
        self.first_lane = replace(self.first_lane, is_from_public=first.referrer == COLLECTED)

    async def of(self, name: str, parent: Place) -> AsyncGenerator[Branch, None]:
        expansion = self._flow.nodes[name].expand
        for scope in self._consumed(name, parent):
            opening, place = self._opening(name, scope), replace(parent, scope=scope)
            sets_filters = isinstance(expansion, OverFilters) and any(one.target for one in expansion.filters.values())
            if opening and (isinstance(expansion, OverElements) or sets_filters):
                try:
                    arrival = await self._guide.travel(self._leg(name, place, opening), _nothing)
                except Stumble as stumble:
                    self._keeper.pass_over(stumble)
                    continue
                opening, place = [], Place(arrival.sight, scope)
            if isinstance(expansion, OverElements):
                found = await self._elements(name, expansion, place)
            elif isinstance(expansion, OverFilters):
                found = await self._filters(name, expansion, place)
            else:
                found = [(scope, [], None)]
            limit = expansion.stop.limit if isinstance(expansion, OverElements | OverFilters) else None
            for own, moves, element in found[:limit]:
                moves = [*opening, *moves, *self._script.actions(name, own, element), *self._checks(name, own)]
                yield Branch(own, self._leg(name, replace(place, scope=own), moves))

    async def survey(self, name: str, place: Place) -> list[Found]:
        """The elements over which this node expands. They are looked for once, and best while the page is there."""
        expansion, sight = self._flow.nodes[name].expand, place.sight
        assert isinstance(expansion, OverElements) and sight is not None
        with naming(step := self._script.step(name, "expand")):
            target = place.scope.filled(expansion.target)
        if target not in sight.surveys:
            with naming(step, surfer := await self._guide.return_to(sight)):
                found = await surfer.survey(target, [self._rows(artifact) or _NO_ROWS for artifact in place.artifacts])
                records = [place.scope.records[artifact] for artifact in place.artifacts]
                may_be_empty = (records and not any(records)) or self._run.source.entry.checks.allow_empty
                if not (found := [one for one in found if one.link or one.is_visible]) and not may_be_empty:
                    advice = "Check the target; if an empty list is normal, set checks: {allow_empty: true}."
                    raise StepFailed(f"On {sight.url}, nothing fits {target.describe()}. {advice}")
            sight.surveys[target] = found
        return sight.surveys[target]

    def _rows(self, artifact: str) -> str | None:
        """The selector of its rows, if a record's position is its place among them."""
        by_selectors = reads_by_selectors(self._run.outputs.engines[artifact].extraction.plan)
        return rows_of(self._run.source.entry, artifact) if by_selectors else None

    def _consumed(self, name: str, parent: Place) -> list[Scope]:
        scope, artifact = parent.scope, self._flow.nodes[name].consumes
        if artifact is None:
            return [scope]
        if artifact in scope.records:
            found = [(scope, record) for record in scope.records[artifact]]
        else:
            found = [(scope.joined(other), record) for other, record in scope.gathered.get(artifact, ())]
        chosen = self._hooked(found, [record.values for _, record in found], parent)
        self._guide.report(self._script.step(name, "consumes"), parent.sight.url if parent.sight else "")
        return [own.at(artifact, replace(record, values=values)) for (own, record), values in chosen]

    def _opening(self, name: str, scope: Scope) -> list[Move]:
        resource, step = self._flow.nodes[name].resource, self._script.step(name, "open")
        if resource:
            with naming(step):
                return [Move(step, scope.address(self._flow.resources[resource].url))]
        return [Move(step, Enter(self._first))] if opens_transport(self._flow, name) else []

    async def _elements(
        self, name: str, expansion: OverElements, place: Place
    ) -> list[tuple[Scope, list[Move], Target | None]]:
        assert place.sight is not None
        found, scope, step = await self.survey(name, place), place.scope, self._script.step(name, "expand")
        target, records = scope.filled(expansion.target), dict[str, dict[int, Record | None]]()
        for column, artifact in enumerate(place.artifacts):
            if len(scope.records[artifact]) > 1 or self._rows(artifact):
                records[artifact] = pair(found, [one.rows[column] for one in found], scope.records[artifact])
        # An element goes with its row, if that is a header or was filtered out.
        found = [one for one in found if all(one.index in paired for paired in records.values())]
        branches: list[tuple[Scope, list[Move], Target | None]] = []
        for one, values in self._hooked(found, [{"text": one.text, "url": one.link} for one in found], place):
            own = replace(scope, named={**scope.named, **dict.fromkeys(expansion.names, values.get("text") or "")})
            for artifact, paired in reversed(records.items()):
                own = own.at(artifact, record) if (record := paired[one.index]) else own
            element = one.as_target(target, in_same_row=True)
            if self._flow.nodes[name].uses_element:
                self._guide.report(step, place.sight.url)
                branches += [(own, [], element)] if one.is_visible else []
            elif link := values.get("url"):
                branches.append((own, [Move(step, Open(link, place.sight.is_public, is_collected=True))], element))
            else:
                branches.append((own, [Move(step, Click(do="click", target=element))], element))
        return branches

    async def _filters(
        self, name: str, expansion: OverFilters, place: Place
    ) -> list[tuple[Scope, list[Move], Target | None]]:
        combinations: list[dict[str, str]] = [{}]
        for key, spec in expansion.filters.items():
            # What a list offers may depend on those before it.
            combinations = [
                chosen | {key: option}
                for chosen in combinations[: expansion.stop.limit]
                for option in spec.options or await self._options(name, key, place, chosen)
            ]
            if len(combinations) > MAX_REQUESTS:
                with naming(self._script.step(name, "expand")):
                    raise StepFailed(f"There are over {MAX_REQUESTS:,} combinations, the limit. Split the entry.")
        hooked = self._hooked(combinations, [dict(one) for one in combinations], place)
        chosen = [{key: values.get(key) or text for key, text in one.items()} for one, values in hooked]
        return [(*self._choosing(name, place.scope, one), None) for one in chosen]

    async def _options(self, name: str, key: str, place: Place, chosen: dict[str, str]) -> list[str]:
        scope, moves = self._choosing(name, place.scope, chosen)

        async def read(surfer: Surfer) -> list[str]:
            with naming(self._script.step(name, "expand"), surfer):
                target = self._filters_of(name).filters[key].target
                assert target is not None
                return await surfer.options(scope.filled(target))

        return (await self._guide.travel(self._leg(name, place, moves), read)).seen

    def _choosing(self, name: str, scope: Scope, chosen: dict[str, str]) -> tuple[Scope, list[Move]]:
        scope, step = replace(scope, filters={**scope.filters, **chosen}), self._script.step(name, "expand")
        targets = {key: target for key in chosen if (target := self._filters_of(name).filters[key].target)}
        with naming(step):
            selects = [Select(do="select", target=scope.filled(t), option=chosen[key]) for key, t in targets.items()]
        return scope, [Move(step, select) for select in selects]

    def _checks(self, name: str, scope: Scope) -> list[Move]:
        expansion, step = self._flow.nodes[name].expand, self._script.step(name, "expand")
        filters = expansion.filters if isinstance(expansion, OverFilters) else {}
        states = (spec.checks.get(scope.filters[key]) for key, spec in filters.items())
        with naming(step):
            return [Move(step, scope.filled(state)) for state in states if state]

    def _filters_of(self, name: str) -> OverFilters:
        expansion = self._flow.nodes[name].expand
        assert isinstance(expansion, OverFilters)
        return expansion

    def _leg(self, name: str, place: Place, moves: list[Move]) -> Leg:
        node, start = self._flow.nodes[name], place.sight
        lane = start.lane if start else self.first_lane
        if moves and isinstance(opening := moves[0].deed, Open):
            with naming(moves[0].step):
                url = whole_address(opening.url, start.url if start else self._first.url)
            moves = [replace(moves[0], deed=replace(opening, url=url)), *moves[1:]]
            is_guarded = bool(start and start.is_public and start.lane.render)
            lane = self._lane_of(name, lane)
            is_guarded &= start is not None and replace(lane, depth=0) == replace(start.lane, depth=0)
            is_from_public = lane.is_from_public or (opening.is_from_public and not is_guarded)
            lane = replace(lane, depth=lane.depth + (start is not None), is_from_public=is_from_public)
        return Leg(start, lane, self._script.sparing(name, place.scope, moves), node.retry)

    def _lane_of(self, name: str, inherited: Lane) -> Lane:
        if (named := self._flow.nodes[name].resource) is None:
            return inherited
        resource, default = self._flow.resources[named], self.first_lane
        render = default.render if resource.render is None else resource.render
        return Lane(inherited.depth, render, resource.timeout or default.timeout, resource.delay, resource.user_agent)

    def _hooked(self, found: Sequence[T], records: list[Texts], place: Place) -> list[tuple[T, Texts]]:
        traced = self._run.hooks.post_discover(records, place.sight.url if place.sight else None)
        return [(found[index], values) for index, values in traced]


async def _nothing(_: Surfer) -> None:
    """Only the sight is wanted."""
