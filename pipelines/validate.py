"""Types each batch and checks it against the contract."""

from itemadapter import ItemAdapter

from catalog_crawler.engine.run import Run
from pipelines.base import RunPipeline


class ValidatePipeline(RunPipeline):
    def process_batch(self, run: Run, batch: ItemAdapter) -> None:
        checked = run.outputs.check(
            batch["artifact"], batch["texts"], batch["rejects"], batch["delimiter"], last=batch["last"]
        )
        batch["rows"], batch["rejects"] = checked
