"""The approval queue, and retired sources."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "drafts",
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(sa.String, "source", "status", "origin", "proposer", "proposed_at", "revision"),
        *_required(sa.Text, "entry_text"),
        *_required(sa.JSON, "contracts", "authors", "about"),
        *_required(sa.Boolean, "in_files"),
        sa.Column("base_version", sa.Integer),
        sa.Column("decided_by", sa.String),
        sa.Column("decided_at", sa.String),
        sa.Column("reason", sa.Text),
        sa.Column("version", sa.Integer),
    )
    op.create_index("ix_drafts_source", "drafts", ["source"])
    op.create_table(
        "draft_files",
        sa.Column("draft", sa.Integer, sa.ForeignKey("drafts.number"), primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        *_required(sa.LargeBinary, "content"),
    )
    op.create_table(
        "draft_patches",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("draft", sa.Integer, sa.ForeignKey("drafts.number"), nullable=False),
        *_required(sa.String, "state", "offered_by", "offered_at", "base_revision"),
        *_required(sa.JSON, "content"),
        sa.Column("decided_by", sa.String),
    )
    op.create_index("ix_draft_patches_draft", "draft_patches", ["draft"])
    op.create_table(
        "retirements",
        sa.Column("source", sa.String, primary_key=True),
        *_required(sa.String, "retired_by", "retired_at"),
        *_required(sa.Text, "reason"),
    )
