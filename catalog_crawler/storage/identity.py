"""Tokens, sign-in links and sessions. Only a digest of each secret is kept."""

import hashlib
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Literal

import sqlalchemy as sa

from catalog_crawler.spec.identity import Role
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import metadata

Kind = Literal["token", "link", "session"]

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("digest", sa.String, nullable=False, index=True),
    *(sa.Column(name, sa.String, nullable=False) for name in ("kind", "name", "role")),
    sa.Column("entitlements", sa.JSON, nullable=False),
    *(sa.Column(name, sa.String, nullable=False) for name in ("created_by", "created_at")),
    *(sa.Column(name, sa.String) for name in ("expires_at", "ended_at", "parent")),
)
_OWN = credentials.c
_SHOWN = sa.select(*(column for column in _OWN if column.name != "digest"))


@dataclass(frozen=True)
class Credential:
    id: str
    kind: Kind
    name: str
    role: Role
    entitlements: list[str]
    created_by: str
    created_at: str
    expires_at: str | None
    # When it was revoked, used up or signed out of.
    ended_at: str | None = None
    # Of a session: the token or link that began it.
    parent: str | None = None


class Credentials:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, credential: Credential, secret: str, action: str, *, uses_up: str | None = None) -> bool:
        """False if its parent has ended meanwhile."""
        with self._database.writing() as connection:
            if credential.parent and not connection.scalar(sa.select(_OWN.id).where(_live(), _is(credential.parent))):
                return False
            if uses_up:
                connection.execute(sa.update(credentials).where(_is(uses_up)).values(ended_at=now()))
            if credential.kind == "session":
                connection.execute(sa.delete(credentials).where(_OWN.kind == "session", _OWN.expires_at < now()))
            connection.execute(sa.insert(credentials), asdict(credential) | {"digest": _digest(secret)})
            about = {key: getattr(credential, key) for key in ("id", "role", "entitlements", "expires_at", "parent")}
            audit.record(connection, credential.created_by, action, subject_of(credential.name), **about)
        return True

    def opened_by(self, secret: str, kind: Kind) -> Credential | None:
        return next(iter(self._where(_live(), _OWN.digest == _digest(secret), _OWN.kind == kind)), None)

    def all(self, *, ended_too: bool = False) -> list[Credential]:
        return self._where() if ended_too else self._where(_live())

    def has_seen_a_sign_in(self) -> bool:
        """Expired sessions are only removed when another is added, so one always stays."""
        with self._database.reading() as connection:
            return bool(connection.scalar(sa.select(_OWN.id).where(_OWN.kind == "session").limit(1)))

    def end(self, ids: Collection[str], by: str, action: str) -> list[Credential]:
        """With the sessions that they began."""
        chosen = _live(), _OWN.id.in_(ids) | _OWN.parent.in_(ids)
        with self._database.writing() as connection:
            found = [Credential(*row) for row in connection.execute(_SHOWN.where(*chosen))]
            connection.execute(sa.update(credentials).where(*chosen).values(ended_at=now()))
            for one in found:
                audit.record(connection, by, action, subject_of(one.name), id=one.id, kind=one.kind)
        return found

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Credential]:
        with self._database.reading() as connection:
            return [Credential(*row) for row in connection.execute(_SHOWN.where(*conditions).order_by(_OWN.created_at))]


def subject_of(name: str) -> str:
    """No source has a colon in its name."""
    return f"identity:{name}"


def _is(number: str) -> sa.ColumnElement[bool]:
    return _OWN.id == number


def _live() -> sa.ColumnElement[bool]:
    return _OWN.ended_at.is_(None) & (_OWN.expires_at.is_(None) | (_OWN.expires_at > now()))


def _digest(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
