"""Reports faults in our own code to Sentry. What is wrong with a source goes to its owner instead."""

import logging
import os
import re
from functools import cache
from typing import Any

from catalog_crawler.crawling.logs import tags
from catalog_crawler.crawling.secrets.redaction import scrub_all
from catalog_crawler.spec.errors import CatalogCrawlerError

logger = logging.getLogger(__name__)

_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?#]*)[?#]\S+")


def report_faults() -> None:
    """From now on, if `SENTRY_DSN` is set: uncaught exceptions, and whatever is logged as an error."""
    if dsn := os.environ.get("SENTRY_DSN"):
        _start(dsn)


@cache
def _start(dsn: str) -> None:
    from importlib.metadata import version

    import sentry_sdk
    from sentry_sdk.integrations.atexit import AtexitIntegration
    from sentry_sdk.integrations.dedupe import DedupeIntegration
    from sentry_sdk.integrations.excepthook import ExcepthookIntegration
    from sentry_sdk.integrations.logging import LoggingIntegration
    from sentry_sdk.utils import BadDsn

    # No breadcrumbs: they would mix the lines of all the sources in the process.
    logged = LoggingIntegration(level=None, event_level=logging.ERROR, breadcrumb_level=None)
    try:
        sentry_sdk.init(
            dsn,
            release=os.environ.get("SENTRY_RELEASE") or f"catalog-crawler@{version('catalog-crawler')}",
            # The others record requests, SQL and prompts, and add Sentry's headers to what publishers are sent.
            default_integrations=False,
            auto_enabling_integrations=False,
            integrations=[logged, ExcepthookIntegration(), DedupeIntegration(), AtexitIntegration(lambda *_: None)],
            data_collection={"stack_frame_variables": False, "user_info": False},
            before_send=_before_send,
        )
    except (BadDsn, ValueError):
        logger.warning("SENTRY_DSN is not a DSN, so faults are not reported. Copy it from the project's settings.")


def _before_send(event: Any, hint: dict[str, Any]) -> Any:
    if isinstance((hint.get("exc_info") or (None, None))[1], CatalogCrawlerError | KeyboardInterrupt):
        return None
    # Scrapy attaches whole items and responses to its records.
    event.pop("extra", None)
    if entry := event.get("logentry"):
        entry.pop("params", None)
    if trace := getattr(hint.get("log_record"), "exc_text", None) if "exception" not in event else None:
        # A traceback that held a secret is kept as text only.
        event["extra"] = {"traceback": trace}
    return _scrubbed(event) | {"tags": event.get("tags", {}) | tags()}


def _scrubbed(value: Any) -> Any:
    if isinstance(value, str):
        return _QUERY.sub(r"\1", _LOGIN.sub("", scrub_all(value)))
    if isinstance(value, dict):
        return {key: _scrubbed(member) for key, member in value.items()}
    return [_scrubbed(member) for member in value] if isinstance(value, list | tuple) else value
