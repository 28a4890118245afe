"""The ledger's connection: transactions, and migration to this release's revision."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from types import ModuleType

from sqlalchemy import URL, Connection, Engine, create_engine, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError, ProgrammingError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest, needs_extra

REVISION = "0007"
BUSY_SECONDS = 30
LEDGER_URL = "CATALOG_LEDGER_URL"
_INSUFFICIENT_PRIVILEGE = "42501"


class LedgerError(CatalogCrawlerError):
    """The ledger could not be read or written."""


def now() -> str:
    return stamp(datetime.now(UTC))


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def ledger_url(text: str) -> URL:
    """No message repeats the text, which may hold a password."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    is_postgres = url and url.drivername in ("postgres", "postgresql", "postgresql+psycopg")
    if not url or not is_postgres or not url.database or "@" in f"{url.host}{url.database}":
        raise InvalidRequest(
            f"{LEDGER_URL} must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE. "
            "Write an @ in the password as %40, or give the password in PGPASSWORD."
        )
    return url.set(drivername="postgresql+psycopg")


class Database:
    """A SQLite file, or a PostgreSQL database. Threads may share it."""

    def __init__(self, place: Path | URL) -> None:
        self.place = place
        self.is_shared = isinstance(place, URL)
        self.name = name_of(place)
        self.engine = _postgres().engine_for(place) if isinstance(place, URL) else _sqlite_engine(place)
        with self.reading() as connection:
            if _revision(connection) == REVISION:
                return
            if not self.is_shared:
                _use_write_ahead_log(connection)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what is committed when it starts."""
        with self.explaining(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, *, durable: bool = True, scope: str | None = None) -> Iterator[Connection]:
        """One transaction, in which nobody else writes. One that is not `durable` may not survive a power cut.

        With a `scope`, transactions of other scopes may go on beside it, so it must rely on no row that they write.
        """
        if self.is_shared:
            # Always durable: the clients of a server outlive its crash, and act on what it told them.
            postgres = _postgres()
            with postgres.turn_to_write(), self.reading() as connection:
                postgres.begin(connection, scope)
                yield connection
                postgres.require_whole(connection)
                connection.commit()
            return
        with self.reading() as connection:
            connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns the driver's failures into a LedgerError, apart from those that are mistakes in a statement."""
        try:
            yield
        except (DBAPIError, PoolTimeout) as error:
            cause = getattr(error, "orig", "all of this process's connections are busy")
            is_forbidden = getattr(cause, "sqlstate", None) == _INSUFFICIENT_PRIVILEGE
            is_mistake = isinstance(error, ProgrammingError) and error.statement and not is_forbidden
            if is_mistake or isinstance(error, IntegrityError):
                raise
            advice = "Check the disk's free space and the file's permissions, and that no other program holds it."
            if self.is_shared:
                advice = f"Check that the server is up, and that {LEDGER_URL} names it and a user who may write there."
            said = str(cause).strip().partition("\n")[0].rstrip(".")
            raise LedgerError(f"The ledger {self.name} cannot be used: {said}. {advice}") from error

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        with self.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "catalog_crawler.storage:migrations")
            known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
            if (found := _revision(connection)) and found not in known:
                raise LedgerError(f"{self.name} was written by a newer release (revision {found}). Upgrade to it.")
            command.upgrade(config, "head")


def name_of(place: Path | URL) -> str:
    """Without the password, and without the query, which may have one."""
    if isinstance(place, Path):
        return str(place)
    return URL.create("postgresql", place.username, None, place.host, place.port, place.database).render_as_string()


def _postgres() -> ModuleType:
    try:
        from catalog_crawler.storage import postgres
    except ImportError as error:
        raise InvalidRequest(needs_extra("A ledger on PostgreSQL", "postgres")) from error
    return postgres


def _sqlite_engine(path: Path) -> Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Transactions are begun by hand; the driver's own BEGIN comes too late to guard a read-then-write.
    options = {"timeout": BUSY_SECONDS, "isolation_level": None}
    return create_engine(URL.create("sqlite", database=str(path)), connect_args=options, max_overflow=-1)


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
