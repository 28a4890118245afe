"""What every transport has: an address, written whole or in parts."""

import re
from typing import Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Model, mistake_at
from catalog_crawler.spec.placeholders import PLACEHOLDER


class Location(Model):
    # The first is the default.
    schemes: ClassVar[tuple[str, ...]]

    url: str | None = Field(default=None, description="The address.")
    host: str | None = Field(default=None, description="Instead of `url`: the host.")
    port: int | None = Field(default=None, ge=1, le=65535, description="With `host`.")
    path: str = Field(default="/", description="With `host`.")
    timeout: float | None = Field(
        default=None, gt=0, le=3600, description="Seconds that the server may stay silent. Default: 30."
    )

    @property
    def address(self) -> str:
        port = f":{self.port}" if self.port else ""
        return self.url or f"{getattr(self, 'scheme', self.schemes[0])}://{self.host}{port}/{self.url_path.lstrip('/')}"

    @property
    def url_path(self) -> str:
        return self.path

    @property
    def bodies(self) -> list[Any]:
        """What is sent besides the address, and may hold placeholders too."""
        return []

    @model_validator(mode="after")
    def _is_one_address(self) -> Self:
        self.require_one_address()
        return self

    def require_one_address(self) -> None:
        if (self.url is None) == (self.host is None):
            raise ValueError("give either url, or host with port and path.")
        if self.url and (stray := self.model_fields_set & {"port", "path", "scheme"}):
            raise mistake_at((stray.pop(),), "goes with host. With url, write it into the url.")
        if PLACEHOLDER.fullmatch(self.address) and "https" in self.schemes:
            return
        key = ("url" if self.url else "host",)
        try:
            parts = urlsplit(PLACEHOLDER.sub("1", self.address))
            usable = parts.scheme in self.schemes and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or re.search(r"\s", parts.netloc):
            raise mistake_at(key, f"not an {' or '.join(f'{scheme}://' for scheme in sorted(self.schemes))} address.")
        if parts.username or parts.password:
            advice = "Remove it, and name it under auth."
            raise mistake_at(key, f"holds a user name or password, which would be stored with every run. {advice}")
