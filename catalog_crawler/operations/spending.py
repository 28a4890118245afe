"""Spending on models and vendors, in the units that the policy's budgets have: calls, tokens and requests."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from catalog_crawler.storage import spending as sums
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Spent:
    day: str
    source: str
    kind: Literal["model", "vendor"]
    # The model, or the route.
    name: str
    requests: int
    tokens: int = 0


@dataclass(frozen=True)
class Budget:
    name: str
    unit: Literal["calls", "tokens", "requests"]
    period: Literal["day", "month"]
    # By the sources that the caller may see.
    used: int
    allowed: int


@dataclass(frozen=True)
class Spending:
    days: list[str]
    lines: list[Spent]
    budgets: list[Budget]


def spending(workspace: Workspace, days: int = 30, sees: Callable[[str], bool] = lambda name: True) -> Spending:
    database, policy, today = workspace.ledger.database, workspace.policy(), datetime.now(UTC).date()
    dates = [(today - timedelta(days=back)).isoformat() for back in reversed(range(days))]
    starts = {"day": dates[-1], "month": today.replace(day=1).isoformat()}
    since = min(dates[0], starts["month"])
    lines = [Spent(row[0], row[1], "model", row[2], row[3], int(row[4])) for row in sums.on_models(database, since)]
    lines += [Spent(row[0], row[1], "vendor", row[2], row[3]) for row in sums.on_routes(database, since)]
    lines = sorted((line for line in lines if sees(line.source)), key=lambda line: (line.day, line.source, line.name))
    asked, limit = [line for line in lines if line.kind == "model" and line.day == dates[-1]], policy.models.per_day
    budgets = [
        Budget("models", "calls", "day", sum(line.requests for line in asked), limit.calls),
        Budget("models", "tokens", "day", sum(line.tokens for line in asked), limit.tokens),
    ]
    for name, route in policy.unblocking.routes.items():
        own = [line for line in lines if (line.kind, line.name) == ("vendor", name)]
        limits: dict[Literal["day", "month"], int | None] = {
            "day": route.budget.per_day,
            "month": route.budget.per_month,
        }
        for period, allowed in limits.items():
            used = sum(line.requests for line in own if line.day >= starts[period])
            budgets += [] if allowed is None else [Budget(name, "requests", period, used, allowed)]
    return Spending(dates, [line for line in lines if line.day >= dates[0]], budgets)
