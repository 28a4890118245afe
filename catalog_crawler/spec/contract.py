"""A contract: the versioned promise of what a source publishes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Model, mistake_at
from catalog_crawler.spec.errors import suggest
from catalog_crawler.spec.field import ContractField, refuse_repeated_names
from catalog_crawler.spec.names import SchemaRef

Response = Literal["ignore", "warn", "fail"]


class OnDrift(Model):
    """What each kind of drift does to a run. `fail` holds it."""

    new_column: Literal["warn_and_capture", Response] = Field(
        default="warn_and_capture", description="A column that nothing reads. Captured values go to `_extra`."
    )
    missing_column: Literal["fail_if_required", "fail"] = Field(
        default="fail_if_required", description="A field's column is gone. An optional field becomes null."
    )
    type_widened: Response = Field(default="warn", description="Values arrive that the field's type cannot hold.")
    type_narrowed: Response = Field(
        default="fail", description="Fractions, times of day or letters that the last good run had are gone."
    )
    format_changed: Response = Field(default="warn", description="Numbers or times are spelled in another way.")


class Contract(Model):
    """`schemas/NAME@vN.yaml`"""

    ref: SchemaRef = Field(alias="schema", description="`NAME@vN`, as in the file's name.")
    description: str | None = Field(default=None, description="What the data is.")
    evolution: Literal["additive_only"] = Field(
        default="additive_only", description="Within a version, only optional fields may be added."
    )
    fields: Annotated[list[ContractField], Field(min_length=1)] = Field(description="The published columns, in order.")
    key: list[str] = Field(default=[], description="The fields that identify a row across runs.")
    on_drift: OnDrift = Field(default_factory=OnDrift, description="Responses to drift.")

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        refuse_repeated_names(self.fields)
        names = [field.name for field in self.fields]
        for index, name in enumerate(self.key):
            if name not in names:
                raise mistake_at(("key", index), f'"{name}" is not a field. {suggest(name, names)}')
        return self
