"""Tokens and sign-ins."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "credentials",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("kind", "name", "role")),
        sa.Column("entitlements", sa.JSON, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("created_by", "created_at")),
        *(sa.Column(name, sa.String) for name in ("expires_at", "ended_at", "parent")),
    )
