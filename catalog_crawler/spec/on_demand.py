"""Keys whose validators are built when an entry first has them. Building all takes a good part of a short run."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema


class _Later:
    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def __class_getitem__(cls, kind: Any) -> Any:
        return Annotated[Any, cls(kind)]

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        adapter = TypeAdapter[Any](self._kind)
        adapter.rebuild()
        return adapter

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(lambda value: self._adapter.validate_python(value))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler.generate_json_schema.generate_inner(self._adapter.core_schema)  # type: ignore[attr-defined,no-any-return]


if TYPE_CHECKING:
    T = TypeVar("T")
    OnDemand = Annotated[T, ...]
else:
    OnDemand = _Later
