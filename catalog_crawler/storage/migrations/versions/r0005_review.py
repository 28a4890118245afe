"""Records that wait for a review."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "reviews",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("source", sa.String, nullable=False, index=True),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), nullable=False, index=True),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("artifact", sa.String, nullable=False),
        sa.Column("confidence", sa.Double, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("record", "origin", "doubts")),
        *(sa.Column(name, sa.String) for name in ("decision", "decided_by", "decided_at")),
        sa.Column("corrections", sa.JSON(none_as_null=True)),
        sa.Column("published_in", sa.String, index=True),
    )
