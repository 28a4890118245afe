"""Small named documents in the ledger: what one machine keeps in files, and several must share."""

import time
from typing import Any

from sqlalchemy import delete, insert, select

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.stored import as_stored, from_stored
from catalog_crawler.storage.tables import memos


class Memos:
    """A memo's name is the path that its file would have below `data/`."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def read(self, name: str) -> dict[str, Any]:
        with self.database.reading() as connection:
            text = connection.scalar(select(memos.c.content).where(memos.c.name == name))
        return from_stored(text, f"The ledger's memo {name}") if text else {}

    def write(self, name: str, content: dict[str, Any]) -> None:
        with self.database.writing(scope=f"memo:{name}") as connection:
            connection.execute(delete(memos).where(memos.c.name == name))
            connection.execute(
                insert(memos), {"name": name, "content": as_stored({"written_at": time.time()} | content)}
            )

    def forget(self, name: str) -> None:
        with self.database.writing(scope=f"memo:{name}") as connection:
            connection.execute(delete(memos).where(memos.c.name == name))

    def keep_newest(self, folder: str, most: int) -> None:
        # "0" follows "/", so these are the names below the folder.
        query = select(memos).where(memos.c.name > f"{folder}/", memos.c.name < f"{folder}0")
        with self.database.reading() as connection:
            dated = sorted((from_stored(text, name)["written_at"], name) for name, text in connection.execute(query))
        for _, name in dated[:-most]:
            self.forget(name)
