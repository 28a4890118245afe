"""One walk through a flow's graph, for one combination of parameters."""

from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from catalog_crawler.crawling.flows.branches import Branch, Branches, Place
from catalog_crawler.crawling.flows.guide import Guide, Leg, naming
from catalog_crawler.crawling.flows.keeping import Keeper
from catalog_crawler.crawling.flows.moves import Capture, Enter, LoadAll, Move, Open, Sight, Stumble, Turn
from catalog_crawler.crawling.flows.paging import Pager, stops_here
from catalog_crawler.crawling.flows.scope import Record, Scope
from catalog_crawler.crawling.flows.script import Script
from catalog_crawler.crawling.flows.surfer import Surfer
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.discovery_base import MAX_REQUESTS
from catalog_crawler.spec.flow.expansion import OverElements, OverFilters, OverPages
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.flow.rules import listed_rows, read_rows
from catalog_crawler.spec.flow.schedule import Schedule
from catalog_crawler.spec.flow.steps import opens_transport
from catalog_crawler.storage.raw import RawFile

Files = AsyncGenerator[RawFile, None]


@dataclass
class _Page:
    sight: Sight
    captures: list[Capture]
    # The stop of an expansion over elements or filters holds here.
    is_last: bool = False


@dataclass
class _Visit:
    """What an address gave, and the records for which that has been kept."""

    pages: list[_Page] = field(default_factory=list)
    served: set[int] = field(default_factory=set)


