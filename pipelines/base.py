"""What the pipelines share: a fault ends the run with a diagnosis, and later batches are left alone."""

from abc import ABC, abstractmethod
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.engine.run import Run


class RunPipeline(ABC):
    def __init__(self, spider: SourceSpider) -> None:
        self.spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, SourceSpider):
            raise NotConfigured
        return cls(crawler.spider)

    def process_item(self, item: Any) -> Any:
        if (run := self.spider.run) and not run.error and not self.spider.outcome:
            with run.guarded():
                self.process_batch(run, ItemAdapter(item))
        return item

    @abstractmethod
    def process_batch(self, run: Run, batch: ItemAdapter) -> None: ...
