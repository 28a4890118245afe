"""What the policy and the publisher say about collecting a draft's address."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.settings import USER_AGENT
from catalog_crawler.operations.proposing.finding import markup_of
from catalog_crawler.operations.sampling import Sampler
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.file_transports import Folder

_TERMS_HEADER = re.compile(r"""<([^>]+)>[^,]*rel=["']?(?:terms-of-service|license)\b""")


def check_policy(
    sampler: Sampler, entry: Entry, *, is_live: bool, page: tuple[str, str] | None = None, link_header: str = ""
) -> dict[str, Any]:
    """robots.txt has been obeyed already if the sample was fetched, so here it is only reported."""
    policy, url = sampler.commons.policy, entry.transport.address
    host = urlsplit(url).hostname or ""
    is_web = is_live and url.startswith("http")
    terms = _terms(sampler, url if is_web else None, page, link_header)
    robots = sampler.commons.robots.known(origin_of(url)) if is_web else None
    delay = robots.delay(USER_AGENT) if robots else 0
    ceilings = [ceiling.max_rps for ceiling in policy.budget_of(host)[1] if ceiling.max_rps]
    is_denied = bool(host) and policy.denies(host)
    objections = [f"{host} is under denied_domains in policy.yaml."] * is_denied
    if isinstance(entry.transport, Folder) and not _is_dropped(sampler, entry.transport):
        objections.append("The file is not below drop_folders in policy.yaml, so a run cannot read it from here.")
    return {
        "allowed": not objections,
        "objections": objections,
        "robots_txt": ("allows" if robots is None or robots.rules else "absent") if is_web else "not_checked",
        "crawl_delay": delay or None,
        "denied_domain": is_denied,
        "max_rps": min(entry.politeness.max_rps, *ceilings, 1 / delay if delay else entry.politeness.max_rps),
        "terms_url": terms,
    }


def _is_dropped(sampler: Sampler, folder: Folder) -> bool:
    home = sampler.workspace.home
    roots = [(home / root).resolve() for root in sampler.commons.policy.drop_folders if root]
    return any((home / folder.path).resolve().is_relative_to(root) for root in roots)


def _terms(sampler: Sampler, url: str | None, page: tuple[str, str] | None, link_header: str) -> str | None:
    """A file has no footer, so its site's front page is asked."""
    from catalog_crawler.authoring.drafting.page import terms_link

    if url and (stated := _TERMS_HEADER.search(link_header)):
        with suppress(ValueError):
            return link if (link := urljoin(url, stated[1])).startswith("http") else None
    if url and page is None:
        with suppress(CatalogCrawlerError):
            front = sampler.fetch(origin_of(url) + "/")
            page = (markup, front.final_url) if (markup := markup_of(front)) else None
    return terms_link(*page) if page else None
