"""A publisher of ships' pages, and entries with several artifacts to read them."""

from tests.support import HTML, css, field

CALLS = [css("day", "time", "date", required=True), css("tons", "b", "int")]
NESTED = field("calls", "list<struct>", fields=[field("day", "date"), field("tons", "int")], extract="artifact")
FLEET = {"Tern": [("2026-07-01", "900"), ("2026-07-04", "1,200")], "Skua": [("2026-07-02", "35"), ("2026-07-03", "70")]}


def page(name, calls, tons="b"):
    items = "".join(f"<li class=call><time>{day}</time> Tons: <{tons}>{t}</{tons}></li>" for day, t in calls)
    return f"<html><body><h1>{name}</h1><ul>{items}</ul></body></html>"


def serve(site, fleet=FLEET, **options):
    for name, calls in fleet.items():
        site.serve(f"/{name}", page(name, calls, **options), HTML)


def add(space, site, fields=(), calls=CALLS, *, artifact=None, **entry):
    serve(site)
    space.write("schemas/calls@v1.yaml", {"schema": "calls@v1", "fields": list(calls)})
    own = {"container": {"kind": "html", "rows": "li.call"}, "schema_ref": "calls@v1"} | (artifact or {})
    discovery = {"kind": "template", "params": {"id": {"values": list(FLEET)}}} | entry.pop("discovery", {})
    artifacts = {"calls": {key: value for key, value in own.items() if value is not None}}
    fields = [css("name", "h1", required=True), *fields]
    space.add("s", site.url + "/{id}", fields, "html", discovery=discovery, artifacts=artifacts, **entry)


def tons(space, *arguments):
    return [row["tons"] for row in space.export("s", "--artifact", "calls", *arguments)]
