"""Which runs the search index holds."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "indexed_runs",
        sa.Column("run_id", sa.String, primary_key=True),
        sa.Column("recipe", sa.String, primary_key=True),
        sa.Column("source", sa.String, nullable=False, index=True),
        sa.Column("tried_at", sa.String, nullable=False),
        sa.Column("indexed_at", sa.String),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("chunks", "embedded")),
        sa.Column("error", sa.Text),
    )
