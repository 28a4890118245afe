"""Transport and auth: how a request is made."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, StringConstraints, model_validator

from catalog_crawler.spec.base import Model, Text, mistake_at

PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
SECRET_HEADERS = frozenset({"authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key"})

HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]
HeaderValue = Annotated[Text, StringConstraints(pattern=r"^[^\r\n\x00]*$")]


class Transport(Model):
    """An HTTP or HTTPS request. `{name}` in the URL or body is filled by `template` discovery."""

    url: str | None = Field(default=None, description="The address.")
    host: str | None = Field(default=None, description="Instead of `url`: the host.")
    port: int | None = Field(default=None, ge=1, le=65535, description="With `host`.")
    path: str = Field(default="/", description="With `host`.")
    scheme: Literal["http", "https"] = Field(default="https", description="With `host`.")
    method: Literal["GET", "POST"] | None = Field(default=None, description="Default: POST if there is a body.")
    headers: dict[HeaderName, HeaderValue] = Field(default={}, description="Sent to the entry's own origin only.")
    cookies: dict[HeaderName, HeaderValue] = Field(default={}, description="Sent to the entry's own host only.")
    form: dict[str, Text] | None = Field(default=None, description="A form body.")
    json_body: JsonValue = Field(default=None, alias="json", description="A JSON body.")
    body: str | None = Field(default=None, description="A body sent as written.")
    timeout: float | None = Field(
        default=None, gt=0, le=3600, description="Seconds that the server may stay silent. Default: 30."
    )
    conditional: bool = Field(default=True, description="Ask with the last run's `ETag` and `Last-Modified`.")
    trust_connection_close: bool = Field(
        default=False,
        description="Accept a body with no stated length even if it lacks its closing line break or tag.",
    )

    @property
    def address(self) -> str:
        port = f":{self.port}" if self.port else ""
        return self.url or f"{self.scheme}://{self.host}{port}/{self.path.lstrip('/')}"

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
        if (self.url is None) == (self.host is None):
            raise ValueError("give either url, or host with port and path.")
        if self.url and (stray := self.model_fields_set & {"port", "path", "scheme"}):
            raise mistake_at((stray.pop(),), "goes with host. With url, write it into the url.")
        if len(self.bodies) > 1 or (self.bodies and self.method == "GET"):
            raise ValueError("a POST has one of form, json and body, and a GET has none.")
        key = ("url" if self.url else "host",)
        try:
            parts = urlsplit(PLACEHOLDER.sub("1", self.address))
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or re.search(r"\s", parts.netloc):
            raise mistake_at(key, "not an http:// or https:// address.")
        if parts.username or parts.password:
            raise mistake_at(key, "holds a user name or password, which would be stored with every run. Remove it.")
        return self


class Auth(Model):
    """How the publisher knows who asks."""

    mode: Literal["anonymous"] = Field(default="anonymous", description="No credentials are sent.")
