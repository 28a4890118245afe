"""Contracts and models in the formats that other tools read."""

from typing import Any

from pydantic import BaseModel

from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.names import split_ref
from catalog_crawler.spec.types import FieldType

DRAFT = "https://json-schema.org/draft/2020-12/schema"
_JSON_TYPES: dict[str, dict[str, Any]] = {
    "string": {"type": "string"},
    "url": {"type": "string", "format": "iri"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "decimal": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"},
    "bool": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "timestamp": {"type": "string", "format": "date-time"},
}
_LOGICAL_TYPES = {
    "url": "string",
    "int": "integer",
    "float": "number",
    "decimal": "number",
    "bool": "boolean",
    "list": "array",
    "struct": "object",
}
# The unions that have short forms, by the member whose tag may be left out.
_DEFAULT_MEMBERS = {"Column": "strategy", "Csv": "kind", "StaticPath": "kind", "Anonymous": "mode"}


def row_schema(contract: Contract) -> dict[str, Any]:
    """The JSON Schema of one exported row."""
    return _present(
        {"$schema": DRAFT, "title": contract.ref, "description": contract.description} | _object(contract.fields)
    )


def _object(fields: list[ContractField]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            field.name: _value(field, field.data_type, field.required)
            | _present({"description": field.description, "x-type": str(field.data_type), "x-unit": field.unit})
            for field in fields
        },
        "required": [field.name for field in fields if field.required],
    }


def _value(field: ContractField, kind: FieldType, required: bool) -> dict[str, Any]:
    if kind.item:
        schema: dict[str, Any] = {"type": "array", "items": _value(field, kind.item, required=False)}
    elif kind.kind == "struct":
        schema = _object(field.fields)
    else:
        schema = _JSON_TYPES[kind.kind] | _rules(field, kind)
    if not required:
        schema["type"] = [schema["type"], "null"]
        if "enum" in schema:
            schema["enum"] = [*schema["enum"], None]
    return schema


def _rules(field: ContractField, kind: FieldType) -> dict[str, Any]:
    if kind.kind in ("int", "float"):
        low, high = (bound and _number(bound) for bound in field.range or (None, None))
        return _present({"minimum": low, "maximum": high, "enum": field.enum and list(map(_number, field.enum))})
    if kind.kind in ("string", "url"):
        return _present({"enum": field.enum, "pattern": field.pattern and f"^(?:{field.pattern})$"})
    # Decimals and times are strings in JSON, which JSON Schema cannot order.
    return _present({"x-range": field.range and list(field.range), "x-enum": field.enum})


def open_data_contract(contract: Contract) -> dict[str, Any]:
    """The contract in the Open Data Contract Standard."""
    name, version = split_ref(contract.ref)
    properties = [_property(field) for field in contract.fields]
    for described in properties:
        if described["name"] in contract.key:
            described |= {"primaryKey": True, "primaryKeyPosition": contract.key.index(described["name"]) + 1}
    return _present(
        {
            "apiVersion": "v3.2.0",
            "kind": "DataContract",
            "id": contract.ref,
            "name": name,
            "version": f"{version}.0.0",
            "status": "active",
            "description": contract.description and {"purpose": contract.description},
            "schema": [{"name": name, "logicalType": "object", "physicalType": "table", "properties": properties}],
        }
    )


def _property(field: ContractField) -> dict[str, Any]:
    rules = {"unit": field.unit, "range": field.range and list(field.range), "enum": field.enum}
    custom = [{"property": key, "value": value} for key, value in _present(rules | {"pattern": field.pattern}).items()]
    return _present(
        {"name": field.name, **_logical(field, field.data_type), "required": field.required}
        | {"description": field.description, "customProperties": custom or None}
    )


def _logical(field: ContractField, kind: FieldType) -> dict[str, Any]:
    described: dict[str, Any] = {"logicalType": _LOGICAL_TYPES.get(kind.kind, kind.kind), "physicalType": str(kind)}
    if kind.item:
        described["items"] = _logical(field, kind.item)
    elif kind.kind == "struct":
        described["properties"] = [_property(member) for member in field.fields]
    return described


def editor_schema(model: type[BaseModel]) -> dict[str, Any]:
    """A model's JSON Schema, widened by the short forms that the YAML may use."""
    schema = model.model_json_schema()
    for name, tag in _DEFAULT_MEMBERS.items():
        if name in schema.get("$defs", {}):
            schema["$defs"][name]["required"].remove(tag)
    return {"$schema": DRAFT, **_for_editors(schema)}


def _for_editors(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_for_editors(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    widened = {key: _for_editors(value) for key, value in schema.items() if key != "discriminator"}
    if r"\p{" in str(schema.get("pattern")) and schema.get("type") == "string":
        # Many validators do not know Unicode classes, and would refuse the whole schema.
        del widened["pattern"]
    if "discriminator" in schema:
        members = schema["discriminator"]["mapping"]
        has_short_form = any(f"#/$defs/{name}" in members.values() for name in _DEFAULT_MEMBERS)
        widened["anyOf"] = widened.pop("oneOf") + [{"enum": list(members)}] * has_short_form
    return widened


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
