"""The REST API. Each operation is also a function, and the console is built from these alone."""

import importlib
import pkgutil
from typing import Any

from fastapi import FastAPI

from catalog_crawler.web.api.routing import router


def add_api(app: FastAPI) -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    app.include_router(router)
    generate = app.openapi

    def with_security() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        return document

    app.openapi = with_security  # type: ignore[method-assign]
