"""One line for each call to a model, and the answers. The day's lines are what the budgets are measured against."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import Connection, func, insert, select, update

from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import model_answers, model_calls

if TYPE_CHECKING:
    from catalog_crawler.spec.models import Models

# A line stays `reserved` if its process is killed, and keeps counting, since the call may have been billed.
Outcome = Literal["reserved", "answered", "invalid", "refused", "timed_out", "failed", "delegated"]


class LimitReached(CatalogCrawlerError):
    """The policy allows no such call today."""


@dataclass(frozen=True)
class Call:
    """The tokens are the most that the call can take."""

    source: str
    run_id: str | None
    purpose: str
    model: str
    question: str
    input_tokens: int
    output_tokens: int


class ModelCalls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def reserve(self, call: Call, limits: Models) -> int:
        """The number of the call's line. Checked and written in one transaction, so no two calls take the last turn."""
        with self._database.writing(durable=False, scope="models") as connection:
            moment = now()
            day = moment.partition("T")[0]
            _check_attempts(connection, call, limits, day)
            _check_budgets(connection, call, limits, day)
            line = insert(model_calls).values(at=moment, outcome="reserved", **asdict(call))
            number: int = connection.execute(line.returning(model_calls.c.id)).scalar_one()
        return number

    def settle(
        self, line: int, outcome: Outcome, tokens: tuple[int, int] | None, answer: dict[str, Any] | None = None
    ) -> None:
        """Where the tokens in and out are unknown, the reserved ones stand. A question's first answer is kept."""
        used = {"input_tokens": tokens[0], "output_tokens": tokens[1]} if tokens else {}
        with self._database.writing(durable=False, scope="models") as connection:
            change = update(model_calls).where(model_calls.c.id == line).values(outcome=outcome, **used)
            question = connection.execute(change.returning(model_calls.c.question)).scalar_one()
            if answer is not None and _answer(connection, question) is None:
                connection.execute(insert(model_answers).values(question=question, answer=answer))

    def answer(self, question: str) -> dict[str, Any] | None:
        with self._database.reading() as connection:
            return _answer(connection, question)

    def lines(self, source: str | None = None, limit: int = 100) -> list[dict[str, Any]]:
        """Newest first."""
        query = select(model_calls).order_by(model_calls.c.id.desc()).limit(limit)
        with self._database.reading() as connection:
            found = connection.execute(query.where(model_calls.c.source == source) if source else query)
            return [dict(line) for line in found.mappings()]


def _answer(connection: Connection, question: str) -> dict[str, Any] | None:
    return connection.execute(select(model_answers.c.answer).where(model_answers.c.question == question)).scalar()


def _check_attempts(connection: Connection, call: Call, limits: Models, day: str) -> None:
    line = model_calls.c
    # An outage says nothing about the question, which may be asked as soon as the provider is back.
    tried = select(func.count()).where(
        line.question == call.question, line.model == call.model, line.at >= day, line.outcome != "failed"
    )
    if connection.execute(tried).scalar_one() >= limits.attempts_per_question:
        raise LimitReached(
            f"{call.model} gave no valid answer to this question in the attempts allowed for today "
            f"({limits.attempts_per_question}). Route to another model, or raise models.attempts_per_question "
            "in policy.yaml."
        )


def _check_budgets(connection: Connection, call: Call, limits: Models, day: str) -> None:
    line = model_calls.c
    spent = select(func.count(), func.coalesce(func.sum(line.input_tokens + line.output_tokens), 0))
    spent = spent.where(line.at >= day)
    for whose, key, budget, query in (
        (call.source, "per_source_per_day", limits.per_source_per_day, spent.where(line.source == call.source)),
        ("all sources", "per_day", limits.per_day, spent),
    ):
        calls, tokens = connection.execute(query).one()
        for unit, used, needed, allowed in (
            ("calls", calls, 1, budget.calls),
            ("tokens", tokens, call.input_tokens + call.output_tokens, budget.tokens),
        ):
            if used + needed > allowed:
                raise LimitReached(
                    f"Today's model budget for {whose} is spent: {used:,} of {allowed:,} {unit} are used, and this "
                    f"question needs up to {needed:,}. Wait for midnight UTC, or raise models.{key}.{unit} "
                    "in policy.yaml."
                )
