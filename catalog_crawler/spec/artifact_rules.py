"""Whether an entry's artifacts and declared parameters fit the rest of it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from catalog_crawler.spec.base import mistake_at
from catalog_crawler.spec.errors import InvalidRequest, quoted, suggest
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.placeholders import PLACEHOLDER

if TYPE_CHECKING:
    from catalog_crawler.spec.entry import Entry

# What `scrapy crawl source` itself takes with -a.
SPIDER_ARGUMENTS = ("name", "window")


def require_fitting_artifacts(entry: "Entry") -> None:
    for name, artifact in entry.artifacts.items():
        at = ("artifacts", name)
        if name == MAIN:
            raise mistake_at(at, "main is the entry's own container and fields. Choose another name.")
        if artifact.hooks.post_discover:
            raise mistake_at((*at, "hooks", "post_discover"), "discovery is the entry's. Move this to its hooks.")
        if not artifact.schema_ref and not artifact.fields:
            raise mistake_at(at, "needs a schema_ref to be published, or else fields of its own.")
        for field, reading in artifact.fields.items() if artifact.schema_ref else ():
            if keys := sorted(reading.model_fields_set & {"type", "required"}):
                raise mistake_at((*at, "fields", field, keys[0]), f"is for {artifact.schema_ref} to say. Remove it.")


def require_safe_arguments(entry: "Entry") -> None:
    address = entry.transport.address
    parts = urlsplit(address)
    in_origin = {match["name"] for match in PLACEHOLDER.finditer(parts.netloc or address.partition("/")[0])}
    for name in declared(entry):
        at = ("discovery", "params", name)
        if name in SPIDER_ARGUMENTS or name.startswith("_"):
            raise mistake_at(at, f"-a {name} is the spider's own argument. Choose another name.")
        if name in in_origin:
            raise mistake_at(at, "an argument may not choose the host. Write the host into the transport.")


def declared(entry: "Entry") -> dict[str, str]:
    """The parameters that -a may set, with their defaults."""
    return {name: p.default for name, p in entry.discovery.params.items() if p.default is not None}


def arguments_for(entry: "Entry", given: Mapping[str, str]) -> dict[str, str]:
    """Every declared parameter's value in a run that is given these."""
    defaults = declared(entry)
    for name, value in given.items():
        if name not in defaults:
            advice = "It declares none: give a parameter under discovery.params a default."
            raise InvalidRequest(
                f"-a {quoted(name)[1:-1]} is not an argument of {entry.name}. "
                + (suggest(name, defaults) if defaults else advice)
            )
        if problem := entry.discovery.params[name].refusal_of(value):
            raise InvalidRequest(f"-a {name}={quoted(value)} {problem}")
    return defaults | dict(given)
