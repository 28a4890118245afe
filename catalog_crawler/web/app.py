"""The application that `serve` serves."""

from fastapi import FastAPI

from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web import probes


def create_app(workspace: Workspace) -> FastAPI:
    # FastAPI's own pages of documentation load scripts from other hosts.
    app = FastAPI(title="catalog-crawler", docs_url=None, redoc_url=None)
    app.state.workspace = workspace
    app.include_router(probes.router)
    app.include_router(probes.metrics_router)
    return app
