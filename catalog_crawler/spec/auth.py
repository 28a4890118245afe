"""Auth: how the publisher knows who asks."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from catalog_crawler.spec.base import Model, Text, default_tag
from catalog_crawler.spec.secrets import Reference


class BaseAuth(Model):
    # The kinds of transport that it works with.
    transports: ClassVar[tuple[str, ...]] = ("http",)


class Anonymous(BaseAuth):
    """No credentials are sent."""

    transports = ("http", "ftp", "s3", "folder")

    mode: Literal["anonymous"]


class Password(BaseAuth):
    """A login to a file server or a mailbox."""

    transports = ("ftp", "sftp", "mailbox")

    mode: Literal["password"]
    username: Text = Field(description="The account.")
    secret: Reference = Field(description="The password.")


class SshKey(BaseAuth):
    """A login to an SSH server with a private key."""

    transports = ("sftp",)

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


Auth = Annotated[Anonymous | Password | SshKey | Aws, Field(discriminator="mode"), default_tag("mode", "anonymous")]
