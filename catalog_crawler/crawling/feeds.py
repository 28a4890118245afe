"""Scrapy's feeds, written from the committed run rather than from items that may yet be held."""

import re
from typing import Any

from scrapy import Spider
from scrapy.exporters import CsvItemExporter, XmlItemExporter
from scrapy.extensions.feedexport import FeedExporter

from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.engine.published import contract_of, scan_runs, with_accepted
from catalog_crawler.engine.rendering import inert_cell, plain_rows
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.runs import RunRecord, State

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class PublishedRowsExporter(FeedExporter):
    def item_scraped(self, item: Any, spider: Spider) -> None:
        if not isinstance(spider, SourceSpider):
            super().item_scraped(item, spider)

    async def close_spider(self, spider: Spider) -> None:
        try:
            if isinstance(spider, SourceSpider):
                self._export_published(spider)
            await super().close_spider(spider)
        except (OSError, CatalogCrawlerError) as error:
            spider.logger.error("A feed could not be written: %s", error)
            self.crawler.stats.inc_value("feedexport/failed_count/rows")

    def _export_published(self, spider: SourceSpider) -> None:
        record, workspace = spider.outcome, spider.assignment.commons.workspace
        if not isinstance(record, RunRecord) or record.exit_code:
            return
        runs = workspace.ledger.runs.matching(record.same_as or record.run_id)
        fields = spider.assignment.version.source.contract.fields
        # With nothing new, a series may have no published run at all, or only runs of an earlier contract.
        runs = [run for run in runs if run.state == State.PUBLISHED and run.schema_ref == record.schema_ref]
        rows = scan_runs(workspace, with_accepted(workspace, runs), contract_of(workspace, record.schema_ref))
        for frame in rows.select(field.name for field in fields).collect_batches():
            for row in plain_rows(frame):
                super().item_scraped(row, spider)


class InertCsvExporter(CsvItemExporter):
    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        return inert_cell(value)


class WellFormedXmlExporter(XmlItemExporter):
    """Scrapy's own writes a null as the text None, and control characters that no XML parser accepts."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self.serialize_field(field, name, item) for item in value]
        if isinstance(value, dict):
            return {key: self.serialize_field(field, key, item) for key, item in value.items()}
        return "" if value is None else _NOT_XML.sub("\ufffd", str(value))
