"""A flow in plain words: its numbered steps, and its graph."""

from collections.abc import Iterator
from dataclasses import dataclass

from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.flow.schedule import Schedule
from catalog_crawler.spec.flow.steps import Step, in_order, steps_of
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class NodeOutline:
    name: str
    parents: list[str]
    # The artifacts that must be whole before it runs.
    waits_for: list[str]
    emits: list[str]


@dataclass(frozen=True)
class Outline:
    source: str
    steps: list[Step]
    nodes: list[NodeOutline]
    recording: str | None

    def drawn(self) -> list[str]:
        """The graph as lines of text. A node with several parents stands under each, and is unfolded once."""
        unfolded: set[str] = set()

        def lines(node: NodeOutline, lead: str, indent: str) -> Iterator[str]:
            if node.name in unfolded:
                yield f"{lead}{node.name} (as above)"
                return
            unfolded.add(node.name)
            waits = f" (after all of {', '.join(node.waits_for)})" if node.waits_for else ""
            yield f"{lead}{node.name}{waits}" + (f" → {', '.join(node.emits)}" if node.emits else "")
            children = [child for child in self.nodes if node.name in child.parents]
            for child in children:
                twig, trunk = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
                yield from lines(child, indent + twig, indent + trunk)

        return [line for node in self.nodes if not node.parents for line in lines(node, "", "")]


def outline(workspace: Workspace, name: str) -> Outline:
    """Of the entry as it stands on disk, approved or not; on a machine without its files, as it was approved."""
    is_only_approved = not workspace.has_entry(name) and workspace.has_ledger
    version = workspace.ledger.versions.current(name) if is_only_approved else None
    entry = (version or workspace.draft(name)).source.entry
    if entry.flow is None:
        raise InvalidRequest(f"{name} has no flow. Write one under flow, or make one with `catalog-crawler record`.")
    return outline_of(entry, entry.flow)


def outline_of(entry: Entry, flow: Flow) -> Outline:
    schedule = Schedule(flow)
    nodes = [
        NodeOutline(name, flow.nodes[name].parents, schedule.awaited_by(name), flow.emitted(name))
        for name in in_order(flow)
    ]
    return Outline(entry.name, steps_of(flow, entry.transport.address), nodes, flow.recording)
