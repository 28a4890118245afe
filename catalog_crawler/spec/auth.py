"""Auth: how the publisher knows who asks."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from catalog_crawler.spec.base import Model, Text, checked_by, default_tag, mistake_at
from catalog_crawler.spec.secrets import Reference, TextOrReference
from catalog_crawler.spec.selectors import Css
from catalog_crawler.spec.transport import HeaderName, HeaderValue


def _check_address(text: str) -> None:
    try:
        parts = urlsplit(text)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or re.search(r"[\s@{}\\]", parts.netloc):
        raise ValueError("write a whole http:// or https:// address, with no user name or password in it.")


Address = Annotated[str, checked_by(_check_address)]
Name = Annotated[str, StringConstraints(min_length=1)]


class BaseAuth(Model):
    # The kinds of transport that it works with.
    transports: ClassVar[tuple[str, ...]] = ("http",)
    # Whether wrong tries can lock an account, so that a refusal is remembered from run to run.
    can_lock: ClassVar[bool] = False

    @property
    def login_urls(self) -> list[str]:
        """Where credentials go besides the transport's own address."""
        return []


class Anonymous(BaseAuth):
    """No credentials are sent."""

    transports = ("http", "ftp", "s3", "folder")

    mode: Literal["anonymous"]


class Password(BaseAuth):
    """A login to a file server or a mailbox."""

    transports = ("ftp", "sftp", "mailbox")
    can_lock = True

    mode: Literal["password"]
    username: Text = Field(description="The account.")
    secret: Reference = Field(description="The password.")


class SshKey(BaseAuth):
    """A login to an SSH server with a private key."""

    transports = ("sftp",)
    can_lock = True

    mode: Literal["ssh_key"]
    username: Text = Field(description="The account.")
    secret: Reference = Field(description="The private key.")
    passphrase: Reference | None = Field(default=None, description="If the key has one.")


class Aws(BaseAuth):
    """Signed requests to S3. With no keys given, the machine's usual AWS credentials are used."""

    transports = ("s3",)

    mode: Literal["aws"]
    key_id: Reference | None = Field(default=None, description="The access key's id.")
    secret: Reference | None = Field(default=None, description="The secret access key.")


class HttpAuth(BaseAuth):
    certificate: Reference | None = Field(default=None, description="A client certificate, as PEM or PKCS#12.")
    private_key: Reference | None = Field(default=None, description="Its key as PEM, if that is kept apart.")
    passphrase: Reference | None = Field(default=None, description="If the key or the PKCS#12 file has one.")

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if (self.private_key or self.passphrase) and not self.certificate:
            raise mistake_at(("certificate",), "is missing. Add it, or remove private_key and passphrase.")
        return self


class MutualTls(HttpAuth):
    """A client certificate alone. The other HTTP modes take the same keys."""

    mode: Literal["mtls"]
    certificate: Reference = Field(description="The client certificate, as PEM or PKCS#12.")


class PlacedKey(Model):
    """A key, and the one place that it goes to."""

    secret: Reference = Field(description="The key.")
    header: HeaderName | None = Field(default=None, description="The header that carries it.")
    param: Name | None = Field(default=None, description="Instead of `header`: the query parameter.")
    cookie: HeaderName | None = Field(default=None, description="Instead of `header`: the cookie.")
    body: Name | None = Field(
        default=None, description="Instead of `header`: the member of the `form` or `json` body, such as `auth.key`."
    )
    prefix: HeaderValue = Field(default="", description="A word before the key in the header, such as `Token`.")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if sum(place is not None for place in (self.header, self.param, self.cookie, self.body)) != 1:
            raise ValueError("say where the key goes: give either header or param, or else cookie or body.")
        if self.prefix and not self.header:
            raise mistake_at(("prefix",), "goes with header. Remove it.")
        return self


class ApiKey(PlacedKey, HttpAuth):
    """A key in a header, the query, a cookie or the body."""

    mode: Literal["api_key"]
    also: list[PlacedKey] = Field(default=[], description="Further keys that go with each request.")

    @property
    def keys(self) -> list[PlacedKey]:
        return [self, *self.also]


