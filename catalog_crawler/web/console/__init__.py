"""The console: pages for the owners of sources. It calls the API's operations, and nothing below them."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from catalog_crawler.web.console import drafts, editor, entrance, fleet, inbox, oversight, runs, sources

ROUTERS = [page.router for page in (entrance, fleet, sources, runs, drafts, editor, inbox, oversight)]


def mount(app: FastAPI) -> None:
    for router in ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.state.error_page = entrance.error_page
