"""Watches each crawl."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured


class Monitoring:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        raise NotConfigured