class Basic(HttpAuth):
    """HTTP Basic authentication."""

    can_lock = True

    mode: Literal["basic"]
    username: TextOrReference | None = Field(
        default=None, description="The account, or a reference. Without one, the secret is sent as the user name."
    )
    secret: Reference = Field(description="The password.")


class Bearer(HttpAuth):
    """A fixed token in `Authorization: Bearer`."""

    mode: Literal["bearer"]
    secret: Reference = Field(description="The token.")


class TokenClient(BaseAuth):
    token_url: Address = Field(description="Where tokens are issued.")
    client_id: TextOrReference = Field(description="The client's id, or a reference.")
    secret: Reference | None = Field(default=None, description="The client's secret. A public client has none.")
    refresh_token: Reference | None = Field(
        default=None, description="The first refresh token. Without one, the grant is `client_credentials`."
    )
    scope: str | list[str] = Field(default=[], description="The scopes to ask for.")
    params: dict[str, TextOrReference] = Field(
        default={}, description="More for the token request, such as `audience`. A value may be a reference."
    )
    client_auth: Literal["auto", "basic", "body"] = Field(
        default="auto", description="Where the client's secret goes. `auto` finds out, and remembers."
    )

    @property
    def login_urls(self) -> list[str]:
        return [self.token_url]

    @model_validator(mode="after")
    def _has_a_grant(self) -> Self:
        if not (self.secret or self.refresh_token):
            raise mistake_at(("secret",), "is missing. Add it, or refresh_token for a public client.")
        return self


class OAuth2(HttpAuth, TokenClient):
    """An OAuth 2 access token, renewed when it expires."""

    mode: Literal["oauth2"]


class XOAuth2(TokenClient):
    """A login to a mailbox with an OAuth 2 access token."""

    transports = ("mailbox",)

    mode: Literal["xoauth2"]
    username: Text = Field(description="The mailbox's account.")


class Csrf(Model):
    """A CSRF token that is neither a hidden input nor under one of the usual names."""

    cookie: Name | None = Field(default=None, description="The cookie that holds it.")
    meta: Name | None = Field(default=None, description="Instead of `cookie`: the `name` of the `meta` tag.")
    header: HeaderName | None = Field(default=None, description="The header that sends it back.")
    field: Name | None = Field(default=None, description="The login form's field that sends it back.")

    @model_validator(mode="after")
    def _has_both_ends(self) -> Self:
        if (self.cookie is None) == (self.meta is None) or not (self.header or self.field):
            raise ValueError("give cookie or meta for where the token is, and header or field for where it goes.")
        return self


class Form(HttpAuth):
    """A login form, and the session's cookies."""

    can_lock = True

    mode: Literal["form"]
    login_url: Address = Field(description="The page with the form.")
    username: TextOrReference = Field(description="The account, or a reference.")
    secret: Reference = Field(description="The password.")
    username_field: Name | None = Field(default=None, description="Default: the text input before the password.")
    password_field: Name | None = Field(default=None, description="Default: the password input.")
    fields: dict[str, TextOrReference] = Field(default={}, description="More to send. A value may be a reference.")
    action: Address | None = Field(default=None, description="Where the login is sent. Default: as the form says.")
    send_as: Literal["form", "json"] = Field(default="form", description="`json` for a login that a script sends.")
    csrf: Csrf | None = Field(default=None, description="Default: hidden inputs, and the usual tags and cookies.")
    logged_out: Css | None = Field(
        default=None, description="Matches only on pages shown without a session. Default: the login form."
    )

    @property
    def login_urls(self) -> list[str]:
        return [self.login_url, *filter(None, [self.action])]


def _refuse_pasted(value: Any) -> Any:
    if not isinstance(value, dict | BaseAuth) and not re.fullmatch(r"anon[a-z]{0,6}|aws", str(value)):
        raise ValueError('should be keys with values, such as {mode: bearer, secret: "env:NAME"}.')
    return value


Auth = Annotated[
    Anonymous | ApiKey | Basic | Bearer | OAuth2 | Form | MutualTls | Password | XOAuth2 | SshKey | Aws,
    Field(discriminator="mode"),
    default_tag("mode", "anonymous"),
    BeforeValidator(_refuse_pasted),
]
