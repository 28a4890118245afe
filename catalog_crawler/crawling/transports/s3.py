"""Objects in S3, or in a service that speaks its protocol. An object appears whole or not at all."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from scrapy.exceptions import DownloadFailedError, ResponseDataLossError

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.listing import Listed
from catalog_crawler.crawling.transports import files
from catalog_crawler.crawling.transports.files import FileHandler, Intake, Missing, path_of, url_of
from catalog_crawler.spec.auth import Aws
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.spec.file_transports import S3
from catalog_crawler.storage.database import stamp

T = TypeVar("T")
PAGE_SIZE = 1000
_CHUNK = 2**16
_WRONG_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken")
_PASSING = ("RequestTimeout", "SlowDown")


class S3Handler(FileHandler):
    def prepare(self) -> None:
        self._threads = ThreadPoolExecutor(self._entry.politeness.max_concurrency, "s3")
        self._client: Any = None
        self._connecting = asyncio.Lock()

    async def list_files(self, url: str) -> list[Listed]:
        prefix = path_of(url)[1:]
        folder = f"{prefix}/" if prefix and not prefix.endswith("/") else prefix
        found = await self._below(url, folder)
        # With no closing slash, it is a folder if there is one, and else the start of names.
        return (await self._below(url, prefix) if found is None and folder != prefix else found) or []

    async def read_file(self, url: str, intake: Intake) -> dict[str, str]:
        where = {"Bucket": urlsplit(url).netloc, "Key": path_of(url)[1:]}
        reply = await self._ask("get_object", where)
        await self._in_thread(partial(self._take_in, reply, intake))
        headers = reply["ResponseMetadata"]["HTTPHeaders"]
        return {name: headers[name] for name in ("content-type", "x-amz-version-id") if name in headers}

    async def close(self) -> None:
        await super().close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._client:
            self._client.close()

    async def _below(self, url: str, prefix: str) -> list[Listed] | None:
        """None if nothing at all starts so."""
        query = {"Bucket": urlsplit(url).netloc, "Prefix": prefix, "MaxKeys": PAGE_SIZE}
        query |= {} if self._is_recursive else {"Delimiter": "/"}
        found: list[Listed] = []
        tokens, count = set[str](), 0
        while True:
            page = await self._ask("list_objects_v2", query)
            objects = page.get("Contents", [])
            found += [_listed(item, prefix, url) for item in objects if not item["Key"].endswith("/")]
            count += len(objects) + len(page.get("CommonPrefixes", []))
            files.refuse_long_listing(count + len(tokens))
            if page.get("IsTruncated") is False:
                return found if count else None
            if not (token := page.get("NextContinuationToken")) or token in tokens:
                raise TransferRefused("the listing neither ends nor says how it goes on. Check transport.endpoint")
            tokens.add(token)
            query["ContinuationToken"] = token

    def _take_in(self, reply: dict[str, Any], intake: Intake) -> None:
        """The library checks the length, and the checksum where the object has one."""
        with closing(reply["Body"]) as body:
            intake.spool.refuse_over_limit(reply.get("ContentLength", 0))
            write = files.at_a_fair_rate(intake.write, self._seconds)
            while chunk := body.read(_CHUNK):
                write(chunk)

    async def _ask(self, operation: str, arguments: dict[str, Any]) -> Any:
        async with self._connecting:
            self._client = self._client or await self._connect()
        return await self._in_thread(partial(getattr(self._client, operation), **arguments))

    async def _connect(self) -> Any:
        files.require_library("boto3", "aws")
        auth, keys = self._entry.auth, {}
        if isinstance(auth, Aws) and (auth.key_id or auth.secret):
            if not (auth.key_id and auth.secret):
                raise FetchFailed("auth has one of key_id and secret. Give both, or neither.")
            keys["aws_access_key_id"] = (await self._credentials.secret(auth.key_id)).strip()
            keys["aws_secret_access_key"] = (await self._credentials.secret(auth.secret)).strip()
        return await self._in_thread(partial(self._new_client, keys))

    def _new_client(self, keys: dict[str, str]) -> Any:
        import boto3
        from botocore import UNSIGNED
        from botocore.config import Config

        # At DEBUG it logs every header, with the key's id and the session's token.
        logging.getLogger("botocore").setLevel(logging.WARNING)
        transport = self._entry.transport
        assert isinstance(transport, S3)
        config = Config(
            signature_version="s3v4" if isinstance(self._entry.auth, Aws) else UNSIGNED,
            connect_timeout=self._seconds,
            read_timeout=self._seconds,
            max_pool_connections=self._entry.politeness.max_concurrency,
            # Scrapy retries, and waits for its turn each time.
            retries={"total_max_attempts": 1},
        )
        client = boto3.Session(**keys).client("s3", transport.region, endpoint_url=transport.endpoint, config=config)
        client.meta.events.register_first("before-send", self._require_allowed)
        return client

    def _require_allowed(self, request: Any, **_: Any) -> None:
        """The middlewares saw the bucket's name. Only now is the host known, whichever setting or redirect chose it."""
        if self._commons.policy.denies(host := urlsplit(request.url).hostname or ""):
            raise FetchFailed(f"{host} is under denied_domains in policy.yaml. Ask who keeps the policy.")

    async def _in_thread(self, work: Callable[[], T]) -> T:
        from botocore import exceptions, parsers

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        except exceptions.ClientError as error:
            raise self._answered(error.response) from None
        except (exceptions.ConnectTimeoutError, exceptions.ReadTimeoutError):
            raise files.timed_out(self._seconds) from None
        except exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                raise DownloadFailedError(quoted(error, most=200)) from None
            advice = "For a private authority, name its certificate in AWS_CA_BUNDLE"
            raise TransferRefused(f"the TLS certificate is not trusted. {advice}") from None
        except (exceptions.IncompleteReadError, exceptions.ResponseStreamingError, exceptions.FlexibleChecksumError):
            raise ResponseDataLossError("the object was cut short or damaged") from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise DownloadFailedError(f"the connection to {self._server} failed ({type(error).__name__})") from None
        except exceptions.NoCredentialsError:
            raise FetchFailed("This machine has no AWS credentials. Give auth.key_id and auth.secret.") from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise TransferRefused(f"{quoted(error, most=200)}. Check the address and the AWS settings") from None
        except parsers.ResponseParserError:
            raise DownloadFailedError(f"{self._server} does not answer as S3 does") from None

    @property
    def _server(self) -> str:
        return getattr(self._entry.transport, "endpoint", None) or "S3"

    def _answered(self, reply: dict[str, Any]) -> Exception:
        code, status = reply["Error"].get("Code", ""), reply["ResponseMetadata"].get("HTTPStatusCode", 0)
        words = f"{code}: {reply['Error'].get('Message', '')}"
        if code in _WRONG_KEYS:
            reference = getattr(self._entry.auth, "secret", None) or "this machine's AWS credentials"
            return self._credentials.refused(reference, self._server, code)
        # A bucket that is not there is a mistake in the entry, and no file that may be missing.
        if code == "NoSuchKey":
            return Missing(words)
        if status >= 500 or status == 429 or code in _PASSING:
            return DownloadFailedError(f"{self._server} answered {quoted(words, most=160)}")
        advice = "Check the bucket, transport.region and transport.endpoint"
        if status in (401, 403):
            advice = "Check auth. Without the right to list, S3 also says this of an object that is not there"
        return TransferRefused(f"{self._server} answered {quoted(words, most=160)}. {advice}")


def _listed(item: dict[str, Any], prefix: str, url: str) -> Listed:
    name, modified = item["Key"][prefix.rfind("/") + 1 :], item.get("LastModified")
    version = f"{item.get('Size')} {item['ETag']}" if item.get("ETag") else None
    return Listed(url_of(f"/{item['Key']}", url), name, modified and stamp(modified), version)
