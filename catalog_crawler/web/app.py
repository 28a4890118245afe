"""The application that `serve` serves."""

from fastapi import FastAPI

from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web import probes, signing_in
from catalog_crawler.web.api.routing import router
from catalog_crawler.web.guard import Guard
from catalog_crawler.web.problems import handle_refusals


def create_app(workspace: Workspace) -> FastAPI:
    # FastAPI's own pages of documentation load scripts from other hosts.
    app = FastAPI(title="catalog-crawler", docs_url=None, redoc_url=None)
    app.state.workspace = workspace
    app.add_middleware(Guard)
    handle_refusals(app)
    for routes in (probes.router, probes.metrics_router, signing_in.router, router):
        app.include_router(routes)
    return app
