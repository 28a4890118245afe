"""The application that `serve` serves."""

from fastapi import FastAPI

from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web import probes, signing_in
from catalog_crawler.web.agent_tools import add_agent_tools
from catalog_crawler.web.api import add_api
from catalog_crawler.web.api.routing import PREFIX
from catalog_crawler.web.console import mount
from catalog_crawler.web.guard import Guard
from catalog_crawler.web.problems import handle_refusals


def create_app(workspace: Workspace) -> FastAPI:
    # FastAPI's own pages of documentation load scripts from other hosts.
    app = FastAPI(
        title="catalog-crawler", version="1", openapi_url=f"{PREFIX}/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.workspace = workspace
    app.add_middleware(Guard)
    handle_refusals(app)
    for routes in (probes.router, signing_in.router):
        app.include_router(routes)
    add_api(app)
    add_agent_tools(app)
    mount(app)
    return app
