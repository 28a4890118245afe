"""Alembic migrations of the ledger. `database.REVISION` names the newest."""
