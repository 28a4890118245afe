"""The ledger's connection: transactions, and migration to this release's revision."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, inspect
from sqlalchemy.exc import DatabaseError, IntegrityError, OperationalError, ProgrammingError

from catalog_crawler.spec.errors import CatalogCrawlerError

REVISION = "0007"
BUSY_SECONDS = 30


class LedgerError(CatalogCrawlerError):
    """The ledger could not be read or written."""


def now() -> str:
    return stamp(datetime.now(UTC))


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        # Transactions are begun by hand below; the driver's own BEGIN comes too late to guard a read-then-write.
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS, "isolation_level": None}
        )
        with self.reading() as connection:
            if _revision(connection) == REVISION:
                return
            _use_write_ahead_log(connection)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (IntegrityError, ProgrammingError):
            raise
        except DatabaseError as error:
            advice = "Check the disk's free space and the file's permissions, and that no other program holds it."
            raise LedgerError(f"The ledger {self.path} cannot be used: {error.orig}. {advice}") from error

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction. One that is not `durable` survives a kill, but maybe not a power cut."""
        with self.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        with self.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "catalog_crawler.storage:migrations")
            known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
            if (found := _revision(connection)) and found not in known:
                raise LedgerError(f"{self.path} was written by a newer release (revision {found}). Upgrade to it.")
            command.upgrade(config, "head")


def _use_write_ahead_log(connection: Connection) -> None:
    """The one statement for which SQLite does not itself wait while the file is busy."""
    give_up = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            return
        except OperationalError as error:
            if "locked" not in str(error.orig) or time.monotonic() > give_up:
                raise
            time.sleep(0.02)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
