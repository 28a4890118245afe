"""Incidents, and the alerts that tell of them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "incidents",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("subjects", sa.JSON, nullable=False),
        sa.Column("diagnosis", sa.Text, nullable=False),
        sa.Column("next_step", sa.Text, nullable=False),
        sa.Column("run_id", sa.String),
        sa.Column("since", sa.String, nullable=False),
        sa.Column("opened_at", sa.String, nullable=False),
        sa.Column("closed_at", sa.String),
        sa.Column("resolution", sa.Text),
    )
    op.create_index("ix_incidents_source", "incidents", ["source", "closed_at"])
    op.create_index("ix_incidents_closed", "incidents", ["closed_at"])
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("topic", sa.String, nullable=False),
        sa.Column("event", sa.String, nullable=False),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Column("created_at", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("claimed_until", sa.Double, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("done_at", sa.String),
    )
    op.create_index("ix_outbox_topic", "outbox", ["topic"])
    op.create_index("ix_outbox_done", "outbox", ["done_at"])
    op.create_table(
        "pulses",
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("seen_at", sa.String, nullable=False),
        sa.Column("values_digest", sa.String),
        sa.Column("values_since", sa.String, nullable=False),
        sa.Column("newest_time", sa.String),
        sa.Column("time_since", sa.String, nullable=False),
    )
    op.create_table(
        "watch_marks",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("position", sa.Double, nullable=False),
    )