class Walk:
    def __init__(self, run: Run, flow: Flow, script: Script, guide: Guide, keeper: Keeper, first: Ask) -> None:
        self._entry, self._flow, self._script, self._guide = run.source.entry, flow, script, guide
        self._keeper, self._first, self._schedule = keeper, first, Schedule(flow)
        self._branches = Branches(run, flow, script, guide, keeper, first)
        self._awaited = {artifact for name in flow.nodes for artifact in self._schedule.awaited_by(name)}
        self._gathered: dict[str, list[tuple[Scope, Record]]] = defaultdict(list)
        self._waiting: dict[str, list[Place]] = defaultdict(list)
        self._visits: dict[str, _Visit] = {}
        self._nests = any(output.nested for output in run.source.outputs.values())
        self._count = 0

    async def files(self, scope: Scope) -> Files:
        start, stages = Place(None, replace(scope, gathered=self._gathered)), self._schedule.stages()
        if doorman := self._guide.doorman:
            entering = Move(self._script.step(None, "open"), Enter(self._first), ends_step=False)
            self._guide.entrance = Leg(None, self._branches.first_lane, [entering])
            if not doorman.is_in and not opens_transport(self._flow, stages[0]):
                await self._guide.travel(self._guide.entrance, lambda surfer: surfer.token())
        for name in stages:
            parents = self._waiting.pop(name, []) if self._flow.nodes[name].parents else [start]
            async with aclosing(self._descend((name, parent) for parent in parents)) as files:
                async for file in files:
                    yield file

    async def _descend(self, tasks: Iterable[tuple[str, Place]]) -> Files:
        queue = deque(tasks)
        while queue:
            name, parent = queue.popleft()
            # A site may hold its filters in the session, so all that is below them comes before they change.
            is_deep = self._flow.order == "depth_first" or isinstance(self._flow.nodes[name].expand, OverFilters)
            async with aclosing(self._pages(name, parent)) as pages:
                async for page, scope in pages:
                    kept = self._keep(name, page, scope)
                    for file in kept:
                        yield file
                    children = await self._children(name, page.sight, scope, kept)
                    if not is_deep:
                        queue.extend(children)
                        continue
                    async with aclosing(self._descend(children)) as files:
                        async for file in files:
                            yield file

    def _keep(self, name: str, page: _Page, scope: Scope) -> list[RawFile]:
        kept = [self._keeper.keep(capture, name, self._flow.emitted(name), scope) for capture in page.captures]
        # If the page is come to again, its files are in the raw zone, and need not stay in memory.
        page.captures = [Capture(file.final_url, file) for file in kept]
        if kept:
            self._guide.report(self._script.step(name, "keep"), page.sight.url)
        return kept

    async def _children(self, name: str, sight: Sight, scope: Scope, kept: list[RawFile]) -> list[tuple[str, Place]]:
        children = self._flow.children(name)
        artifacts = [one for one in self._flow.emitted(name) if children or one in self._awaited]
        records = {one: await self._keeper.records(one, kept, is_public=sight.is_public) for one in artifacts}
        place = Place(sight, scope.below([file.path.name for file in kept], records), artifacts)
        for artifact in self._awaited.intersection(artifacts):
            self._gathered[artifact] += [(place.scope, record) for record in records[artifact]]
        for child in children:
            node = self._flow.nodes[child]
            if self._schedule.starts_stage(child):
                self._waiting[child].append(place)
            elif isinstance(node.expand, OverElements) and not node.resource:
                await self._branches.survey(child, place)
        return [(child, place) for child in children if not self._schedule.starts_stage(child)]

    async def _pages(self, name: str, parent: Place) -> AsyncGenerator[tuple[_Page, Scope], None]:
        async with aclosing(self._branches.of(name, parent)) as branches:
            async for branch in branches:
                is_last = False
                async with aclosing(self._once(name, branch)) as pages:
                    async for page in pages:
                        is_last = page.is_last
                        yield page, branch.scope
                if is_last:
                    return

    async def _once(self, name: str, branch: Branch) -> AsyncGenerator[_Page, None]:
        """A collected address is opened once. Another record that leads to it gets the same pages."""
        deeds, visit = [move.deed for move in branch.leg.moves], _Visit()
        if deeds and isinstance(deeds[0], Open) and deeds[0].is_collected:
            key = repr([name, _without_anchor(deeds[0].url), deeds[1:], branch.scope.filters])
            # Rows that are alike would give the same flat records twice, but each needs its own nested ones.
            record = hash((repr(branch.scope.values), branch.scope.ancestors if self._nests else ()))
            visit = self._visits.setdefault(key, visit)
            is_known, is_served = bool(visit.served), record in visit.served
            visit.served.add(record)
            if is_known:
                for page in () if is_served else visit.pages:
                    yield page
                return
        try:
            async with aclosing(self._follow(name, branch)) as pages:
                async for page in pages:
                    visit.pages.append(page)
                    yield page
        except Stumble as stumble:
            # A list may be absent as a whole, but not from its second page on.
            if visit.pages:
                raise
            self._keeper.pass_over(stumble)

    async def _follow(self, name: str, branch: Branch) -> AsyncGenerator[_Page, None]:
        node, leg, step = self._flow.nodes[name], branch.leg, self._script.step(name, "expand")
        with naming(step):
            stop = branch.scope.filled(node.expand.stop) if node.expand else None
            paging = branch.scope.filled(node.expand) if isinstance(node.expand, OverPages) else None
        rows = (paging.rows or listed_rows(self._entry, self._flow, name)) if paging else None
        if paging and paging.style == "scroll":
            loading = self._script.sparing(name, branch.scope, [Move(step, LoadAll(paging, rows or ""))])
            leg = replace(leg, moves=[*leg.moves, *loading])
        read = read_rows(self._entry, self._flow, name)
        pager = Pager(paging, rows, read, can_click=leg.lane.render) if paging and paging.style != "scroll" else None

        async def look(surfer: Surfer) -> tuple[list[Capture], bool, tuple[str, ...], Turn | None]:
            with naming(step, surfer):
                shown, turn = await pager.look(surfer) if pager else ((), None)
                is_last = bool(stop and not paging and await stops_here(surfer, stop))
            with naming(self._script.step(name, "keep"), surfer):
                captures = await surfer.captures(node.response) if self._flow.emitted(name) else []
            return captures, is_last, shown, turn

        while True:
            self._count += 1
            if self._count > MAX_REQUESTS:
                raise Stumble(step, f"The walk has passed {MAX_REQUESTS:,} pages, the limit. Split the entry.")
            arrival = await self._guide.travel(leg, look)
            captures, is_last, shown, turn = arrival.seen
            is_new = pager is None or pager.is_new(shown)
            if pager:
                pager.note(shown, arrival.sight.url)
                self._guide.report(step, arrival.sight.url)
            if is_new:
                yield _Page(arrival.sight, captures, is_last)
            if turn is None:
                return
            turning = self._script.sparing(name, branch.scope, [Move(step, turn, ends_step=False)])
            leg = Leg(arrival.sight, leg.lane, turning, node.retry)


def _without_anchor(url: str) -> str:
    """`#/ships/7` and `#!ship=7` choose a page, where `#prices` is a place in one."""
    page, _, fragment = url.partition("#")
    return url if any(sign in fragment for sign in "/!=?") else page
