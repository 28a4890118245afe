"""An artifact, written out as the entry and contract that it would be if it were a source of its own."""

import re
from typing import TYPE_CHECKING, Any

from catalog_crawler.spec.artifacts import Artifact, ArtifactField
from catalog_crawler.spec.extract import AT_ASSEMBLY, XPathSelector
from catalog_crawler.spec.patterns import PATTERNS

if TYPE_CHECKING:
    from catalog_crawler.spec.source import Source

_SHARED = ("name", "owner", "transport", "discovery", "timezone")
# Nobody is promised a working artifact's columns, but other outputs are built on its fields.
_WORKING_DRIFT = {"new_column": "ignore", "missing_column": "fail", "type_narrowed": "ignore"}


def definition_of(source: "Source", name: str) -> dict[str, Any]:
    whole, artifact = source.definition["entry"], source.entry.artifacts[name]
    whole = PATTERNS[source.entry.pattern].under(whole) if source.entry.pattern else whole
    entry = {key: whole[key] for key in _SHARED if key in whole} | whole["artifacts"][name]
    about: dict[str, Any] = {"artifact": name}
    about |= {"led_by_data": True} if source.is_led_by_data else {}
    if artifact.schema_ref:
        return about | {"entry": entry, "contract": source.definition["contracts"][artifact.schema_ref]}
    fields = {
        field: {key: value for key, value in written.items() if key not in ("type", "required")}
        for field, written in entry["fields"].items()
    }
    entry |= {"fields": fields, "schema_ref": f"{name}@v1"}
    return about | {"working": True, "entry": entry, "contract": _working_contract(name, artifact)}


def _working_contract(name: str, artifact: Artifact) -> dict[str, Any]:
    fields = [
        {"name": field, "type": spec.type or ("url" if _is_link(spec) else "string"), "required": bool(spec.required)}
        for field, spec in artifact.fields.items()
        if not isinstance(spec.extract, AT_ASSEMBLY)
    ]
    return {"schema": f"{name}@v1", "fields": fields, "on_drift": _WORKING_DRIFT}


def _is_link(spec: ArtifactField) -> bool:
    """With a `regex`, it is a part of the address that is wanted."""
    by_xpath = isinstance(spec.extract, XPathSelector) and re.search(r"@(?:href|src)$", spec.extract.selector)
    return not spec.regex and bool(by_xpath or getattr(spec.extract, "attr", None) in ("href", "src"))
