"""Shows the requests that discovery found to the entry's `post_discover` hooks."""

from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import urlsplit

from catalog_crawler.crawling.requests import COLLECTED, Ask
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.discovery_base import MAX_REQUESTS
from catalog_crawler.spec.errors import FetchFailed, listed, quoted


def after_hooks(run: Run, asks: Iterable[Ask]) -> Iterable[Ask]:
    """Each is a record of its `url` and its parameters."""
    if not run.hooks.named.post_discover:
        return asks
    found, hooks = list(asks), listed(run.hooks.named.post_discover)
    kept = run.hooks.post_discover(
        [ask.values | {"url": ask.url} for ask in found], found[0].referrer if found else None
    )
    if len(kept) > MAX_REQUESTS:
        raise FetchFailed(f"The post_discover hook {hooks} makes over {MAX_REQUESTS:,} requests, the limit.")
    changed = []
    for origin, record in kept:
        ask, url = found[origin], record.get("url")
        values = {name: text for name, text in record.items() if name != "url" or name in ask.values}
        if url == ask.url:
            changed.append(replace(ask, values=values))
        elif url and _is_web_address(url):
            # Nobody approved it, so it is treated like a link: credentials stay with their own origin.
            referrer = ask.referrer or (None if _origin(url) == _origin(ask.url) else COLLECTED)
            changed.append(replace(ask, url=url, values=values, referrer=referrer, item=url, validators={}))
        else:
            raise FetchFailed(f"The post_discover hook {hooks} gave the url {quoted(url)}. Give a whole HTTP address.")
    return changed


def _origin(url: str) -> tuple[str, str]:
    return urlsplit(url)[:2]


def _is_web_address(url: str) -> bool:
    try:
        scheme, host = _origin(url)
    except ValueError:
        return False
    return scheme in ("http", "https") and bool(host)
