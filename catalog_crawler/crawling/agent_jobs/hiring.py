"""A run's agent, and the bounds that its entry sets."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from catalog_crawler.browser.agent.backends import agent_of
from catalog_crawler.browser.agent.desk import Bounds
from catalog_crawler.browser.agent.task import Agent
from catalog_crawler.crawling.secrets.redaction import MARK
from catalog_crawler.spec.flow.actions import Navigate
from catalog_crawler.spec.flow.graph import Resource
from catalog_crawler.spec.flow.templates import fill, within

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider


def agent_for(spider: "SourceSpider") -> Agent:
    assert spider.run
    return agent_of(spider.assignment.commons.policy, spider.run.engine.healer.memory.door, spider.credentials.secret)


def bounds_for(spider: "SourceSpider", address: str, typed: Sequence[str] = ()) -> Bounds:
    """`address` is where the work starts. `typed` are a flow's secrets, which go even if they are common words."""
    flow = spider.assignment.version.source.entry.flow
    named = [fill(part.url, lambda _: "*") for _, part in within(flow) if isinstance(part, Resource | Navigate)]
    hosts = (urlsplit(url).hostname for url in (address, *named))
    domains = tuple(dict.fromkeys(host.removeprefix("www.") for host in hosts if host and "*" not in host))

    def scrub(text: str) -> str:
        text = spider.credentials.scrub(text)
        for secret in filter(None, typed):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MARK, text)
        return text

    return Bounds(domains, scrub, MARK)
