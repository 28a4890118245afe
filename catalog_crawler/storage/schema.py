"""All the ledger's tables, whichever module declares them."""

import importlib
import pkgutil

from sqlalchemy import Table

from catalog_crawler import storage
from catalog_crawler.storage.tables import metadata


def all_tables() -> list[Table]:
    """Each after those that it refers to."""
    for module in pkgutil.iter_modules(storage.__path__):
        # That one needs an extra, and declares none.
        if module.name != "postgres":
            importlib.import_module(f"{storage.__name__}.{module.name}")
    return metadata.sorted_tables
