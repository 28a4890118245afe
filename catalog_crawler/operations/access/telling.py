"""Results and messages as a remote caller gets them: plain JSON, with no secret and no path of this machine."""

import logging
import re
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from catalog_crawler.crawling.secrets.redaction import scrub_all
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.errors import ZonesError
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

OUTAGES = (LedgerError, ZonesError)
_MESSAGES = frozenset(
    ("cause", "detail", "diagnosis", "error", "findings", "message", "next_step", "notes", "objections", "reason")
) | {"resolution", "triage", "why"}
# Collected or written by people, and given as they are, whatever their keys.
_DATA = frozenset(("rows", "record", "preview", "fields", "values", "corrections", "entry", "draft_config"))


def told(workspace: Workspace, text: str) -> str:
    """A path in the workspace is given from there on."""
    return _own_paths(str(workspace.home)).sub("", scrub_all(text)) if text else text


def public_message(workspace: Workspace, error: CatalogCrawlerError) -> str:
    if isinstance(error, OUTAGES):
        # Theirs name hosts, users and buckets.
        logger.warning("%s", error)
        return "The ledger or the zones do not answer. Try again; the server's log has the cause."
    return told(workspace, str(error))


def plain(workspace: Workspace, result: Any) -> Any:
    def walk(value: Any, is_message: bool) -> Any:
        if isinstance(value, dict):
            return {k: v if k in _DATA else walk(v, is_message or k in _MESSAGES) for k, v in value.items()}
        if isinstance(value, list):
            return [walk(member, is_message) for member in value]
        return told(workspace, value) if is_message and isinstance(value, str) else value

    return walk(to_jsonable_python(result, inf_nan_mode="null"), False)


@lru_cache(maxsize=16)
def _own_paths(home: str) -> re.Pattern[str]:
    folders = {home, str(Path(home).resolve()), str(Path(__file__).parents[3]), tempfile.gettempdir()} - {"/"}
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return re.compile(rf"(?:file://|(?<![\w.:/-]))(?:{longest_first})(?:/|(?![\w-]))")
