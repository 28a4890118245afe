"""Logs for machines: a JSON object a line, each with the trace that it belongs to."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from catalog_crawler.crawling.secrets.redaction import scrub_all
from catalog_crawler.spec.errors import InvalidRequest, quoted

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

FORMAT_VARIABLE = "CATALOG_LOG_FORMAT"
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")

# A function, since a crawl's tasks copy their context before its run has an id.
_TAGS: ContextVar[Callable[[], dict[str, str]]] = ContextVar("tags", default=dict)


def trace_id_in(traceparent: str | None) -> str | None:
    """From a W3C `traceparent` header."""
    found = _TRACEPARENT.fullmatch((traceparent or "").strip())
    return found[1] if found else None


_OWN_TRACE = trace_id_in(os.environ.get("TRACEPARENT")) or os.urandom(16).hex()


def trace_of(run_id: str, incoming: str | None) -> str:
    return incoming or run_id.replace("-", "")


def tags() -> dict[str, str]:
    """`trace_id`, and within a crawl `source` and `run_id`. Outside any trace, the id is that of the process."""
    return {"trace_id": _OWN_TRACE} | _TAGS.get()()


def tag_this_task(current: Callable[[], dict[str, str]]) -> None:
    """Holds for the calling task, and the tasks that it starts from now on."""
    _TAGS.set(current)


@contextmanager
def tagged(**given: str) -> Iterator[None]:
    token = _TAGS.set(lambda: given)
    try:
        yield
    finally:
        _TAGS.reset(token)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        line = {"time": at, "level": record.levelname, "logger": record.name, "message": record.getMessage()}
        if trace := self.formatException(record.exc_info) if record.exc_info else record.exc_text:
            line["exception"] = scrub_all(trace)
        return json.dumps(line | tags())


def wants_json() -> bool:
    chosen = os.environ.get(FORMAT_VARIABLE, "").strip().lower()
    if chosen not in ("", "text", "json"):
        raise InvalidRequest(f"{FORMAT_VARIABLE} is {quoted(chosen)}. Set it to text or json.")
    return chosen == "json"


def format_logs() -> None:
    """Applies `CATALOG_LOG_FORMAT` to the handlers that there are now."""
    for handler in logging.root.handlers if wants_json() else ():
        handler.setFormatter(JsonFormatter())


def format_scrapy_logs(settings: "BaseSettings") -> None:
    """Before Scrapy's first line. It would replace its own handler for each crawler, and the formatter with it."""
    if not wants_json() or not (settings["LOG_FILE"] or settings.getbool("LOG_ENABLED")):
        return
    settings.set("LOG_INSTALL_ROOT_HANDLER", False, priority="cmdline")
    mode = "a" if settings.getbool("LOG_FILE_APPEND") else "w"
    logging.basicConfig(filename=settings["LOG_FILE"], filemode=mode, level=logging.NOTSET, force=True)
    logging.root.handlers[0].setLevel(settings["LOG_LEVEL"])
    format_logs()
