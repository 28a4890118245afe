"""What is watched, and who is told."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from catalog_crawler.spec.base import Duration, Model, checked_by, mistake_at, seconds_in
from catalog_crawler.spec.secrets import Named, Reference, TextOrReference

# The kinds of incident that an entry may ignore. A failed or held run is always one.
Ignorable = Literal["row_count", "coverage", "rejects", "drift", "repair", "http_errors", "stale", "frozen", "skipped"]
CHANNELS = ("email", "slack", "webhook")


def _check_limit(text: str) -> None:
    if seconds_in(text) <= 0:
        raise ValueError("a limit is longer than 0. To turn the check off, name it under ignore.")


def _check_mailbox(address: str) -> None:
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(?:\.[\w-]+)*", address, re.ASCII):
        raise ValueError("not an e-mail address. Write it bare, as data@example.org; several go in a list.")


def _check_endpoint(text: str) -> None:
    if isinstance(text, Named):
        return
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError('give an http(s) address, or name the secret that holds one, as "env:NAME".')
    if "@" in parts.netloc:
        raise ValueError('a secret is never written here. Name where the whole address is, as "env:NAME".')


Share = Annotated[float, Field(ge=0, le=1)]
Limit = Annotated[Duration, checked_by(_check_limit)]
Mailbox = Annotated[str, checked_by(_check_mailbox)]
Mailboxes = Annotated[
    list[Mailbox],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]
Endpoint = Annotated[TextOrReference, checked_by(_check_endpoint)]


class Monitors(Model):
    """What its owner is alerted to. None of these holds a run."""

    min_rows: int = Field(default=0, ge=0, description="The fewest rows in a published run.")
    max_row_drop: Share | None = Field(
        default=None,
        description="The share of its usual rows that a run may lose. Default: 0.5, but no limit for increments.",
    )
    max_row_rise: float | None = Field(
        default=None, ge=0, description="The share that it may gain. Default: 3, but no limit for increments."
    )
    max_coverage_drop: Share = Field(default=0.3, description="How far a field's share of filled rows may fall.")
    min_coverage: dict[str, Share] = Field(default={}, description="The least share of filled rows, by field.")
    max_rejected_share: Share = Field(default=0.05, description="The share of rows that may be quarantined.")
    max_http_error_share: Share = Field(
        default=0.2, description="The share of requests that may meet 429, 5xx or a network error, once 3 have."
    )
    stale_after: Limit | None = Field(
        default=None,
        description="The longest time with no good run. Default: until the next slot, and a grace of 10m to 6h.",
    )
    frozen_after: Limit | None = Field(
        default=None,
        description="How long the values, or the newest time, may stay the same. "
        "Default, for a scheduled series or one with a timestamp: 10 slots, and at least 4d.",
    )
    frozen_fields: list[str] = Field(default=[], description="The values that must move. Default: all but times.")
    time_field: str | None = Field(
        default=None, description="Its newest value must move. Default: the first timestamp, or a series' first date."
    )
    ignore: list[Ignorable] = Field(default=[], description="Kinds of incident that are not raised.")


class Owner(Model):
    """Where an owner is told. Each channel that is given gets every alert."""

    email: Mailboxes = Field(default=[], description="One address or several. It needs `alerts.smtp`.")
    slack: Reference | None = Field(default=None, description="The secret that holds an incoming webhook's address.")
    webhook: Endpoint | None = Field(default=None, description="An address for JSON, or a secret that holds one.")
    webhook_token: Reference | None = Field(default=None, description="A secret, sent as a bearer token.")

    @property
    def channels(self) -> list[str]:
        return [channel for channel in CHANNELS if getattr(self, channel)]


class Smtp(Model):
    """The mail server for alerts."""

    host: str = Field(min_length=1, description="Its name.")
    port: int | None = Field(default=None, ge=1, le=65535, description="Default: 587, 465 or 25, by `tls`.")
    tls: Literal["starttls", "implicit", "none"] = Field(default="starttls", description="It is always verified.")
    ca: Reference | None = Field(default=None, description="A private authority's certificate, as `file:ca.pem`.")
    sender: Mailbox = Field(description="The address that alerts come from.")
    username: TextOrReference | None = Field(default=None, description="For a server that wants a login.")
    password: Reference | None = Field(default=None, description="The secret that holds its password.")

    @model_validator(mode="after")
    def _logs_in_safely(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("give both username and password, or neither.")
        if self.password and self.tls == "none":
            raise mistake_at(("tls",), "the password would be sent in the clear. Use starttls or implicit.")
        return self


class Lineage(Model):
    """Where OpenLineage events go."""

    url: Endpoint | None = Field(default=None, description="The whole address, such as `http://HOST/api/v1/lineage`.")
    token: Reference | None = Field(default=None, description="A secret, sent as a bearer token.")
    file: str | None = Field(default=None, min_length=1, description="Or a JSON Lines file, from the workspace.")
    namespace: str = Field(default="catalog-crawler", min_length=1, description="Of the jobs and their outputs.")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.url is None) == (self.file is None):
            raise ValueError("give either url or file.")
        return self


class Alerting(Model):
    """How alerts and events are sent."""

    smtp: Smtp | None = Field(default=None, description="The mail server. Default: none.")
    fallback: str | None = Field(default=None, description="One of `owners`, told for an owner that has no channel.")
    lineage: Lineage | None = Field(default=None, description="OpenLineage events. Default: none are sent.")


def require_reachable(owners: dict[str, Owner], alerting: Alerting) -> None:
    """For the policy, which has both."""
    if alerting.fallback is not None and not (alerting.fallback in owners and owners[alerting.fallback].channels):
        raise mistake_at(("alerts", "fallback"), "it has no channel under owners. Give it email, slack or webhook.")
    for name, owner in owners.items():
        if owner.email and alerting.smtp is None:
            raise mistake_at(("owners", name, "email"), "no mail server is named. Add alerts: {smtp: {host, sender}}.")
