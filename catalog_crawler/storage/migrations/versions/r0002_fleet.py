"""Schedules, queued runs, leases and dead letters."""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    pass
