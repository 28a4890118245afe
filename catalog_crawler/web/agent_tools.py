"""The agent tools at /mcp. The guard has checked the bearer token before they are reached."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from catalog_crawler.operations.identity.callers import Caller
from catalog_crawler.web.guard import MOST_BODY_BYTES

if TYPE_CHECKING:
    from mcp.server.mcpserver import Context


class AgentTools:
    """The SDK's application serves for one lifespan only, so it is made when that begins."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    @asynccontextmanager
    async def lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        from mcp.server.transport_security import TransportSecuritySettings

        from catalog_crawler.mcp.tools import build_server

        server = build_server(app.state.workspace, _caller_of)
        self._app = server.streamable_http_app(
            # Any server of a fleet can then answer any request.
            stateless_http=True,
            json_response=True,
            max_request_body_size=MOST_BODY_BYTES,
            # It would refuse every host name but localhost, and a page that rebinds a name has no token.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        async with server.session_manager.run():
            yield


def add_agent_tools(app: FastAPI) -> None:
    tools = AgentTools()
    # Without sessions there is nothing to stream on a GET, nor to end by a DELETE.
    app.router.routes.append(Route("/mcp", tools, methods=["POST"], include_in_schema=False))
    app.router.lifespan_context = tools.lifespan


def _caller_of(context: "Context[Any, Any]") -> Caller:
    request = context.request_context.request
    assert request is not None
    caller: Caller = request.state.caller
    return caller
