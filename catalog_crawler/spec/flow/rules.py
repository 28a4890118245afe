"""Whether a flow fits the rest of its entry, so that its mistakes show before a request is sent."""

import re
from collections.abc import Iterator
from graphlib import CycleError
from typing import TYPE_CHECKING

from catalog_crawler.spec.base import mistake_at
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.discovery import StaticPath, Template
from catalog_crawler.spec.errors import suggest
from catalog_crawler.spec.flow.actions import BaseAction, Download, Input, Instruct
from catalog_crawler.spec.flow.expansion import OverElements, OverFilters, OverPages
from catalog_crawler.spec.flow.graph import Flow, ordered
from catalog_crawler.spec.flow.schedule import Schedule, refs_in, slots_of
from catalog_crawler.spec.flow.targets import ELEMENT, Target
from catalog_crawler.spec.flow.templates import RECORD, SLOT, Keys, Slot, fill, slots, slots_within, within
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.placeholders import PLACEHOLDER
from catalog_crawler.spec.transport import Http

if TYPE_CHECKING:
    from catalog_crawler.spec.entry import Entry

Problems = Iterator[tuple[Keys, str]]
_NEEDS_BROWSER = "needs a browser. Set render: true in the transport, or in the node's resource."
_SLOT_IN_HOST = re.compile(r"(?:[\w+.-]+:)?//[^/?#]*\0")


def require_sound_flow(entry: "Entry") -> None:
    if (flow := entry.flow) is None:
        return
    if not isinstance(entry.transport, Http):
        raise mistake_at(("flow",), "works over HTTP only. Remove it, or give an https address.")
    if not isinstance(entry.discovery, StaticPath | Template) or entry.discovery.detail:
        raise mistake_at(("discovery",), "a flow finds its own pages. Keep only params here, and use expand.")
    if entry.transport.render and entry.transport.bodies:
        raise mistake_at(("transport",), "a flow in a browser starts with a GET. Fill the form with its actions.")
    for rule in (_references, _artifacts, _placeholders, _nodes, _browser_only):
        for keys, problem in rule(entry, flow):
            raise mistake_at(("flow", *keys), problem)


def parameters_in(flow: Flow | None) -> list[Slot]:
    """Its placeholders, as those of a transport would be found."""
    found = (PLACEHOLDER.fullmatch(slot[0]) for _, slot in slots_within(flow))
    return [match for match in found if match]


def rows_of(entry: "Entry", artifact: str) -> str | None:
    """The selector of an artifact's rows, if it reads them from a page."""
    container = entry.container if artifact == MAIN else entry.artifacts[artifact].container
    return container.rows if isinstance(container, Html) else None


def read_rows(entry: "Entry", flow: Flow, name: str) -> str | None:
    """A selector that takes in the rows that are read from this node's page, if it keeps that."""
    if flow.nodes[name].response:
        return None
    containers = (entry.container if one == MAIN else entry.artifacts[one].container for one in flow.emitted(name))
    pages = [container for container in containers if isinstance(container, Html)]
    return next((page.rows for page in pages if page.rows), "tr" if pages else None)


def listed_rows(entry: "Entry", flow: Flow, name: str) -> str | None:
    """The selector of the rows of the list through which this node pages."""
    expand = flow.nodes[name].expand
    candidates = [getattr(expand, "rows", None), *(rows_of(entry, artifact) for artifact in flow.emitted(name))]
    for child in (flow.nodes[child].expand for child in flow.children(name)):
        if isinstance(child, OverElements) and not slots(child.target.css or ""):
            candidates.append(child.target.css)
    return next(filter(None, candidates), None)


def _references(_: "Entry", flow: Flow) -> Problems:
    if ELEMENT in flow.selectors:
        yield ("selectors", ELEMENT), "is the name of an expansion's element. Choose another."
    for keys, part in within(flow):
        if not isinstance(part, Target) or part.ref is None:
            continue
        if part.ref != ELEMENT and part.ref not in flow.selectors:
            yield (*keys, "$ref"), f'there is no selector "{part.ref}". {suggest(part.ref, flow.selectors)}'
        expand = flow.nodes[str(keys[1])].expand if keys[0] == "nodes" and keys[2] != "expand" else None
        if part.ref == ELEMENT and not isinstance(expand, OverElements):
            yield (
                (*keys, "$ref"),
                "element is known only in the actions and check of a node that expands over elements.",
            )
    try:
        ordered({name: refs_in(flow, target) for name, target in flow.selectors.items()})
    except CycleError as error:
        yield ("selectors", error.args[1][0]), "refers to itself. Remove a $ref."


