"""How an operation becomes a route, and stays a function that the console can call under the same rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, get_type_hints

from fastapi import APIRouter, Depends, Path, Query
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict, field_validator

from catalog_crawler.operations.access.gate import Access
from catalog_crawler.operations.access.telling import plain
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.web.callers import needs
from catalog_crawler.web.problems import Problem

PREFIX = "/api/v1"
P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_PROBLEM = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
router = APIRouter(
    prefix=PREFIX,
    responses={
        "4XX": {"description": "Refused. `errors` names the fields at fault.", "model": Problem, "content": _PROBLEM},
        503: {"description": "The ledger, the zones or the identity provider do not answer.", "content": _PROBLEM},
    },
)

Limit = Annotated[int, Query(ge=1, le=1000, description="At most this many in a page.")]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$", description="The `next` of the page before.")]
SerialCursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")]
Number = Annotated[int, Path(ge=1, lt=2**31)]
Word = Annotated[str | None, Query(max_length=200)]


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    permission: Permission


OPERATIONS: dict[Callable[..., Any], Operation] = {}


class Body(BaseModel):
    """A request's JSON. It never says who acts: an unknown key is refused."""

    model_config = ConfigDict(extra="forbid")

    @field_validator("*")
    @classmethod
    def _is_text(cls, value: Any) -> Any:
        require_text(value)
        return value


def require_text(value: Any, depth: int = 0) -> None:
    if depth > 40:
        raise ValueError("is nested too deeply")
    if isinstance(value, str) and ("\0" in value or value.encode(errors="replace").decode() != value):
        raise ValueError("has a NUL, or half of a surrogate pair")
    members = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ()
    for member in members:
        require_text(member, depth + 1)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    # The `cursor` of the next page, or None on the last.
    next: str | None
    # None for a history, which is not counted.
    total: int | None = None


def page_of(items: Sequence[T], cursor: str | None, limit: int) -> Page[T]:
    end = (start := int(cursor or 0)) + limit
    return Page(list(items[start:end]), str(end) if end < len(items) else None, len(items))


def page_by_key(one_more: list[T], limit: int, key: Callable[[T], object]) -> Page[T]:
    """For a list that grows while it is read. It is given one item beyond the limit, if there is one."""
    return Page(one_more[:limit], str(key(one_more[limit - 1])) if len(one_more) > limit else None)


def operation(
    method: str, path: str, permission: Permission, status: int = 200
) -> Callable[[Callable[P, Any]], Callable[P, Any]]:
    """The function takes `access` first. However it is called, it checks the permission and gives plain JSON."""

    def register(function: Callable[P, Any]) -> Callable[P, Any]:
        @wraps(function)
        def guarded(*arguments: P.args, **options: P.kwargs) -> Any:
            access = arguments[0] if arguments else options["access"]
            assert isinstance(access, Access)
            access.require(permission)
            result = function(*arguments, **options)
            return result if isinstance(result, Response) else plain(access.workspace, result)

        model = get_type_hints(function)["return"]
        router.add_api_route(
            path,
            guarded,
            methods=[method],
            status_code=status,
            response_model=None,
            responses={status: {"content": {"*/*": {}}} if model is Response else {"model": model}},
            dependencies=[Depends(needs(permission))],
            operation_id=function.__name__,
            tags=[function.__module__.rpartition(".")[2]],
            openapi_extra={"x-permission": permission.value},
            response_class=Response if model is Response else JSONResponse,
        )
        OPERATIONS[guarded] = Operation(method, PREFIX + path, permission)
        return guarded

    return register


def mirrors(*operations: Callable[..., Any]) -> Callable[[F], F]:
    """Marks a route of the console with the operations that it calls. Put it below the router's decorator."""
    if strangers := [one for one in operations if one not in OPERATIONS]:
        raise TypeError(f"{strangers[0].__name__} is no operation of the API.")

    def mark(route: F) -> F:
        route.__dict__["mirrors"] = operations
        return route

    return mark
