import logging
import os
import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

from catalog_crawler.crawling.transports import s3
from tests.crawling.helpers import FIELDS, ONE_TRY, answer, published, refused, wire
from tests.leaks import leaks

KEYS = {"mode": "aws", "key_id": "env:S3_KEY_ID", "secret": "env:S3_SECRET"}


@pytest.fixture(scope="module")
def moto():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("BOTO_CONFIG", os.devnull)
        patch.setenv("S3_KEY_ID", "PLANTEDKEYID")
        patch.setenv("S3_SECRET", "planted-secret-key")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        yield boto3.Session("setup", "setup").client("s3", "us-east-1", endpoint_url=endpoint)
        server.stop()


class Bucket:
    def __init__(self, client, space):
        self.client, self.space, self.name = client, space, uuid.uuid4().hex
        client.create_bucket(Bucket=self.name)

    def put(self, key, content, **options):
        body = f"n\n{content}\n" if isinstance(content, int) else content
        self.client.put_object(Bucket=self.name, Key=key, Body=body.encode(), **options)

    def add(self, path, endpoint=None, auth=KEYS, **entry):
        transport = {"endpoint": endpoint or self.client.meta.endpoint_url, "region": "us-east-1"}
        self.space.add("s", f"s3://{self.name}/{path}", FIELDS, transport=transport, auth=auth, **entry)


@pytest.fixture
def bucket(moto, space):
    return Bucket(moto, space)


def test_a_prefix_is_listed_in_pages_over_several_runs_and_replays(space, bucket, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(s3, "PAGE_SIZE", 2)
    for n, name in enumerate(["a b+c.csv", "b#?%25.csv", "größe.csv"]):
        bucket.put(f"out/{name}", n)
    for key in ("out/", "out/below/x.csv", "outer.csv"):
        bucket.put(key, 99)
    bucket.add("out", discovery={"kind": "listing", "order": "name"})
    assert published(space, "-s", "LOG_LEVEL=DEBUG") == [0, 1, 2]
    assert space.run("s")["state"] == "unchanged"
    bucket.put("out/a b+c.csv", 3)
    bucket.put("out/new.csv", 4)
    assert published(space) == [0, 1, 2, 3, 4]
    bucket.client.delete_object(Bucket=bucket.name, Key="out/new.csv")
    assert space.cli("fixtures", "add", "s").code == space.cli("fixtures", "test").code == 0
    assert not leaks(space, ["PLANTEDKEYID", "planted-secret-key"], caplog)


def test_the_start_of_names_and_folders_below(space, bucket):
    for n, key in enumerate(["x/load_1.csv", "x/load_2/a.csv", "x/other.csv"]):
        bucket.put(key, n)
    bucket.add("x/load_", discovery={"kind": "listing", "recursive": True, "match": "^load"})
    assert published(space) == [0, 1]


def test_dots_in_a_key_do_not_lead_to_another_object(space, bucket, site):
    item = "<Contents><Key>x/../a.csv</Key></Contents>"
    site.serve(f"/{bucket.name}", f"<ListBucketResult><IsTruncated>false</IsTruncated>{item}</ListBucketResult>")
    site.serve(f"/{bucket.name}/x/../a.csv", "n\n1\n")
    site.serve(f"/{bucket.name}/a.csv", "n\n2\n")
    bucket.add("x/", site.url, discovery={"kind": "listing", "recursive": True})
    assert published(space) == [1]
    site.serve(f"/{bucket.name}/x/../a.csv", "n\n3\n")
    bucket.add("x/../a.csv", site.url)
    assert published(space) == [1, 3]


def test_a_large_public_object_needs_no_keys(space, bucket):
    content = "n,pad\n" + f"7,{'x' * 1000}\n" * 2000
    bucket.put("big.csv", content)
    bucket.add("big.csv", auth="anonymous")
    assert "Check auth" in refused(space)
    bucket.put("big.csv", content, ACL="public-read")
    assert "DOWNLOAD_MAXSIZE" in refused(space, "-s", "DOWNLOAD_MAXSIZE=1500000")
    assert published(space) == [7] * 2000


def test_a_missing_object_is_reported(space, bucket):
    bucket.add("gone.csv")
    assert 'is not there: "NoSuchKey' in refused(space)


def test_a_denied_endpoint_is_not_asked(space, bucket, site):
    bucket.add("a.csv", site.url)
    space.write("policy.yaml", {"denied_domains": ["127.0.0.1"]})
    assert "denied_domains" in refused(space)
    assert not site.visits


def test_wrong_keys_are_tried_once(space, bucket, site):
    for n in (1, 2, 3):
        site.serve(f"/{bucket.name}/{n}.csv", "<Error><Code>SignatureDoesNotMatch</Code></Error>", status=403)
    bucket.add("{n}.csv", site.url, discovery={"kind": "template", "params": {"n": {"range": [1, 3]}}})
    assert "refused the login with env:S3_SECRET" in refused(space)
    assert len(site.visits) == 1


@pytest.mark.parametrize(
    ("path", "route", "message"),
    [
        ("/a.csv", wire(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nn\n1"), "cut short"),
        ("", answer("<html><p>Welcome</p></html>"), "neither ends nor"),
        ("", answer("Welcome"), "could not be fetched"),
    ],
)
def test_a_bad_answer_never_passes(space, bucket, site, path, route, message):
    site.routes[f"/{bucket.name}{path}"] = route
    bucket.add(path[1:], site.url, discovery="static_path" if path else "listing", checks={"allow_empty": True})
    assert message in refused(space, *ONE_TRY)
