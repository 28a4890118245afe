"""Transports that fetch files from folders."""

from typing import Literal

from pydantic import Field

from catalog_crawler.spec.location import Location
from catalog_crawler.spec.secrets import Reference


class Ftp(Location):
    """A file or folder on an FTP server."""

    schemes = ("ftp", "ftps")

    kind: Literal["ftp"] = "ftp"
    scheme: Literal["ftp", "ftps"] = Field(default="ftp", description="With `host`.")
    ca: Reference | None = Field(default=None, description="A private authority's certificate, such as `file:ca.pem`.")


class Sftp(Location):
    """A file or folder on an SSH server."""

    schemes = ("sftp",)

    kind: Literal["sftp"] = "sftp"


class S3(Location):
    """An object or prefix in a bucket."""

    schemes = ("s3",)

    kind: Literal["s3"] = "s3"


class Folder(Location):
    """A file or folder on this machine, which the policy must allow."""

    schemes = ("file",)

    kind: Literal["folder"] = "folder"
