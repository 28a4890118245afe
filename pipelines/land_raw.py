"""Notes how many rows each body gave, and seals the raw manifest. The bodies were saved as they arrived."""

from itemadapter import ItemAdapter

from catalog_crawler.engine.run import Run
from pipelines.base import RunPipeline


class LandRawPipeline(RunPipeline):
    def process_batch(self, run: Run, batch: ItemAdapter) -> None:
        run.count_records(batch["rows"])

    async def close_spider(self) -> None:
        await self.spider.in_turn(self.spider.seal_raw)
