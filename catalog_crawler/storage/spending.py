"""What was spent on models and on vendors' routes, summed by day and source."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, func, literal_column, select

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.tables import model_calls, route_spending


def on_models(database: Database, since: str) -> "Sequence[Row[*tuple[Any, ...]]]":
    """Day, source, model, calls and tokens."""
    own = model_calls.c
    # PostgreSQL does not see that two expressions with parameters are the same.
    day = func.substr(own.at, literal_column("1"), literal_column("10"))
    query = select(day, own.source, own.model, func.count(), func.sum(own.input_tokens + own.output_tokens))
    with database.reading() as connection:
        return connection.execute(query.where(own.at >= since).group_by(day, own.source, own.model)).all()


def on_routes(database: Database, since: str) -> "Sequence[Row[*tuple[Any, ...]]]":
    """Day, source, route and requests."""
    own = route_spending.c
    with database.reading() as connection:
        return connection.execute(select(own.day, own.source, own.route, own.requests).where(own.day >= since)).all()