def _artifacts(entry: "Entry", flow: Flow) -> Problems:
    known, schedule = [MAIN, *entry.artifacts], Schedule(flow)
    for name, node in flow.nodes.items():
        named: dict[Keys, str | None] = {("emit", index): artifact for index, artifact in enumerate(node.emit)}
        for keys, artifact in (named | {("consumes",): node.consumes}).items():
            if artifact is not None and artifact not in known:
                yield ("nodes", name, *keys), f'there is no artifact "{artifact}". {suggest(artifact, known)}'
    for artifact in known:
        if artifact not in schedule.producers:
            yield ("nodes",), f"no node keeps anything for {artifact}. Add it to a node's emit."
    try:
        schedule.stages()
    except CycleError as error:
        name = next(name for name in error.args[1] if schedule.awaited_by(name))
        waits = f"waits for {', '.join(schedule.awaited_by(name))} in a cycle: {' → '.join(error.args[1])}"
        yield ("nodes", name), f"{waits}. Let one of these nodes use another artifact."


def _placeholders(entry: "Entry", flow: Flow) -> Problems:
    params = entry.discovery.params
    in_login = [flow.login, *(flow.selectors[ref] for ref in refs_in(flow, flow.login))]
    for keys, slot in slots_within(flow.login, ("login",)):
        if slot["name"] not in params or not PLACEHOLDER.fullmatch(slot[0]):
            yield keys, f"nothing fills {slot[0]}. A login knows only discovery's params."
    if any(slot["name"] not in params for _, slot in slots_within(in_login)):
        yield ("login",), "a selector that it refers to has a placeholder that is none of discovery's params."
    given: dict[str, set[str]] = {}
    for name in flow.parents_first:
        node = flow.nodes[name]
        inherited = set.intersection(*(given[parent] for parent in node.parents)) if node.parents else set()
        has_record = node.consumes or any(flow.emitted(parent) for parent in node.parents)
        inherited |= {RECORD} if has_record else set()
        own = node.expand.names if node.expand else []
        for clash in sorted({*own} & {*params, RECORD}):
            yield ("nodes", name, "expand"), f"{{{clash}}} has a meaning already. Choose another name."
        given[name] = inherited | {*own}
        for keys, slot in slots_of(flow, name):
            is_early = keys[0] == "resources" or (keys[2:3] == ("expand",) and isinstance(node.expand, OverElements))
            if problem := _slot_problem(entry, slot, inherited if is_early else given[name], node.consumes):
                yield keys, problem
    for keys, text in within(flow):
        if isinstance(text, str) and keys[-1] == "url" and (keys[0] == "resources" or isinstance(keys[-2], int)):
            yield from ((keys, problem) for problem in _address_problems(entry, text, is_whole=keys[0] == "resources"))


def _slot_problem(entry: "Entry", slot: Slot, given: set[str], consumed: str | None) -> str | None:
    name, parts, params = slot["name"], slot["parts"].split(".")[1:], entry.discovery.params
    if name in params:
        return None if PLACEHOLDER.fullmatch(slot[0]) else f"{slot[0]} is not a part of the parameter {name}."
    if name == RECORD and RECORD not in given:
        return f"there is no record here to fill {slot[0]}. Add consumes, or let the parent emit an artifact."
    if name in given - {RECORD} and not parts:
        return f"{slot[0]} is text, and takes no format." if slot["layout"] else None
    if name not in (RECORD, MAIN, *entry.artifacts):
        hint = suggest(name, [*params, *given, *entry.artifacts])
        return f"nothing fills {slot[0]}. {hint} For the text itself, write {{{slot[0]}}}."
    if len(parts) != 1 or slot["layout"]:
        return f"{slot[0]} should name one field, with no format, as in {{{name}.id}}."
    return None


def field_problems(flow: Flow | None, fields: dict[str, list[str]]) -> Problems:
    """`fields` has those of each artifact, which only the contracts tell."""
    for name, node in flow.nodes.items() if flow else ():
        assert flow is not None
        above = [artifact for one in flow.above(name) for artifact in (*flow.emitted(one), flow.nodes[one].consumes)]
        for keys, slot in slots_of(flow, name):
            sources = [slot["name"]] if slot["name"] != RECORD else [node.consumes] if node.consumes else above
            known = {field for artifact in sources for field in fields.get(artifact or "", ())}
            if known and slot["parts"] and (field := slot["parts"][1:]) not in known:
                yield ("flow", *keys), f'nothing fills {slot[0]}: there is no field "{field}". {suggest(field, known)}'


