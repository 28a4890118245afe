from contextlib import closing

from catalog_crawler.spec.models import Models
from catalog_crawler.spec.routes import RouteBudget
from catalog_crawler.storage import attention, spending
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.model_calls import Call, ModelCalls
from catalog_crawler.storage.routes import Routes


def test_spending_is_summed_by_day_and_source_and_nothing_waits(ledger_place):
    with closing(Database(ledger_place)) as database:
        first_day = now()[:10]
        for question in ("one", "two"):
            ModelCalls(database).reserve(Call("a", None, "repair", "small", question, 100, 20), Models())
            Routes(database).spend("zyte", "a", RouteBudget(per_day=5))

        assert [tuple(row) for row in spending.on_models(database, first_day)] == [(first_day, "a", "small", 2, 240)]
        assert [tuple(row) for row in spending.on_routes(database, first_day)] == [(first_day, "a", "zyte", 2)]
        assert not spending.on_models(database, "9999")
        assert not (attention.held_runs(database) or attention.undecided_repairs(database))
