"""What the owner of a good run should know, added to its record after its verdict."""

from collections.abc import Sequence

from sqlalchemy import update

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.tables import runs


def add_notices(database: Database, record: RunRecord, notices: Sequence[str]) -> None:
    if notices:
        record.diagnosis = " ".join(filter(None, [record.diagnosis, *notices]))
        with database.writing(durable=False) as connection:
            connection.execute(update(runs).where(runs.c.run_id == record.run_id), {"diagnosis": record.diagnosis})
