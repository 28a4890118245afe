"""The ledger: everything that is known about sources and runs, apart from their data."""

from pathlib import Path

from sqlalchemy import URL

from catalog_crawler.storage.budgets import Budgets
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.items import Items
from catalog_crawler.storage.model_calls import ModelCalls
from catalog_crawler.storage.repairs import Baselines, Repairs
from catalog_crawler.storage.routes import Routes
from catalog_crawler.storage.runs import Runs
from catalog_crawler.storage.versions import Versions


class Ledger:
    def __init__(self, place: Path | URL) -> None:
        self.database = Database(place)
        self.versions = Versions(self.database)
        self.runs = Runs(self.database)
        self.items = Items(self.database)
        self.baselines = Baselines(self.database)
        self.repairs = Repairs(self.database)
        self.budgets = Budgets(self.database)
        self.routes = Routes(self.database)
        self.model_calls = ModelCalls(self.database)
