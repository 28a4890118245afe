"""What witnesses said in earlier runs. It is kept in the runs' own records."""

from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import field as with_default

from sqlalchemy import Text, cast, select

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.tables import runs


@dataclass(frozen=True)
class Testimony:
    """One verdict on one field, as a run's record has it."""

    artifact: str
    field: str
    # Digests of where the approved version looks for the field, and of that with the repair that was used, if any.
    basis: str
    reading: str
    kind: str
    verdict: str
    reason: str
    # The run in which the witness looked.
    run_id: str
    url: str | None = None
    fault: str = ""
    # Their names in the zones.
    pictures: list[str] = with_default(default_factory=list)
    # The run whose release overruled it.
    released_in: str | None = None


Counts = Callable[[Testimony, State], bool]


def last_said(database: Database, source: str, digest: str, counts: Counts, word: str = "") -> list[Testimony]:
    """Of the latest run that has any on that basis or reading that counts. `word` is one that its record must have."""
    text = cast(runs.c.witness, Text)
    query = select(runs.c.state, runs.c.witness).where(
        runs.c.source == source, text.contains(digest), text.contains(word)
    )
    with (
        database.reading() as connection,
        connection.execute(query.order_by(runs.c.finished_at.desc().nulls_last())) as rows,
    ):
        for state, stored in rows:
            about = (Testimony(**said) for said in stored if digest in (said["basis"], said["reading"]))
            if found := [said for said in about if counts(said, State(state))]:
                return found
    return []
