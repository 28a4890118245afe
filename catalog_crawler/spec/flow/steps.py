"""A flow as numbered steps in plain words. `flow show` prints them, and a walk reports and fails by them."""

from collections.abc import Iterator
from dataclasses import dataclass

from catalog_crawler.spec.flow.actions import Download, Navigate
from catalog_crawler.spec.flow.expansion import OverElements, OverPages
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.flow.schedule import Schedule
from catalog_crawler.spec.flow.templates import Keys


@dataclass(frozen=True)
class Step:
    number: int
    # None for the login.
    node: str | None
    # Within its node: ("open",), ("consumes",), ("expand",), ("actions", 0), ("check",) or ("keep",).
    part: Keys
    text: str

    def __str__(self) -> str:
        return f"Step {self.number} ({'login' if self.node is None else f'node {self.node}'}: {self.text})"


def steps_of(flow: Flow, address: str) -> list[Step]:
    """`address` is the transport's."""
    found = [(None, part, text) for part, text in _of_login(flow, address)] + [
        (name, part, text) for name in in_order(flow) for part, text in _of_node(flow, name, address)
    ]
    return [Step(number, *step) for number, step in enumerate(found, 1)]


def in_order(flow: Flow) -> list[str]:
    schedule, names = Schedule(flow), list[str]()

    def add(name: str) -> None:
        names.append(name)
        for child in flow.children(name):
            if child not in names and not schedule.starts_stage(child) and {*flow.nodes[child].parents} <= {*names}:
                add(child)

    for stage in schedule.stages():
        add(stage)
    return names


def opens_transport(flow: Flow, name: str) -> bool:
    """A node that starts the flow does, unless it goes elsewhere at once."""
    node = flow.nodes[name]
    expand = node.expand
    needs_page = isinstance(expand, OverElements) or any(f.target for f in getattr(expand, "filters", {}).values())
    leaves = bool(node.actions) and isinstance(node.actions[0], Navigate) and not needs_page
    return not node.parents and not node.resource and not leaves


def _of_login(flow: Flow, address: str) -> Iterator[tuple[Keys, str]]:
    if login := flow.login:
        yield (
            ("open",),
            f"Open {address}" + (f", and skip the login if {login.skip_when.describe()}" if login.skip_when else ""),
        )
        yield from ((("actions", index), action.describe()) for index, action in enumerate(login.actions))
        if login.skip_when:
            yield ("check",), f"Check that {login.skip_when.describe()}"


def _of_node(flow: Flow, name: str, address: str) -> Iterator[tuple[Keys, str]]:
    node = flow.nodes[name]
    if node.consumes:
        yield ("consumes",), f"Repeat for each record of {node.consumes}"
    if node.resource or opens_transport(flow, name):
        yield ("open",), f"Open {flow.resources[node.resource].url if node.resource else address}"
    if node.expand and not isinstance(node.expand, OverPages):
        opens = isinstance(node.expand, OverElements) and not node.uses_element
        yield ("expand",), node.expand.describe() + (", and open it" if opens else "")
    yield from ((("actions", index), action.describe()) for index, action in enumerate(node.actions))
    if node.check:
        yield ("check",), f"Check that {node.check.describe()}"
    if isinstance(node.expand, OverPages):
        yield ("expand",), node.expand.describe()
    if artifacts := flow.emitted(name):
        kept = "the file" if any(isinstance(action, Download) for action in node.actions) else "the page"
        kept = f"the responses from `{node.response}`" if node.response else kept
        yield ("keep",), f"Keep {kept} for {', '.join(artifacts)}"
