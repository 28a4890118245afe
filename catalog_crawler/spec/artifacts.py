"""Artifacts: the named outputs of one run. The entry's own keys are the artifact `main`."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from catalog_crawler.spec.base import Model, checked_by
from catalog_crawler.spec.containers import Container
from catalog_crawler.spec.field import Cleaning, FieldName, Reading
from catalog_crawler.spec.names import SchemaRef
from catalog_crawler.spec.steps import Step


def _check_name(name: str) -> None:
    # It becomes a folder's name and part of a placeholder.
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise ValueError("an artifact's name has small letters, digits and underscores, such as price_list.")


def _check_query(query: str) -> None:
    import jmespath

    try:
        jmespath.compile(query)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a JMESPath expression: {str(error).splitlines()[0].rstrip(': ')}.") from None


ArtifactName = Annotated[str, checked_by(_check_name)]
Query = Annotated[str, checked_by(_check_query)]
Format = Literal["csv", "jsonl", "json", "markdown"]
HookNames = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]


class Checks(Model):
    """When a whole run is held."""

    max_rejected_share: float = Field(
        default=0.2, ge=0, le=1, description="A greater share of rejected rows holds the run."
    )
    allow_empty: bool = Field(default=False, description="Publish even if a page or the whole run has no rows.")


class Hooks(Model):
    """Installed functions, by their names in the entry point group `catalog_crawler.hooks`. One name, or a list."""

    post_discover: HookNames = Field(default=[], description="Gets what discovery or an expansion found. Entry only.")
    pre_extract: HookNames = Field(default=[], description="Gets each body before it is read.")
    post_extract: HookNames = Field(default=[], description="Gets each file's rows as text, before they are typed.")
    pre_assemble: HookNames = Field(default=[], description="Gets all typed records, before nesting and `query`.")
    post_assemble: HookNames = Field(default=[], description="Gets all records, after nesting and `query`.")


class ArtifactField(Reading):
    """How an artifact reads a field. With a contract, these keys override it; without, they are the field."""

    type: Literal["string", "url", "list<string>", "list<url>"] | None = Field(
        default=None, description="Only without a contract. Default: `url` for an `href` or `src`, else `string`."
    )
    required: bool | None = Field(default=None, description="Only without a contract: reject a row that lacks it.")


class Artifact(Model):
    """A further output of the run, read as if it were a source of its own."""

    description: str | None = Field(default=None, description="What it holds.")
    container: Container = Field(description="As the entry's.")
    columns: dict[str, Cleaning] = Field(default={}, description="As the entry's.")
    steps: list[Step] = Field(default=[], description="As the entry's. A `dedupe` step gives it a dedupe key.")
    fields: dict[FieldName, ArtifactField] = Field(default={}, description="How its fields are read.")
    schema_ref: SchemaRef | None = Field(
        default=None, description="Its contract. With none it is a working artifact: text, and not published."
    )
    query: Query | None = Field(default=None, description="As the entry's.")
    hooks: Hooks = Field(default_factory=Hooks, description="Its own; it does not share the entry's.")
    checks: Checks = Field(default_factory=Checks, description="Its own limits, which hold the whole run.")
    format: Format = Field(default="csv", description="What `export` writes by default.")
