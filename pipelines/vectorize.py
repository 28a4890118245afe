"""Brings the search index up to date, once the run is published."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured


class VectorizePipeline:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        raise NotConfigured
