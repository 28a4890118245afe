"""Reads a secret from where its reference points. Nothing is kept, so each run sees the latest value."""

import json
import logging
import os
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from catalog_crawler.spec.errors import FetchFailed, listed, needs_extra
from catalog_crawler.storage.private import FOLDER

MOST_BYTES = 2**20
_TIMEOUT_SECONDS = 10
_LENT: ContextVar[Mapping[str, str]] = ContextVar("lent secrets")


class _Unreadable(Exception):
    """The cause and the next step, to follow the reference."""


@contextmanager
def lending(secrets: Mapping[str, str]) -> Iterator[None]:
    """These references have these values for what the block starts, and for no other thread."""
    token = _LENT.set(secrets)
    try:
        yield
    finally:
        _LENT.reset(token)


def read_bytes(reference: str, home: Path) -> bytes:
    """It may wait for the network, so a crawl calls it in a thread."""
    if (lent := _LENT.get({}).get(reference)) is not None:
        return lent.encode()
    store, _, place = reference.partition(":")
    try:
        if store == "file":
            return _from_file(path_of(place, home), home)
        return {"env": _from_environment, "vault": _from_vault, "aws": _from_aws}[store](place)
    except _Unreadable as cause:
        raise FetchFailed(f"The secret {reference} {cause}") from None
    except ModuleNotFoundError:
        raise FetchFailed(needs_extra(f"The secret {reference}", store)) from None


def as_text(reference: str, content: bytes) -> str:
    """What an editor or `echo` adds is not part of the secret. Spaces are."""
    is_wide = content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    try:
        text = content.removeprefix(BOM_UTF8).decode("utf-16" if is_wide else "utf-8")
    except UnicodeDecodeError:
        raise FetchFailed(f"The secret {reference} is not UTF-8 text. Save it as UTF-8.") from None
    if not text.strip():
        raise FetchFailed(f"The secret {reference} is empty. Give it its value, and run again.")
    lines = text.replace("\r\n", "\n").split("\n")
    while not lines[-1].strip():
        lines.pop()
    return "\n".join(lines).rstrip("\r")


def path_of(place: str, home: Path) -> Path:
    return Path(os.path.realpath(home / os.path.expanduser(place)))  # noqa: PTH111


def _from_environment(name: str) -> bytes:
    if name not in os.environ:
        raise _Unreadable("is not set. Set it, and run again.")
    return os.fsencode(os.environ[name])


def _from_file(path: Path, home: Path) -> bytes:
    # Both hold other secrets, which could be read there past their bindings.
    if path.is_relative_to("/proc") or path.is_relative_to(path_of(f"data/{FOLDER}", home)):
        raise _Unreadable(f"is in /proc or data/{FOLDER}, which no entry may read. Name another file.")
    try:
        if path.stat().st_size > MOST_BYTES or not path.is_file():
            raise _Unreadable(f"is not a plain file of at most {MOST_BYTES:,} bytes. Check the path, {path}.")
        return path.read_bytes()
    except OSError as error:
        raise _Unreadable(f"cannot be read: {error.strerror}. Check {path}.") from None


def _from_vault(place: str) -> bytes:
    import hvac

    location, _, key = place.partition("#")
    mount, _, path = location.partition("/")
    if not (address := os.environ.get("VAULT_ADDR")):
        raise _Unreadable("cannot be read: VAULT_ADDR is not set. Set it and VAULT_TOKEN, and run again.")
    client = hvac.Client(address, namespace=os.environ.get("VAULT_NAMESPACE"), timeout=_TIMEOUT_SECONDS)
    try:
        answer = client.secrets.kv.v2.read_secret_version(path, mount_point=mount, raise_on_deleted_version=True)
        return _member(answer["data"]["data"], key)
    except hvac.exceptions.InvalidPath:
        raise _Unreadable("is not in Vault. Check the path, which is written as for `vault kv get`.") from None
    except (hvac.exceptions.Forbidden, hvac.exceptions.Unauthorized):
        raise _Unreadable("was refused by Vault. Check VAULT_TOKEN, and that its policy may read the path.") from None
    except (hvac.exceptions.VaultError, OSError, ValueError, KeyError, TypeError) as error:
        # Only the error's kind: its text may quote the token or the answer.
        advice = "Check VAULT_ADDR and VAULT_CACERT, and that Vault is up and unsealed."
        raise _Unreadable(f"cannot be read from Vault ({type(error).__name__}). {advice}") from None
    finally:
        client.adapter.close()


def _from_aws(place: str) -> bytes:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, NoRegionError

    # At DEBUG it logs each answer whole, before the secret in it is known here.
    logging.getLogger("botocore").setLevel(logging.INFO)
    name, _, key = place.partition("#")
    region = name.split(":")[3] if name.startswith("arn:") else os.environ.get("AWS_REGION")
    config = Config(connect_timeout=_TIMEOUT_SECONDS, read_timeout=_TIMEOUT_SECONDS, retries={"total_max_attempts": 2})
    try:
        answer = boto3.Session().client("secretsmanager", region, config=config).get_secret_value(SecretId=name)
    except NoRegionError:
        raise _Unreadable("has no region. Set AWS_REGION, or name the secret by its ARN.") from None
    except (BotoCoreError, ClientError, ValueError) as error:
        cause = error.response["Error"].get("Code") if isinstance(error, ClientError) else type(error).__name__
        advice = "Check the name, the region and this machine's AWS credentials."
        raise _Unreadable(f"cannot be read from Secrets Manager ({cause}). {advice}") from None
    content: bytes = answer["SecretString"].encode() if "SecretString" in answer else answer["SecretBinary"]
    if not key:
        return content
    try:
        return _member({**json.loads(content)}, key)
    except (ValueError, TypeError):
        raise _Unreadable(f"is not a JSON object. Remove #{key} to use it whole.") from None


def _member(members: dict[str, Any], key: str) -> bytes:
    if not key and len(members) == 1:
        (key,) = members
    if key not in members:
        raise _Unreadable(f"names none of its keys. After the #, write one of: {listed(sorted(members))}.")
    if isinstance(members[key], dict | list | bool | None):
        raise _Unreadable("is not text. Store it as a string.")
    return str(members[key]).encode()
