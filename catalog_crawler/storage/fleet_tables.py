"""The fleet's tables. Times are seconds since the epoch, on the ledger's clock."""

import time
from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy import JSON, Boolean, Column, Connection, Double, Index, Integer, String, Table, Text

from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.tables import metadata


class Stage(StrEnum):
    WAITING = "waiting"
    LEASED = "leased"
    DEAD = "dead"
    DONE = "done"


# One row for each source that the fleet knows, with a schedule or without.
schedules = Table(
    "schedules",
    metadata,
    Column("source", String, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("schema_ref", String, nullable=False),
    Column("site", String, nullable=False),
    # Its when, timezone and jitter.
    Column("timing", JSON(none_as_null=True)),
    Column("next_slot", Double, index=True),
    # Since when its slots have been run: the last change of its timing, or its last resume.
    Column("since", Double, nullable=False),
    Column("paused_at", Double),
    Column("paused_by", String),
    Column("pause_reason", Text),
    Column("alone", Boolean, nullable=False),
)

run_queue = Table(
    "run_queue",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("source", String, nullable=False),
    Column("stage", String, nullable=False),
    # schedule, trigger or backfill.
    Column("cause", String, nullable=False),
    Column("asked_by", String, nullable=False),
    Column("window", String),
    Column("slot", Double),
    # Later slots that this run stands in for, and the last of them.
    Column("missed", Integer, nullable=False),
    Column("last_slot", Double),
    Column("due_at", Double, nullable=False),
    Column("ready_at", Double, nullable=False),
    Column("began_at", Double, index=True),
    Column("ended_at", Double),
    Column("failures", Integer, nullable=False),
    Column("alone", Boolean, nullable=False),
    Column("worker", String),
    Column("token", String),
    Column("lease_until", Double),
    # Earlier dead letters of the same source and window, for which this one stands.
    Column("repeats", Integer, nullable=False),
    Index("ix_run_queue_slot", "source", "slot", unique=True),
    Index("ix_run_queue_stage", "stage", "ready_at"),
    Index("ix_run_queue_source", "source", "stage"),
)

members = Table(
    "members",
    metadata,
    Column("kind", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("seen_at", Double, nullable=False),
    Column("alive_until", Double, nullable=False),
    Column("detail", JSON, nullable=False),
)


def clock(connection: Connection) -> float:
    """PostgreSQL's, so that the machines need not agree. All who share a SQLite file share a clock already."""
    if connection.dialect.name == "postgresql":
        return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())
    return time.time()


def moment(seconds: float) -> str:
    return stamp(datetime.fromtimestamp(seconds, UTC))


def readable(seconds: float) -> str:
    return f"{moment(seconds)[:19]}Z"
