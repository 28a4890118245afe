"""The order of a flow's nodes, as it follows from the artifacts that they use."""

from catalog_crawler.spec.flow.graph import Flow, ordered
from catalog_crawler.spec.flow.targets import Target
from catalog_crawler.spec.flow.templates import Keys, Slot, slots_within, within


def slots_of(flow: Flow, name: str) -> list[tuple[Keys, Slot]]:
    """With those of the node's resource, and of the selectors that it refers to."""
    node = flow.nodes[name]
    found = [(keys, slot) for keys, slot in slots_within(node, ("nodes", name)) if keys[2] != "response"]
    if node.resource:
        found += slots_within(flow.resources[node.resource].url, ("resources", node.resource, "url"))
    return found + [one for ref in refs_in(flow, node) for one in slots_within(flow.selectors[ref], ("selectors", ref))]


def refs_in(flow: Flow, part: object) -> list[str]:
    """The named selectors that it uses, also through others."""
    refs: list[str] = []
    pending = [part]
    while pending:
        for _, one in within(pending.pop()):
            if isinstance(one, Target) and one.ref in flow.selectors and one.ref not in refs:
                refs.append(one.ref)
                pending.append(flow.selectors[one.ref])
    return refs


class Schedule:
    """Stages run one after the other. A stage is one node, with those below it that need nothing from elsewhere."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self.producers: dict[str, list[str]] = {}
        for name in flow.nodes:
            for artifact in flow.emitted(name):
                self.producers.setdefault(artifact, []).append(name)
        self.uses = {name: self._used_by(name) for name in flow.nodes}

    def awaited_by(self, name: str) -> list[str]:
        """The artifacts that must be whole before it runs, since no node above it hands it their records."""
        from_above = {artifact for one in self._flow.above(name) for artifact in self._flow.emitted(one)}
        return [artifact for artifact in self.uses[name] if artifact not in from_above]

    def starts_stage(self, name: str) -> bool:
        return not self._flow.nodes[name].parents or bool(self.awaited_by(name))

    def stages(self) -> list[str]:
        """Raises `CycleError`."""
        flow, needs = self._flow, {}
        for name in filter(self.starts_stage, flow.nodes):
            makers = [maker for artifact in self.awaited_by(name) for maker in self.producers[artifact]]
            earlier = {*flow.above(name), *makers, *(one for maker in makers for one in flow.above(maker))}
            needs[name] = [one for one in flow.nodes if one in earlier and self.starts_stage(one)]
        return ordered(needs)

    def _used_by(self, name: str) -> list[str]:
        named = [slot["name"] for _, slot in slots_of(self._flow, name) if slot["parts"]]
        return [one for one in dict.fromkeys([self._flow.nodes[name].consumes or "", *named]) if one in self.producers]
