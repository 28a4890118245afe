"""Takes a one-machine workspace to PostgreSQL and S3. Nothing is deleted, and a move that was stopped goes on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from catalog_crawler.engine.recovery import try_to_recover
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage import audit, copying, pairing, tables
from catalog_crawler.storage.database import LEDGER_URL, Database
from catalog_crawler.storage.locks import FileLock
from catalog_crawler.storage.members import Members
from catalog_crawler.storage.memos import Memos
from catalog_crawler.storage.runs import Runs, State
from catalog_crawler.storage.s3.upload import upload_zones
from catalog_crawler.storage.stored import read_stored, write_stored
from catalog_crawler.storage.workspace import MOVED, Workspace

Progress = Callable[[int, int], None]


@dataclass
class Moved:
    ledger: str
    zones: str
    # All were read back and compared.
    rows: dict[str, int] = field(default_factory=dict)
    files: int = 0
    bytes: int = 0
    was_done: bool = False


def move(workspace: Workspace, by: str = audit.SYSTEM, on_progress: Progress = lambda files, size: None) -> Moved:
    """To where the workspace's two settings point. Without zones there, the files stay in `data/`."""
    if not workspace.is_shared:
        raise InvalidRequest(f"Say where to: set {LEDGER_URL} to an empty database, and CATALOG_ZONES_URL to a bucket.")
    has_own_zones = (workspace.data / pairing.MARKER).is_file()
    if not workspace.local_ledger.is_file() and not has_own_zones:
        raise InvalidRequest(f"{workspace.data} has nothing to move. The two settings are all that this machine needs.")
    lock = FileLock(workspace.data / "locks" / ".move.lock")
    if not lock.acquire(wait=False):
        raise InvalidRequest("Another move of this workspace is under way. Wait for it.")
    try:
        target = Database(workspace.ledger_place)
        moved, known = Moved(target.name, workspace.zones_url or str(workspace.data)), pairing.read_facts(target)
        if has_own_zones and read_stored(workspace.data / pairing.MARKER)["ledger"] == known.get(pairing.ID):
            if known.get(pairing.MOVING, "zones") == "zones":
                return _move_zones(workspace, target, moved, by, on_progress)
        elif not workspace.local_ledger.is_file():
            pairing.require_marker(target, workspace.data)
        return _move_all(workspace, target, moved, by, on_progress)
    finally:
        lock.release()


def _move_all(workspace: Workspace, target: Database, moved: Moved, by: str, on_progress: Progress) -> Moved:
    local = Workspace(workspace.home)
    origin, known = local.ledger.database, pairing.read_facts(target)
    origin_id = pairing.own_id(origin)
    if known.get(pairing.MOVED_FROM) == origin_id:
        moved.was_done = True
        return moved
    if pairing.MOVED_TO in (own := pairing.read_facts(origin)) and known.get(pairing.MOVING) != origin_id:
        raise InvalidRequest(f"This workspace was moved to {own[pairing.MOVED_TO]}, and its own ledger is out of date.")
    _require_idle(local, recovers=True)
    _claim(workspace, target, origin_id)
    _mark_moved(workspace, target)
    # With this held, nothing can start or end here.
    with origin.writing() as frozen:
        _require_idle(local)
        _copy_files(workspace, local.ledger.runs, target, moved, on_progress)
        with target.writing() as connection:
            if copying.is_empty(connection):
                copying.copy_rows(frozen, connection)
            moved.rows = copying.verified_counts(frozen, connection)
        _close(frozen, target)
    with target.writing() as connection:
        pairing.set_fact(connection, pairing.MOVED_FROM, origin_id)
        _finish(connection, moved, by)
    return moved


