"""Health, readiness and metrics.

The app has the workspace in `state.workspace`. It may have `state.readiness`: by name, functions that return None,
or why that part is not ready.
"""

import logging

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response

from catalog_crawler.operations import metrics, status
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.web.callers import SignedIn

logger = logging.getLogger(__name__)

router = APIRouter(include_in_schema=False)


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """It asks nothing of the ledger: restarting this process would not mend that."""
    return {"status": "ok"}


@router.get("/readyz")
def readyz(request: Request) -> JSONResponse:
    state = request.app.state
    checks = {"ledger": lambda: status.require_ready(state.workspace), **getattr(state, "readiness", {})}
    ready = {}
    for name, check in checks.items():
        try:
            reason = check()
        except (CatalogCrawlerError, OSError) as error:
            reason = str(error)
        # Anyone may ask, and a reason names hosts and paths.
        ready[name] = "failing" if reason else "ok"
        if reason:
            logger.warning("Not ready (%s): %s", name, reason)
    is_ready = "failing" not in ready.values()
    return JSONResponse({"status": "ready" if is_ready else "not ready", "checks": ready}, 200 if is_ready else 503)


@router.get("/metrics")
def exposition(access: SignedIn) -> Response:
    """Of the caller's sources. Those of the whole fleet take the entitlement `*`."""
    return Response(metrics.exposition(access), media_type=metrics.CONTENT_TYPE)
