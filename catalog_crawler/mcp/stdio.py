"""The tools on standard input and output, for an agent that the local user has started."""

import os
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver import Context

from catalog_crawler.crawling.logs import trace_id_in
from catalog_crawler.fleet.errand import send_worker
from catalog_crawler.mcp.tools import build_server
from catalog_crawler.operations.fleet import is_served
from catalog_crawler.operations.identity.callers import Caller, audited_name
from catalog_crawler.operations.identity.local import local_user
from catalog_crawler.operations.identity.tokens import caller_with_token
from catalog_crawler.storage.workspace import Workspace

if TYPE_CHECKING:
    from subprocess import Popen

TOKEN_VARIABLE = "CATALOG_TOKEN"


def serve(workspace: Workspace) -> None:
    # Taken out, so that no entry can name it as its secret.
    token = os.environ.pop(TOKEN_VARIABLE, "").strip()
    workers: list[Popen[bytes]] = []
    sending = threading.Lock()

    def caller() -> Caller:
        """Anew for each call, so that a revocation counts at once."""
        return caller_with_token(workspace, token) if token else Caller(audited_name(local_user(), "agent"), "agent")

    def caller_of(context: Context[Any, Any]) -> Caller:
        # With no `serve`, nothing else brings an edited policy into the ledger.
        workspace.policy()
        given = (context.request_context.meta or {}).get("traceparent") or os.environ.get("TRACEPARENT")
        return replace(caller(), trace_id=trace_id) if (trace_id := trace_id_in(str(given))) else caller()

    def see_to_queue(is_new: bool) -> None:
        with sending:
            workers[:] = [worker for worker in workers if worker.poll() is None]
            if (is_new or not workers) and not is_served(workspace):
                workers.append(send_worker(workspace))

    workspace.policy()
    caller()
    build_server(workspace, caller_of, is_local=True, see_to_queue=see_to_queue).run("stdio")
