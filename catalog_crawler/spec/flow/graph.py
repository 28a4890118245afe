"""A flow's graph of nodes."""

from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from catalog_crawler.spec.base import Model, Regex, mistake_at
from catalog_crawler.spec.errors import suggest
from catalog_crawler.spec.flow.actions import Action
from catalog_crawler.spec.flow.expansion import Expansion
from catalog_crawler.spec.flow.targets import ELEMENT, State, Target
from catalog_crawler.spec.flow.templates import within
from catalog_crawler.spec.names import MAIN

MOST_NODES = 200


class Resource(Model):
    """An address to start from, with its own settings. They hold for the node that names it, and for those below."""

    url: str = Field(description="The address. It may hold placeholders.")
    render: bool | None = Field(default=None, description="Use a browser. Default: as the transport does.")
    timeout: float | None = Field(
        default=None, gt=0, le=3600, description="Seconds that a step may take. Default: the transport's."
    )
    delay: float = Field(default=0, ge=0, le=3600, description="Seconds to wait before each step, besides politeness.")
    user_agent: Annotated[str, StringConstraints(pattern=r"^[ -~]+$")] | None = Field(
        default=None, description="Default: the transport's."
    )


class Node(Model):
    """One state of the site: how it is reached from its parents, and what is kept of it."""

    parents: list[str] = Field(default=[], description="It runs after each of these. Default: it starts the flow.")
    consumes: str | None = Field(default=None, description="It runs once per record of this artifact.")
    resource: str | None = Field(default=None, description="It starts at this resource's address.")
    actions: list[Action] = Field(default=[], description="What is done, in order.")
    check: State | None = Field(default=None, description="What the page must be like after them.")
    expand: Expansion | None = Field(default=None, description="Repeat it over elements, pages or filters.")
    emit: list[str] = Field(
        default=[], description="The artifacts that read what it keeps. Default, with no children: the entry's `main`."
    )
    response: Regex | None = Field(
        default=None, description="Keep the responses whose address has this pattern, rather than the page."
    )
    retry: int = Field(default=0, ge=0, le=10, description="More tries, each after repeating the parents' actions.")

    @cached_property
    def uses_element(self) -> bool:
        return any(isinstance(part, Target) and part.ref == ELEMENT for _, part in within(self.actions))


class Login(Model):
    """Runs before the nodes. Its cookies and storage are kept between runs, and protected like a secret."""

    url: Annotated[str, StringConstraints(pattern=r"^https?://[^/{}\s]+(?:/\S*)?$")] | None = Field(
        default=None, description="A login page on another origin, where secrets may then be typed too."
    )
    actions: list[Action] = Field(min_length=1, description="What is done, in order.")
    skip_when: State | None = Field(default=None, description="What shows that the login is still good.")


class Human(Model):
    """A person's pace. Each pause varies between half and one and a half times its length."""

    before: float = Field(default=0.4, ge=0, le=60, description="Seconds before each action.")
    after: float = Field(default=0.6, ge=0, le=60, description="Seconds after it.")
    mouse_steps: int = Field(default=20, ge=1, le=200, description="The mouse goes to its target in so many moves.")


def _switched(value: Any) -> Any:
    return {} if value is True else None if value is False else value


class Flow(Model):
    """A graph of steps through a site. It runs once per combination of discovery's `params`."""

    selectors: dict[str, Target] = Field(default={}, description="Named targets, for `$ref`.")
    resources: dict[str, Resource] = Field(default={}, description="Other addresses to start from, by name.")
    login: Login | None = Field(default=None, description="How to log in.")
    nodes: dict[str, Node] = Field(min_length=1, max_length=MOST_NODES, description="The nodes, by name.")
    order: Literal["depth_first", "breadth_first"] = Field(
        default="depth_first", description="Whether a page's children come before the next page, or after the last."
    )
    dismiss: bool = Field(default=True, description="Refuse cookie banners, and close modals that are in the way.")
    human: Annotated[Human | None, BeforeValidator(_switched, json_schema_input_type=Human | bool | None)] = Field(
        default=None, description="`true`, or a pace."
    )
    recording: str | None = Field(default=None, description="The SHA-256 of the recording that it was made from.")

    def children(self, name: str) -> list[str]:
        return [child for child, node in self.nodes.items() if name in node.parents]

    def emitted(self, name: str) -> list[str]:
        node = self.nodes[name]
        return list(dict.fromkeys(node.emit)) if "emit" in node.model_fields_set or self.children(name) else [MAIN]

    def above(self, name: str) -> set[str]:
        return self._ancestry[name]

    def below(self, name: str) -> list[str]:
        return [other for other in self.nodes if name in self.above(other)]

    @cached_property
    def parents_first(self) -> list[str]:
        return ordered({name: node.parents for name, node in self.nodes.items()})

    @cached_property
    def _ancestry(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name in self.parents_first:
            found[name] = {one for parent in self.nodes[name].parents for one in (parent, *found[parent])}
        return found

    @model_validator(mode="after")
    def _is_a_graph(self) -> Self:
        for name, node in self.nodes.items():
            for index, parent in enumerate(node.parents):
                if parent not in self.nodes:
                    problem = f'there is no node "{parent}". {suggest(parent, self.nodes.keys() - {name})}'
                    raise mistake_at(("nodes", name, "parents", index), problem)
            if node.resource is not None and node.resource not in self.resources:
                problem = f'there is no resource "{node.resource}". {suggest(node.resource, self.resources)}'
                raise mistake_at(("nodes", name, "resource"), problem)
        try:
            ordered({name: node.parents for name, node in self.nodes.items()})
        except CycleError as error:
            problem = f"makes a cycle: {' → '.join(error.args[1])}. Remove a parent; to repeat a node, use expand."
            raise mistake_at(("nodes", error.args[1][0], "parents"), problem) from None
        return self


def ordered(needs: dict[str, list[str]]) -> list[str]:
    """Each name after those that it needs, and otherwise as written. Raises `CycleError`."""
    TopologicalSorter(needs).prepare()
    done: dict[str, None] = {}

    def placed(name: str) -> Iterator[str]:
        for needed in needs[name]:
            if needed not in done:
                yield from placed(needed)
        yield name

    for name in needs:
        for one in placed(name):
            done[one] = None
    return list(done)
