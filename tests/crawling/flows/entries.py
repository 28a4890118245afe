"""Entries for the portal, written as a user would write them."""

from ruamel.yaml import YAML

from tests.support import css, field

NAME = "portal"
# A time limit for a step that is to fail, which a busy machine still meets in the steps before it.
SHORT = 4
DEPTHS = [field("day", "date"), field("berth"), field("depth", "decimal(4,2)")]
SHIP = [css("name", "h2"), css("tonnage", ".tonnage", "int")]
LOGIN = """
login:
  skip_when: {element: {role: link, name: Sign out}}
  actions:
    - {do: input, target: {label: Username}, secret: "env:PORTAL_USER"}
    - {do: input, target: {label: Password}, secret: "env:PORTAL_PASSWORD"}
    - {do: click, target: {role: button, name: Sign in}}
"""


def parsed(text):
    return YAML(typ="safe", pure=True).load(text)


def rows(selector):
    return {"kind": "html", "rows": selector}


def listing(selector, **fields):
    """An artifact with no contract. A field is a selector, or that and an attribute."""
    extracts = {name: dict(zip(("selector", "attr"), css.split(" @"), strict=False)) for name, css in fields.items()}
    return {
        "container": rows(selector),
        "fields": {n: {"extract": {"strategy": "css", **e}} for n, e in extracts.items()},
    }


def param(name, source=None):
    return field(name, extract={"strategy": "param", "name": source or name})


def add(space, url, flow, fields, container="html", *, render=True, timeout=None, transport=(), **entry):
    transport = {"render": render, **({"timeout": timeout} if timeout else {}), **dict(transport)}
    space.add(NAME, url, fields, container, transport=transport, flow=parsed(flow), **entry)


def published(space, *columns, arguments=()):
    run = space.run(NAME, *arguments)
    assert run["state"] == "published", run["diagnosis"]
    found = space.export(NAME)
    return (
        [tuple(row[c] for c in columns) if len(columns) > 1 else row[columns[0]] for row in found] if columns else found
    )


def failure(space):
    run = space.run(NAME)
    assert run["state"] == "failed", run["diagnosis"]
    assert not space.curated(NAME)
    return run["diagnosis"]