def _address_problems(entry: "Entry", url: str, *, is_whole: bool) -> Iterator[str]:
    def is_authors(slot: Slot) -> bool:
        parameter = entry.discovery.params.get(slot["name"])
        return parameter is not None and not parameter.source and parameter.default is None

    if _SLOT_IN_HOST.match(fill(url, lambda slot: "x" if is_authors(slot) else "\0")):
        yield 'collected text may not choose the host. To follow a collected link, write it alone: "{record.link}".'
    if is_whole and not SLOT.fullmatch(url) and not re.match(r"https?://[^/]", url):
        yield "should start with https:// or http://."
    elif re.match(r"(?!https?:)[A-Za-z][\w+.-]*:", url):
        yield "a flow opens HTTP and HTTPS addresses only."


def _nodes(entry: "Entry", flow: Flow) -> Problems:
    for index, action in enumerate(flow.login.actions if flow.login else ()):
        if isinstance(action, Download):
            yield ("login", "actions", index), "a login keeps no file. Move it to a node."
        if isinstance(action, Instruct):
            yield ("login", "actions", index), "the agent takes no part in a login. Write its actions out."
    for name, node in flow.nodes.items():
        at, expand = ("nodes", name), node.expand
        for index, action in enumerate(node.actions):
            if isinstance(action, Instruct) and not (action.expect or (node.check and action is node.actions[-1])):
                yield (*at, "actions", index), "a model's word that it is done is no proof. Add expect."
        downloads = any(isinstance(action, Download) for action in node.actions)
        if downloads and not flow.emitted(name):
            yield at, "downloads a file that no artifact reads. Add emit, such as [main]."
        if downloads and (node.response or isinstance(expand, OverPages)):
            yield at, "keeps its downloads, so it cannot keep responses or pages too. Move the download to a child."
        if node.retry and any(isinstance(action, Input) and action.secret for action in node.actions):
            yield (*at, "retry"), "would type a wrong secret again. Move those actions to login."
        if isinstance(expand, OverPages) and expand.style == "scroll" and not listed_rows(entry, flow, name):
            yield (*at, "expand", "rows"), "is missing. Give the selector of the rows that scrolling brings."
        if isinstance(expand, OverElements) and node.consumes:
            yield (*at, "consumes"), "repeats the node, and so does expand over elements. Move one to a child."
    for name in flow.resources.keys() - {node.resource for node in flow.nodes.values()}:
        yield ("resources", name), f"no node starts here. Add resource: {name} to one, or remove it."


def _browser_only(entry: "Entry", flow: Flow) -> Problems:
    renders = getattr(entry.transport, "render", False)
    if flow.login and not renders:
        yield ("login",), "needs a browser. Set render: true in the transport, or use auth: {mode: form}."
    modes: dict[str, set[bool]] = {}
    for name in flow.parents_first:
        node, at = flow.nodes[name], ("nodes", name)
        if node.resource:
            own = flow.resources[node.resource].render
            modes[name] = {renders if own is None else own}
        else:
            modes[name] = {mode for parent in node.parents for mode in modes[parent]} or {renders}
        if all(modes[name]):
            continue
        if node.response:
            yield (*at, "response"), _NEEDS_BROWSER
        for keys, part in within(node, at):
            if isinstance(part, BaseAction) and part.needs_browser:
                yield keys, f"{getattr(part, 'do', '')} {_NEEDS_BROWSER}"
            elif isinstance(part, OverPages) and part.style == "scroll":
                yield (*keys, "style"), f"scroll {_NEEDS_BROWSER}"
            elif isinstance(part, OverFilters) and any(one.target for one in part.filters.values()):
                yield (*keys, "filters"), f"choosing from a list {_NEEDS_BROWSER}"
        used = [
            *within(node, at),
            *(p for r in refs_in(flow, node) for p in within(flow.selectors[r], ("selectors", r))),
        ]
        for keys, part in used:
            if isinstance(part, Target) and (part.role or part.label is not None or part.frame):
                yield keys, f"a target by role, label or frame {_NEEDS_BROWSER} Or use css or text."
