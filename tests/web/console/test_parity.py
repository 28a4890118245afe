"""Whatever the console can do, the API can."""

import ast
import inspect
from pathlib import Path

from catalog_crawler.web import console
from catalog_crawler.web.api.routing import OPERATIONS

ROUTES = [route for router in console.ROUTERS for route in router.routes if route.path != "/sign-in"]


def operations_named_in(function):
    names = (node for node in ast.walk(ast.parse(inspect.getsource(function)).body[0]) if isinstance(node, ast.Call))
    found = set()
    for call in names:
        owner, _, name = ast.unparse(call.func).rpartition(".")
        scope = vars(function.__globals__[owner]) if inspect.ismodule(function.__globals__.get(owner)) else None
        called = (scope or function.__globals__).get(name)
        found |= {called} if inspect.isfunction(called) and called in OPERATIONS else set()
    return found


def test_each_route_calls_only_operations_that_the_api_serves(world):
    served = {(method.upper(), path) for path, methods in world.app.openapi()["paths"].items() for method in methods}
    assert len(ROUTES) > 40
    for route in ROUTES:
        declared, called = set(route.endpoint.mirrors), operations_named_in(route.endpoint)
        assert declared and called <= declared, route.path
        assert {(OPERATIONS[one].method, OPERATIONS[one].path) for one in declared} <= served, route.path
        changes = any(OPERATIONS[one].method != "GET" for one in called)
        assert changes == ("POST" in route.methods), route.path


def test_the_console_has_no_other_way_to_the_workspace():
    allowed = ("catalog_crawler.web", "catalog_crawler.spec")
    for path in Path(console.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        assert [name for name in imported if name.startswith("catalog_") and not name.startswith(allowed)] == []
        reached = {ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)}
        assert [name for name in reached if name.startswith("access.") or name.endswith(".workspace")] == []
