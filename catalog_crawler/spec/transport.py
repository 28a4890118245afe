"""Transports: how a source is reached."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, StringConstraints, model_validator

from catalog_crawler.spec.base import Text
from catalog_crawler.spec.file_transports import S3, Folder, Ftp, Sftp
from catalog_crawler.spec.location import Location
from catalog_crawler.spec.mailbox import Mailbox
from catalog_crawler.spec.secrets import Reference

HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]
HeaderValue = Annotated[Text, StringConstraints(pattern=r"^[^\r\n\x00]*$")]


class Http(Location):
    """An HTTP or HTTPS request. `{name}` in the URL or body is filled by discovery's `params`."""

    schemes = ("https", "http")

    kind: Literal["http"] = "http"
    scheme: Literal["http", "https"] = Field(default="https", description="With `host`.")
    method: Literal["GET", "POST"] | None = Field(default=None, description="Default: POST if there is a body.")
    headers: dict[HeaderName, HeaderValue] = Field(default={}, description="Sent to the entry's own origin only.")
    cookies: dict[HeaderName, HeaderValue] = Field(default={}, description="Sent to the entry's own host only.")
    form: dict[str, Text] | None = Field(default=None, description="A form body.")
    json_body: JsonValue = Field(default=None, alias="json", description="A JSON body.")
    body: str | None = Field(default=None, description="A body sent as written.")
    render: bool = Field(default=False, description="Load pages in a browser, and wait for their rows.")
    skip_requests: list[Annotated[str, StringConstraints(min_length=1)]] = Field(
        default=[],
        description="In a browser: addresses with one of these in them are neither sent nor missed. `*` is any text.",
    )
    conditional: bool = Field(default=True, description="Ask with the last run's `ETag` and `Last-Modified`.")
    trust_connection_close: bool = Field(
        default=False,
        description="Accept a body with no stated length even if it lacks its closing line break or tag.",
    )
    ca: Reference | None = Field(default=None, description="A private authority's certificate, such as `file:ca.pem`.")

    @property
    def bodies(self) -> list[Any]:
        return [body for body in (self.form, self.json_body, self.body) if body is not None]

    @property
    def all_cookies(self) -> dict[str, str]:
        """With those of a `Cookie` header, which the cookie jar would otherwise replace."""
        header = next((value for name, value in self.headers.items() if name.lower() == "cookie"), "")
        pairs = (pair.strip().partition("=") for pair in header.split(";"))
        return {name: value for name, _, value in pairs if name} | self.cookies

    @model_validator(mode="after")
    def _is_one_request(self) -> Self:
        if len(self.bodies) > 1 or (self.bodies and self.method == "GET"):
            raise ValueError("a POST has one of form, json and body, and a GET has none.")
        return self


_KINDS: dict[str, type[Location]] = {"ftp": Ftp, "sftp": Sftp, "s3": S3, "folder": Folder, "mailbox": Mailbox}


def _with_kind(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    scheme = str(value.get("scheme") or value.get("url", "")).partition(":")[0].lower()
    return {"kind": next((kind for kind, model in _KINDS.items() if scheme in model.schemes), "http"), **value}


Transport = Annotated[
    Http | Ftp | Sftp | S3 | Folder | Mailbox, Field(discriminator="kind"), BeforeValidator(_with_kind)
]
