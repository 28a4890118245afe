"""Schedules, queued runs, leases, dead letters and circuit breakers."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, String, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "schedules",
        Column("source", String, primary_key=True),
        Column("version", Integer, nullable=False),
        Column("schema_ref", String, nullable=False),
        Column("site", String, nullable=False),
        Column("timing", JSON),
        Column("next_slot", Double, index=True),
        Column("since", Double, nullable=False),
        Column("paused_at", Double),
        Column("paused_by", String),
        Column("pause_reason", Text),
        Column("alone", Boolean, nullable=False),
    )
    op.create_table(
        "run_queue",
        Column("run_id", String, primary_key=True),
        Column("source", String, nullable=False),
        Column("stage", String, nullable=False),
        Column("cause", String, nullable=False),
        Column("asked_by", String, nullable=False),
        Column("window", String),
        Column("slot", Double),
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
        Column("repeats", Integer, nullable=False),
    )
    op.create_index("ix_run_queue_slot", "run_queue", ["source", "slot"], unique=True)
    op.create_index("ix_run_queue_stage", "run_queue", ["stage", "ready_at"])
    op.create_index("ix_run_queue_source", "run_queue", ["source", "stage"])
    op.create_table(
        "members",
        Column("kind", String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("seen_at", Double, nullable=False),
        Column("alive_until", Double, nullable=False),
        Column("detail", JSON, nullable=False),
    )
    op.create_table(
        "breakers",
        Column("site", String, primary_key=True),
        *(Column(name, Integer, nullable=False) for name in ("failures", "openings")),
        *(Column(name, Double, nullable=False) for name in ("first_at", "last_at", "open_until", "trial_until")),
    )
