"""A flow's graph of nodes."""

from pydantic import Field

from catalog_crawler.spec.base import Model, Regex
from catalog_crawler.spec.flow.actions import Action
from catalog_crawler.spec.flow.targets import State, Target


class Node(Model):
    """One state of the site: how it is reached from its parents, and what is kept of it."""

    parents: list[str] = Field(default=[], description="It runs after each of these. Default: it starts the flow.")
    actions: list[Action] = Field(default=[], description="What is done, in order.")
    check: State | None = Field(default=None, description="What the page must be like after them.")
    emit: list[str] = Field(default=[], description="The artifacts that read what it keeps. The entry's own is `main`.")
    response: Regex | None = Field(
        default=None, description="Keep the responses whose address has this pattern, rather than the page."
    )


class Login(Model):
    """Runs before the nodes. Its cookies and storage are kept between runs, and protected like a secret."""

    actions: list[Action] = Field(description="What is done, in order.")
    skip_when: State | None = Field(default=None, description="What shows that the login is still good.")


class Flow(Model):
    """A graph of steps through a site. It runs once per combination of discovery's `params`."""

    selectors: dict[str, Target] = Field(default={}, description="Named targets, for `$ref`.")
    login: Login | None = Field(default=None, description="How to log in.")
    nodes: dict[str, Node] = Field(min_length=1, description="The nodes, by name.")
    recording: str | None = Field(default=None, description="The SHA-256 of the recording that it was made from.")
