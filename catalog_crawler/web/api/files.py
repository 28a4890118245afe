"""Collected bytes, served so that no browser runs them."""

import re
from pathlib import Path

from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'"}


def attachment(
    path: Path, name: str, media_type: str = "application/octet-stream", *, is_temporary: bool = False
) -> FileResponse:
    """The name may be a publisher's."""
    plain_name = re.sub(r"[^\w.@ -]|^[. ]+", "_", name)[-120:] or "file"
    afterwards = BackgroundTask(path.unlink, missing_ok=True) if is_temporary else None
    return FileResponse(path, headers=_INERT, media_type=media_type, filename=plain_name, background=afterwards)
