import logging
import socket
import subprocess

import boto3
import hvac
import pytest
from moto.server import ThreadedMotoServer

from catalog_crawler.crawling.secrets.stores import as_text, read_bytes
from catalog_crawler.spec.errors import FetchFailed
from tests.crawling.helpers import FIELDS, published, wait_until
from tests.leaks import leaks

OLD, NEW = "f1rst-value-of-the-key", "s3cond-value-of-the-key"


def failure(space, reference):
    with pytest.raises(FetchFailed) as caught:
        as_text(reference, read_bytes(reference, space.home))
    assert reference in str(caught.value)
    return str(caught.value)


def assert_rotates(space, site, caplog, reference, store):
    discovery = {"snapshot_on_pull": True}
    space.add(
        "s", site.serve("/a", "n\n1\n"), FIELDS, auth={"mode": "bearer", "secret": reference}, discovery=discovery
    )
    for value in (OLD, NEW):
        store(value)
        with caplog.at_level(logging.DEBUG):
            published(space)
        assert site.pages_visited[-1].headers["Authorization"] == f"Bearer {value}"
    assert not leaks(space, [OLD, NEW], caplog)


@pytest.mark.parametrize("content", [b"a b ", b"a b \n \n", b"\xef\xbb\xbfa b \r\n", "a b \r\n".encode("utf-16")])
def test_what_an_editor_adds_is_not_part_of_the_secret(space, content):
    space.write("key", content)
    assert as_text("file:key", read_bytes("file:key", space.home)) == "a b "


def test_files_that_cannot_be_secrets(space):
    space.write("binary", b"\xff\x00")
    causes = {"gone": "No such file", "catalog": "plain file", "binary": "UTF-8", "data/private/x": "no entry may"}
    for path, cause in causes.items():
        assert cause in failure(space, f"file:{path}")


def test_vault(space, site, caplog, monkeypatch, program, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    flags = ["-dev", "-dev-root-token-id=root", "-dev-no-store-token", f"-dev-listen-address={address}"]
    monkeypatch.setenv("VAULT_ADDR", f"http://{address}")
    monkeypatch.setenv("VAULT_TOKEN", "root")
    log = tmp_path / "vault.log"
    with log.open("w") as out, subprocess.Popen([program("vault"), "server", *flags], stdout=out, stderr=out) as vault:
        try:
            wait_until(lambda: "Root Token" in log.read_text() or vault.poll() is not None)
            put = hvac.Client().secrets.kv.v2.create_or_update_secret
            assert_rotates(space, site, caplog, "vault:secret/port/api#key", lambda v: put("port/api", {"key": v}))
            assert read_bytes("vault:secret/port/api", space.home) == NEW.encode()
            assert "one of: key" in failure(space, "vault:secret/port/api#other")
            assert "is not in Vault" in failure(space, "vault:secret/gone#key")
            monkeypatch.setenv("VAULT_TOKEN", "expired")
            assert "Check VAULT_TOKEN" in failure(space, "vault:secret/port/api#key")
        finally:
            vault.kill()
    assert "is up and unsealed" in failure(space, "vault:secret/port/api#key")


def test_secrets_manager(space, site, caplog, monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        settings = {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "EC2_METADATA_DISABLED": "true",
        }
        settings |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "eu-west-1"}
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        client = boto3.Session().client("secretsmanager", "eu-west-1")
        arn = client.create_secret(Name="port/api", SecretString="plain")["ARN"]
        assert read_bytes(f"aws:{arn}", space.home) == b"plain"
        assert "not a JSON object" in failure(space, "aws:port/api#key")
        assert "ResourceNotFound" in failure(space, "aws:gone")

        def store(value):
            client.put_secret_value(SecretId=arn, SecretString=f'{{"key": "{value}", "other": 1}}')

        assert_rotates(space, site, caplog, "aws:port/api#key", store)
    finally:
        server.stop()
