"""The agent tools at /mcp. The guard has checked the bearer token before they are reached."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings

from catalog_crawler.mcp.tools import build_server
from catalog_crawler.operations.identity.callers import Caller
from catalog_crawler.web.guard import MOST_BODY_BYTES


def add_agent_tools(app: FastAPI) -> None:
    server = build_server(app.state.workspace, _caller_of)
    (route,) = server.streamable_http_app(
        # Any server of a fleet can then answer any request.
        stateless_http=True,
        json_response=True,
        max_request_body_size=MOST_BODY_BYTES,
        # It would refuse every host name but localhost, and a page that rebinds a name has no token.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    ).routes
    # Without sessions there is nothing to stream on a GET, nor to end by a DELETE.
    app.add_route("/mcp", vars(route)["endpoint"], methods=["POST"], include_in_schema=False)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with server.session_manager.run():
            yield

    app.router.lifespan_context = lifespan


def _caller_of(context: Context[Any, Any]) -> Caller:
    request = context.request_context.request
    assert request is not None
    caller: Caller = request.state.caller
    return caller
