"""Stages each batch as Parquet, and at the end publishes the run or holds it."""

from itemadapter import ItemAdapter

from catalog_crawler.engine.run import Run
from pipelines.base import RunPipeline


class LandCuratedPipeline(RunPipeline):
    def process_batch(self, run: Run, batch: ItemAdapter) -> None:
        run.stage(batch["number"], batch["rows"], batch["rejects"], last=batch["last"], artifact=batch["artifact"])

    async def close_spider(self) -> None:
        await self.spider.in_turn(self.spider.conclude)