def _move_zones(workspace: Workspace, target: Database, moved: Moved, by: str, on_progress: Progress) -> Moved:
    """The ledger is on PostgreSQL already."""
    # The second is a move that stopped at its very end. Runs may have been published in the bucket since.
    if not (bucket := workspace.bucket) or pairing.read_facts(target)[pairing.ZONES].startswith("s3:"):
        pairing.require_marker(target, bucket or workspace.data)
        moved.was_done = True
        return moved
    _require_idle(workspace, database=target)
    _require_free(workspace, target)
    pairing.mark(target, bucket)
    with target.writing() as connection:
        pairing.set_fact(connection, pairing.MOVING, "zones")
        last_deed = connection.scalar(select(func.max(tables.audit.c.id)))
    _copy_files(workspace, Runs(target), target, moved, on_progress)
    with target.writing() as connection:
        _require_idle(workspace, database=target)
        if connection.scalar(select(func.max(tables.audit.c.id))) != last_deed:
            raise InvalidRequest("The workspace was used during the move. Stop what uses it, and move again.")
        pairing.set_fact(connection, pairing.ZONES, bucket.url)
        _finish(connection, moved, by)
    _mark_moved(workspace, target)
    (workspace.data / pairing.MARKER).unlink()
    return moved


def _require_idle(workspace: Workspace, *, recovers: bool = False, database: Database | None = None) -> None:
    database = database or workspace.ledger.database
    if any(member.is_alive for member in Members(database).all("scheduler")):
        raise InvalidRequest("`catalog-crawler serve` is running here, or was a moment ago. Stop it, and move again.")
    running = select(tables.runs.c.source).where(tables.runs.c.state == State.RUNNING).distinct()
    with database.reading() as connection:
        sources = connection.scalars(running).all()
    for source in sources:
        # Unless its process is dead, and only its record is open.
        if recovers and (lock := workspace.lock(source)).acquire(wait=False):
            try:
                if try_to_recover(workspace, source) or try_to_recover(workspace, source):
                    continue
            finally:
                lock.release()
        raise InvalidRequest(f"A run of {source} is under way. Let it end, and move again.")


def _claim(workspace: Workspace, target: Database, origin_id: str) -> None:
    """From here until the move is done, no machine uses the target."""

    def require_ours(connection: Connection) -> None:
        moving = pairing.read_facts(target).get(pairing.MOVING)
        if moving != origin_id and (moving or not copying.is_empty(connection)):
            raise InvalidRequest(f"{target.name} holds another workspace's ledger. Move to an empty database.")

    with target.reading() as connection:
        require_ours(connection)
    _require_free(workspace, target)
    pairing.bind(target, workspace.bucket or workspace.data)
    with target.writing() as connection:
        require_ours(connection)
        pairing.set_fact(connection, pairing.MOVING, origin_id)


def _require_free(workspace: Workspace, target: Database) -> None:
    bucket = workspace.bucket
    if bucket and bucket.read(pairing.MARKER) is None and not bucket.is_empty():
        raise InvalidRequest(f"{bucket.url} is not empty. Give CATALOG_ZONES_URL a prefix of its own.")


def _copy_files(workspace: Workspace, runs: Runs, target: Database, moved: Moved, on_progress: Progress) -> None:
    if not workspace.bucket:
        return
    moved.files, moved.bytes = upload_zones(workspace.data, runs, workspace.bucket, on_progress)
    for path in (*workspace.data.glob("private/*.json"), *workspace.data.glob("instructions/*/*.json")):
        # A browser's session is not encrypted here, so it stays, and its source logs in again.
        if not path.name.startswith("login-"):
            Memos(target).write(path.relative_to(workspace.data).as_posix(), read_stored(path))


def _mark_moved(workspace: Workspace, target: Database) -> None:
    write_stored(workspace.data / MOVED, {"ledger": target.name, "zones": workspace.zones_url}, durable=True)


def _close(origin: Connection, target: Database) -> None:
    """Also to a process that has it open, whose work would otherwise be lost."""
    pairing.set_fact(origin, pairing.MOVED_TO, target.name)
    for name in ("runs", "audit"):
        origin.exec_driver_sql(
            f"CREATE TRIGGER IF NOT EXISTS {name}_moved BEFORE INSERT ON {name} "
            "BEGIN SELECT RAISE(ABORT, 'This ledger was moved to PostgreSQL'); END"
        )


def _finish(connection: Connection, moved: Moved, by: str) -> None:
    pairing.set_fact(connection, pairing.MOVING, None)
    audit.record(connection, by, "move", "workspace", zones=moved.zones, files=moved.files, rows=moved.rows)
