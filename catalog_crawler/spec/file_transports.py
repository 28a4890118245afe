"""Transports that fetch files from folders."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import BeforeValidator, Field, model_validator

from catalog_crawler.spec.base import Duration, checked_by, mistake_at, seconds_in
from catalog_crawler.spec.location import Location
from catalog_crawler.spec.placeholders import PLACEHOLDER
from catalog_crawler.spec.secrets import Reference

# What follows this in an address is relative: to the folder in which a login begins, or to the workspace.
HOME = "/~/"


def keeping_dots(path: str) -> str:
    """Scrapy takes `.` and `..` out of an address, which could make it another file's. Escaped slashes hide them."""
    if not {".", ".."} & set(path.split("/")):
        return path
    return "/" + re.sub(rf"{PLACEHOLDER.pattern}|/", lambda part: part[0] if part["name"] else "%2F", path[1:])


def _check_host_key(text: str) -> None:
    if not re.fullmatch(r"SHA256:[A-Za-z0-9+/]{43}=?|(?:ssh|ecdsa)-\S+ AAAA[A-Za-z0-9+/]+=*(?: .*)?", text):
        raise ValueError('not a host key. Give its fingerprint, "SHA256:…", or the key, "ssh-ed25519 AAAA…".')


def _check_endpoint(text: str) -> None:
    if not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[\w./-]*)?", text):
        raise ValueError("not the address of a service. Write it like https://s3.example.org, with no login.")


HostKey = Annotated[str, checked_by(_check_host_key)]
HostKeys = Annotated[
    list[HostKey],
    BeforeValidator(lambda keys: [keys] if isinstance(keys, str) else keys, json_schema_input_type=str | list[str]),
]


class FileLocation(Location):
    path: str = Field(default="/", description="With `host`. Written as it is, with no % escapes.")

    @property
    def url_path(self) -> str:
        parts = re.finditer(rf"{PLACEHOLDER.pattern}|.", self.path, re.DOTALL)
        return "".join(part[0] if part["name"] else quote(part[0]) for part in parts)

    @model_validator(mode="after")
    def _names_a_path(self) -> Self:
        if self.url and re.search(r"[?#]", self.url):
            raise mistake_at(("url",), "a ? or # would end the path. Write %3F or %23, or use path.")
        return self


class SharedFolder(FileLocation):
    """A place where a file can be seen while it is still being written."""

    settle: Duration = Field(default="2s", description="How long a file must stay the same to count as complete.")

    @model_validator(mode="after")
    def _settles_forwards(self) -> Self:
        if seconds_in(self.settle) < 0:
            raise mistake_at(("settle",), "cannot be negative. Write it like 30s or 5m.")
        return self


class Ftp(SharedFolder):
    """A file or folder on an FTP server."""

    schemes = ("ftp", "ftps")

    kind: Literal["ftp"] = "ftp"
    scheme: Literal["ftp", "ftps"] = Field(default="ftp", description="With `host`. `ftps` is FTP over TLS.")
    tls: Literal["explicit", "implicit"] | None = Field(
        default=None, description="How `ftps` starts. Default: `implicit` on port 990, else `explicit` (AUTH TLS)."
    )
    ca: Reference | None = Field(default=None, description="A private authority's certificate, such as `file:ca.pem`.")

    @model_validator(mode="after")
    def _is_encrypted_if_it_looks_so(self) -> Self:
        if (self.tls or self.ca) and not self.address.lower().startswith("ftps:"):
            advice = "Write ftps:// in the url, or scheme: ftps beside host."
            raise mistake_at(("tls" if self.tls else "ca",), f"plain FTP is not encrypted. {advice}")
        return self


class Sftp(SharedFolder):
    """A file or folder on an SSH server."""

    schemes = ("sftp",)

    kind: Literal["sftp"] = "sftp"
    host_key: HostKeys = Field(
        default=[], description="The server's fingerprint (`SHA256:…`) or public key, or a list of them."
    )
    known_hosts: Reference | None = Field(
        default=None, description="Trusted keys in OpenSSH's format, such as `file:known_hosts`."
    )


class S3(FileLocation):
    """An object or prefix in a bucket, which stands where a host would."""

    schemes = ("s3",)

    kind: Literal["s3"] = "s3"
    endpoint: Annotated[str, checked_by(_check_endpoint)] | None = Field(
        default=None, description="The address of an S3-compatible service. Default: AWS."
    )
    region: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$", description="Such as `eu-west-1`.")

    @property
    def address(self) -> str:
        """In a key, `.` and `..` are names like any other."""
        return re.sub(r"(?s)(://[^/]*)(/.*)", lambda parts: parts[1] + keeping_dots(parts[2]), super().address, count=1)

    @model_validator(mode="after")
    def _names_a_bucket(self) -> Self:
        if ":" in urlsplit(PLACEHOLDER.sub("1", self.address)).netloc:
            advice = "Write s3://BUCKET/KEY, and the server's address as endpoint."
            raise mistake_at(("url" if self.url else "port",), f"a bucket has no port. {advice}")
        return self


class Folder(SharedFolder):
    """A file or folder on this machine, which the policy must allow."""

    schemes = ("file",)

    kind: Literal["folder"] = "folder"
    path: str = Field(default="/", description="Instead of `url`. A relative one starts at the workspace.")

    @property
    def address(self) -> str:
        path = self.url_path if self.path.startswith("/") else HOME + self.url_path.removeprefix("./")
        return self.url or f"file://{keeping_dots(path)}"

    def require_one_address(self) -> None:
        if self.host or self.port or (self.url is None) != ("path" in self.model_fields_set):
            raise ValueError("give either path, or a url such as file:///srv/incoming.")
        if self.url and not self.url.lower().startswith("file:///"):
            raise mistake_at(("url",), "a folder has no host. Write file:///srv/incoming, or use path.")
