"""Objects below one prefix of a bucket."""

import hashlib
import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from catalog_crawler.spec.errors import InvalidRequest, needs_extra
from catalog_crawler.storage.errors import ZonesError
from catalog_crawler.storage.raw import sha256_of

ZONES_URL = "CATALOG_ZONES_URL"
# A larger file is sent in pieces of this size, or larger ones if it would have more than S3 allows.
PIECE_BYTES = 64 * 2**20
_MOST_PIECES = 10_000
_AT_ONCE = 8
_RACES = 5
_ADDRESS = re.compile(r"s3://([a-z0-9][a-z0-9._-]+)((?:/[^/?#@\s]+)*)/?")

T = TypeVar("T")


class Bucket:
    def __init__(self, url: str) -> None:
        if not (found := _ADDRESS.fullmatch(url.strip())):
            advice = "Credentials and the endpoint are boto3's own settings, such as AWS_ENDPOINT_URL."
            raise InvalidRequest(f"{ZONES_URL} must look like s3://BUCKET/PREFIX. {advice}")
        self._name, self._prefix = found[1], f"{found[2]}/"[1:]
        self.url = f"s3://{found[1]}{found[2]}"

    def read(self, key: str) -> bytes | None:
        with self._explaining(f"read {key}"):
            answer = self._get(key)
            return bytes(answer["Body"].read()) if answer else None

    def download(self, key: str, path: Path, sha256: str | None = None) -> bool:
        """False if there is no such object, or it has other bytes. The file appears whole or not at all."""
        with self._explaining(f"read {key}"):
            if not (answer := self._get(key)):
                return False
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{uuid.uuid4().hex}.part")
            try:
                with draft.open("wb") as file:
                    file.writelines(answer["Body"].iter_chunks(2**20))
                if is_right := sha256 is None or sha256 == sha256_of(draft):
                    draft.replace(path)
                return is_right
            finally:
                draft.unlink(missing_ok=True)

    def stored_sha256(self, key: str) -> str | None:
        """Of the bytes as they are read back."""
        with self._explaining(f"read {key}"):
            if not (answer := self._get(key)):
                return None
            digest = hashlib.sha256()
            for chunk in answer["Body"].iter_chunks(2**20):
                digest.update(chunk)
            return digest.hexdigest()

    def create(self, key: str, content: bytes | Path) -> bool:
        """Never overwrites. True if the object now has this content, which covers a put whose answer was lost."""
        sha256 = sha256_of(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()
        with self._explaining(f"write {key}"):
            for tries in count(1):
                try:
                    self._put(key, content, sha256, IfNoneMatch="*")
                    return True
                except Exception as error:
                    if _code(error) == "PreconditionFailed":
                        break
                    if _code(error) != "ConditionalRequestConflict" or tries == _RACES:
                        raise
                    time.sleep(0.05 * tries)
            # A tool that copied the bucket may have dropped the metadata.
            stated = self._client.head_object(**self._at(key))["Metadata"].get("sha256")
            return (stated or self.stored_sha256(key)) == sha256

    def add(self, key: str, content: bytes | Path) -> None:
        if not self.create(key, content):
            raise ZonesError(f"{self.url}/{key} exists with other content, and is never overwritten. Run it again.")

    def replace(self, key: str, path: Path) -> None:
        with self._explaining(f"write {key}"):
            self._put(key, path, sha256_of(path))

    def copy(self, key: str, target: str) -> None:
        with self._explaining(f"copy {key}"):
            self._client.copy_object(CopySource=self._at(key), **self._at(target))

    def sizes(self, prefix: str) -> dict[str, int]:
        """Of the objects whose keys start so."""
        with self._explaining(f"list {prefix}"):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._name, Prefix=self._prefix + prefix
            )
            found = (entry for page in pages for entry in page.get("Contents", ()))
            return {entry["Key"].removeprefix(self._prefix): entry["Size"] for entry in found}

    def names_in(self, folder: str) -> list[str]:
        """Of the folders directly below it."""
        with self._explaining(f"list {folder}/"):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._name, Prefix=f"{self._prefix}{folder}/", Delimiter="/"
            )
            return [entry["Prefix"].split("/")[-2] for page in pages for entry in page.get("CommonPrefixes", ())]

    def move(self, folder: str, target: str, names: Iterable[str] | None = None) -> None:
        """A manifest arrives last and leaves first, so that it never leads a reader to what is not there."""
        keys = {f"{folder}/{name}" for name in names} if names else set(self.sizes(f"{folder}/"))
        manifests = {key for key in keys if key.endswith("manifest.json")}
        for some in (keys - manifests, manifests):
            each(lambda key: self.copy(key, target + key.removeprefix(folder)), some)
        self.delete(manifests)
        self.delete(keys - manifests)

    def is_empty(self) -> bool:
        with self._explaining("list objects"):
            found = self._client.list_objects_v2(Bucket=self._name, Prefix=self._prefix, MaxKeys=2).get("Contents", ())
            # A console makes a folder as an object of that name.
            return all(entry["Key"] == self._prefix for entry in found)

    def delete(self, keys: Iterable[str]) -> None:
        def one(key: str) -> None:
            with self._explaining(f"delete {key}"):
                self._client.delete_object(**self._at(key))

        each(one, keys)

    @property
    def _client(self) -> Any:
        return _client_for(os.getpid(), *(f"{name}={os.environ[name]}" for name in os.environ if name[:4] == "AWS_"))

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + key}

    def _get(self, key: str) -> Any:
        try:
            return self._client.get_object(**self._at(key))
        except Exception as error:
            if _code(error) != "NoSuchKey":
                raise
        return None

    def _put(self, key: str, content: bytes | Path, sha256: str, **condition: str) -> None:
        client, at, about = self._client, self._at(key), {"Metadata": {"sha256": sha256}}
        if isinstance(content, bytes):
            client.put_object(Body=content, **at, **about, **condition)
            return
        if (size := content.stat().st_size) <= PIECE_BYTES:
            with content.open("rb") as file:
                client.put_object(Body=file, **at, **about, **condition)
            return
        at |= {"UploadId": client.create_multipart_upload(**at, **about)["UploadId"]}
        try:
            with content.open("rb") as file:
                pieces = enumerate(iter(lambda: file.read(max(PIECE_BYTES, size // _MOST_PIECES + 1)), b""), 1)
                sent = [
                    {"PartNumber": number, "ETag": client.upload_part(PartNumber=number, Body=piece, **at)["ETag"]}
                    for number, piece in pieces
                ]
            client.complete_multipart_upload(MultipartUpload={"Parts": sent}, **at, **condition)
        except Exception:
            with suppress(Exception):
                client.abort_multipart_upload(**at)
            raise

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError as error:
            raise InvalidRequest(needs_extra("Keeping zones on S3", "aws")) from error
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            cause = f"the store answered {_code(error)}" if _code(error) else str(error).rstrip(".")
            advice = f"Check {ZONES_URL}, the AWS credentials and their rights, and that the store is up."
            raise ZonesError(f"Cannot {action} in {self.url}: {cause}. {advice}") from error


def each(action: Callable[[T], object], things: Iterable[T]) -> None:
    """Several at a time. After a failure, those that have not begun are left."""
    if len(listed := list(things)) < 2:
        for thing in listed:
            action(thing)
        return
    pool = ThreadPoolExecutor(_AT_ONCE, "zones")
    try:
        list(pool.map(action, listed))
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _client_for(process: int, *settings: str) -> Any:
    import boto3
    from botocore.config import Config

    config = Config(connect_timeout=10, read_timeout=60, retries={"mode": "standard"}, max_pool_connections=32)
    try:
        return boto3.Session().client("s3", config=config)
    except ValueError as error:
        raise InvalidRequest("AWS_ENDPOINT_URL must look like https://HOST:PORT.") from error


def _code(error: Exception) -> str | None:
    response = getattr(error, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else None
