"""The audit trail: who did what. The database refuses to change or delete a line."""

from typing import Any

from sqlalchemy import Connection, insert, select

from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import audit

SYSTEM = "catalog-crawler"


def record(connection: Connection, actor: str, action: str, subject: str, **detail: Any) -> None:
    """Takes the action's own connection, so that neither is ever stored without the other."""
    line = {"at": now(), "actor": actor, "action": action, "subject": subject, "detail": detail}
    connection.execute(insert(audit), line)


def trail(database: Database, subject: str | None, limit: int) -> list[dict[str, Any]]:
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    with database.reading() as connection:
        lines = connection.execute(query.where(audit.c.subject == subject) if subject else query)
        return [dict(line) for line in lines.mappings()]
