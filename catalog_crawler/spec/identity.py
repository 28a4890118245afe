"""Who may use the console, the API and the agent tools."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Model, checked_by, mistake_at
from catalog_crawler.spec.fleet import Span
from catalog_crawler.spec.secrets import Reference

# Each may do all that the one before it may.
PersonRole = Literal["viewer", "author", "approver", "admin"]
Role = Literal["viewer", "author", "approver", "admin", "agent"]
# Only those with a public key: with a shared one, whoever can check a token can make one.
Algorithm = Literal["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]


def check_private_channel(url: str) -> None:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not parts.hostname or not (parts.scheme == "https" or is_local):
        raise ValueError("must start with https://, unless it is on this machine.")


def _check_origin(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
        raise ValueError("write it like https://catalog.example.com, with no path.")


class Oidc(Model):
    """An OpenID Connect provider, which signs people in and vouches for agents."""

    issuer: Annotated[str, checked_by(check_private_channel)] = Field(description="Exactly as in its tokens' `iss`.")
    client_id: str | None = Field(default=None, description="Of the console. Without it, people cannot sign in there.")
    client_secret: Reference | None = Field(default=None, description="A reference. Default: none, a public client.")
    scopes: list[str] = Field(default=["openid", "email", "profile"], description="What a sign-in asks for.")
    name_claim: str = Field(default="email", description="The claim that names a person in the audit trail.")
    groups_claim: str = Field(default="groups", description="The claim that lists groups. A dot leads into an object.")
    roles: dict[str, PersonRole] = Field(default={}, description="By group. A person has the highest of theirs.")
    default_role: PersonRole | None = Field(default=None, description="Of a person in none of them. Default: refused.")
    entitlements: dict[str, list[str]] = Field(default={}, description="By group, for people and agents.")
    agent_audience: str | None = Field(default=None, description="The `aud` of agents' tokens. Default: none is taken.")
    algorithms: list[Algorithm] = Field(default=["RS256", "ES256"], min_length=1, description="Of its signatures.")

    @model_validator(mode="after")
    def _has_a_use(self) -> Self:
        if not self.client_id and not self.agent_audience:
            raise mistake_at(("issuer",), "give client_id to sign people in, agent_audience for agents, or both.")
        if self.client_id == self.agent_audience:
            raise mistake_at(("agent_audience",), "must differ from client_id, or a person's ID token would pass.")
        return self


class Identity(Model):
    """Sign-in."""

    public_url: Annotated[str, checked_by(_check_origin)] | None = Field(
        default=None, description="Where people reach `serve`, if through a proxy. With https, cookies are Secure."
    )
    session_lifetime: Span = Field(default="12h", description="How long a sign-in lasts.")
    oidc: Oidc | None = Field(default=None, description="The organisation's provider. Default: none.")
