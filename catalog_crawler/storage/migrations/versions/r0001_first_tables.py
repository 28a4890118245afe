"""Versions, approvals, policies, runs, events, the audit trail, rate budgets, repairs and model calls."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from catalog_crawler.storage.migrations.append_only import make_append_only

revision = "0001"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "versions",
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(sa.String, "checksum", "schema_ref"),
        *_required(sa.Text, "definition", "entry_text", "contract_text"),
    )
    op.create_index("ix_versions_schema_ref", "versions", ["schema_ref"])
    op.create_table(
        "artifact_contracts",
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("artifact", sa.String, primary_key=True),
        *_required(sa.String, "schema_ref"),
        *_required(sa.Text, "text"),
    )
    op.create_index("ix_artifact_contracts_schema_ref", "artifact_contracts", ["schema_ref"])
    op.create_table(
        "approvals",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.String, "source", "approved_by", "approved_at"),
        *_required(sa.Integer, "number"),
    )
    op.create_index("ix_approvals_source", "approvals", ["source"])
    op.create_table(
        "policies", sa.Column("number", sa.Integer, primary_key=True), *_required(sa.Text, "definition", "text")
    )
    op.create_table(
        "runs",
        sa.Column("run_id", sa.String, primary_key=True),
        *_required(sa.String, "source", "schema_ref", "state", "started_at", "collected_at"),
        *_required(sa.Integer, "version", "files", "attempt"),
        *_required(sa.BigInteger, "records", "quarantined", "bytes"),
        *_required(sa.JSON, "arguments", "hooks", "artifacts", "provenance"),
        sa.Column("witness", sa.JSON(none_as_null=True)),
        *(sa.Column(name, sa.String) for name in ("finished_at", "fingerprint", "same_as", "replaces")),
        *(sa.Column(name, sa.String) for name in ("decision", "decided_by", "window", "accepted_from", "trace_id")),
        sa.Column("diagnosis", sa.Text),
        sa.Column("route", sa.String),
        *_required(sa.Integer, "paid_requests"),
        sa.Column("profile", sa.JSON),
        sa.Column("parts", sa.JSON),
    )
    op.create_index("ix_runs_source", "runs", ["source", "run_id"])
    op.create_index("ix_runs_state", "runs", ["source", "state", "collected_at"])
    op.create_table(
        "events",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), nullable=False),
        *_required(sa.String, "kind", "field", "response", "artifact"),
        *_required(sa.Text, "detail"),
    )
    op.create_index("ix_events_run_id", "events", ["run_id"])
    op.create_table(
        "items",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), primary_key=True),
        sa.Column("item", sa.String, primary_key=True),
        *_required(sa.String, "source"),
        *(sa.Column(name, sa.String) for name in ("period", "digest", "stamp")),
        *_required(sa.JSON, "headers", "files"),
    )
    op.create_index("ix_items_item", "items", ["source", "item"])
    op.create_index("ix_items_period", "items", ["source", "period"])
    op.create_table(
        "audit",
        sa.Column("id", _SERIAL, primary_key=True),
        *_required(sa.String, "at", "actor", "action", "subject"),
        *_required(sa.JSON, "detail"),
    )
    op.create_index("ix_audit_subject", "audit", ["subject"])
    op.create_table(
        "budgets",
        sa.Column("host", sa.String, primary_key=True),
        *_required(sa.Double, "free_at", "paused_until", "rejected_at", "slowed_to"),
    )
    _create_healing_tables()
    _create_route_tables()
    op.create_table("facts", sa.Column("name", sa.String, primary_key=True), *_required(sa.Text, "value"))
    op.create_table("memos", sa.Column("name", sa.String, primary_key=True), *_required(sa.Text, "content"))
    op.create_table(
        "expiries",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), primary_key=True),
        sa.Column("zone", sa.String, primary_key=True),
        *_required(sa.String, "at"),
    )
    make_append_only("audit", "versions", "artifact_contracts", "approvals", "policies")


def _create_route_tables() -> None:
    op.create_table(
        "route_spending",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("route", "day", "source")),
        *_required(sa.Integer, "requests"),
    )
    op.create_table(
        "route_choices",
        sa.Column("source", sa.String, primary_key=True),
        *_required(sa.String, "route"),
        *_required(sa.Double, "since"),
    )
    op.create_table(
        "proxy_rests",
        sa.Column("id", _SERIAL, primary_key=True),
        *_required(sa.String, "route", "proxy", "host"),
        *_required(sa.Double, "until"),
    )
    op.create_table(
        "dataset_jobs",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("snapshot", sa.String),
        *_required(sa.Double, "triggered_at"),
    )


def _create_healing_tables() -> None:
    op.create_table(
        "baselines",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), primary_key=True),
        sa.Column("artifact", sa.String, primary_key=True),
        *_required(sa.String, "source"),
        *_required(sa.JSON, "content"),
    )
    op.create_table(
        "repairs",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.String, "source", "artifact", "basis", "state", "found_at"),
        sa.Column("found_in", sa.String, sa.ForeignKey("runs.run_id"), nullable=False),
        sa.Column("decided_by", sa.String),
        *_required(sa.JSON, "content"),
    )
    op.create_table(
        "repair_uses",
        sa.Column("repair_id", sa.Integer, sa.ForeignKey("repairs.id"), primary_key=True),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), primary_key=True),
    )
    op.create_table(
        "model_calls",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("run_id", sa.String),
        *_required(sa.String, "at", "source", "purpose", "model", "question", "outcome"),
        *_required(sa.Integer, "input_tokens", "output_tokens"),
    )
    op.create_table("model_answers", sa.Column("question", sa.String, primary_key=True), *_required(sa.JSON, "answer"))
    for table, column in (
        ("baselines", "source"),
        ("repairs", "source"),
        ("model_calls", "at"),
        ("model_calls", "question"),
    ):
        op.create_index(f"ix_{table}_{column}", table, [column])
