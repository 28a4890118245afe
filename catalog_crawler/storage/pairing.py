"""A shared ledger and its zones know each other. With other zones, runs would publish where nobody reads."""

import os
import socket
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, delete, insert, select

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.database import LEDGER_URL, Database
from catalog_crawler.storage.errors import ZonesError
from catalog_crawler.storage.stored import as_stored, from_stored, read_stored, write_stored
from catalog_crawler.storage.tables import facts

if TYPE_CHECKING:
    from catalog_crawler.storage.s3.bucket import Bucket

MARKER = "ledger.json"
# The facts: the id that the zones' marker has too, and the zones' address.
ID, ZONES = "id", "zones"
# The origin of a move that is under way, or done; and in that origin, where it went.
MOVING, MOVED_FROM, MOVED_TO = "moving", "moved_from", "moved_to"
_confirmed: set[tuple[object, ...]] = set()


def read_facts(database: Database) -> dict[str, str]:
    with database.reading() as connection:
        return {row.name: row.value for row in connection.execute(select(facts))}


def set_fact(connection: Connection, name: str, value: str | None) -> None:
    connection.execute(delete(facts).where(facts.c.name == name))
    if value is not None:
        connection.execute(insert(facts), {"name": name, "value": value})


def own_id(database: Database) -> str:
    with database.writing() as connection:
        if (found := connection.scalar(select(facts.c.value).where(facts.c.name == ID))) is None:
            set_fact(connection, ID, found := str(uuid.uuid4()))
    return str(found)


def require_pair(database: Database, zones: "Bucket | Path", local_ledger: Path) -> None:
    """The first use of a new ledger binds it. A bucket that has the known address is not asked."""
    known = read_facts(database)
    if MOVING in known:
        raise InvalidRequest(f"The move to {database.name} is not finished. Run `catalog-crawler move` again.")
    if ZONES not in known:
        if local_ledger.is_file():
            raise InvalidRequest(
                f"This workspace has a ledger of its own, and {database.name} is empty. "
                f"Run `catalog-crawler move` to take it there, or unset {LEDGER_URL}."
            )
        bind(database, zones)
    elif isinstance(zones, Path) or known[ZONES] != zones.url:
        require_marker(database, zones)


def bind(database: Database, zones: "Bucket | Path") -> None:
    if ZONES not in read_facts(database):
        mark(database, zones)
        with database.writing() as connection:
            if (first := connection.scalar(select(facts.c.value).where(facts.c.name == ZONES))) is None:
                set_fact(connection, ZONES, first := _address(zones))
        if first != _address(zones):
            # Another machine, with other settings, was quicker.
            if isinstance(zones, Path):
                (zones / MARKER).unlink(missing_ok=True)
            else:
                zones.delete([MARKER])
    require_marker(database, zones)


def mark(database: Database, zones: "Bucket | Path") -> None:
    marker = {"ledger": own_id(database)}
    if isinstance(zones, Path):
        if not (zones / MARKER).is_file():
            # Others may be writing the same.
            write_stored(draft := zones / f".{uuid.uuid4().hex}", marker)
            draft.replace(zones / MARKER)
        is_ours = read_stored(zones / MARKER) == marker
    else:
        is_ours = zones.create(MARKER, content := as_stored(marker).encode())
        if is_ours and zones.create(MARKER, content + b"\n"):
            raise ZonesError(f"The store of {zones.url} ignores If-None-Match, on which commits rely. Use another.")
    if not is_ours:
        raise _foreign(database, zones)


def require_marker(database: Database, zones: "Bucket | Path") -> None:
    """A bucket is asked once in each process."""
    pair = database.place, _address(zones), os.environ.get("AWS_ENDPOINT_URL")
    if isinstance(zones, Path):
        text = (zones / MARKER).read_bytes() if (zones / MARKER).is_file() else None
    elif pair in _confirmed:
        return
    else:
        text = zones.read(MARKER)
    known, address = read_facts(database), _address(zones)
    is_left = isinstance(zones, Path) and known.get(ZONES, "").startswith("s3:")
    if text and not is_left and from_stored(text, f"{address}/{MARKER}").get("ledger") == known.get(ID):
        _confirmed.add(pair)
        return
    if text and known.get(ZONES, address) == address:
        raise _foreign(database, zones)
    advice = "Give every machine the same CATALOG_ZONES_URL and AWS_ENDPOINT_URL."
    if known.get(ZONES) == address:
        raise InvalidRequest(f"{address} has no {MARKER}, so it is not where {database.name} keeps its runs. {advice}")
    if not known.get(ZONES, "").startswith("s3:"):
        advice = "To share it among machines, run `catalog-crawler move` there, with CATALOG_ZONES_URL set."
    raise InvalidRequest(f"The runs of {database.name} are in {known.get(ZONES)}, not in {address}. {advice}")


def _foreign(database: Database, zones: "Bucket | Path") -> InvalidRequest:
    return InvalidRequest(f"{_address(zones)} belongs to another ledger than {database.name}. Check both settings.")


def _address(zones: "Bucket | Path") -> str:
    return f"{socket.gethostname()}:{zones}" if isinstance(zones, Path) else zones.url
