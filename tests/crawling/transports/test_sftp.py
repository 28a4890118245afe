import logging
from contextlib import ExitStack

import asyncssh
import pytest

from catalog_crawler.crawling.transports import files
from tests.crawling.helpers import ONE_TRY, published, refused, wait_until
from tests.crawling.transports.file_servers import HOST_KEY, USER_KEY, set_secrets, sftp_server
from tests.leaks import leaks

OTHER_KEY = asyncssh.generate_private_key("ecdsa-sha2-nistp256")
PUBLIC = HOST_KEY.export_public_key().decode().strip()
BY_KEY = {"mode": "ssh_key", "username": "ann", "secret": "env:SSH_KEY", "passphrase": "env:SSH_PASSPHRASE"}


@pytest.fixture
def start(tmp_path, monkeypatch):
    set_secrets(monkeypatch)
    with ExitStack() as stack:

        def start(**options):
            served = stack.enter_context(sftp_server(tmp_path / "files", **options))
            stack.callback(wait_until, lambda: not served.connections)
            served.put("a.csv", 12)
            return served

        yield start


def test_a_key_with_a_passphrase_logs_in_and_is_written_nowhere(space, start, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    key = USER_KEY.export_private_key("pkcs8-pem", "planted-phrase").decode()
    monkeypatch.setenv("SSH_KEY", key)
    monkeypatch.setenv("SSH_PASSPHRASE", "wrong-phrase")
    start().add(space, "~/a.csv", auth=BY_KEY)
    assert "env:SSH_KEY cannot be read" in refused(space)
    monkeypatch.setenv("SSH_PASSPHRASE", "planted-phrase")
    assert published(space, "-s", "LOG_LEVEL=DEBUG") == [12]
    assert space.cli("fixtures", "add", "s").code == 0
    assert not leaks(space, ["planted-phrase", "wrong-phrase", key.splitlines()[2]], caplog)


@pytest.mark.parametrize(
    "pinned", [PUBLIC, OTHER_KEY.get_fingerprint(), [f"SHA256:{'A' * 43}", PUBLIC]], ids=["key", "fingerprint", "list"]
)
def test_any_of_the_servers_keys_may_be_pinned(space, start, pinned):
    start(host_keys=[HOST_KEY, OTHER_KEY]).add(space, "a.csv", transport={"host_key": pinned})
    assert published(space) == [12]


def test_known_hosts_holds_for_its_host_and_can_revoke(space, start, monkeypatch):
    served = start()
    served.add(space, "a.csv", transport={"host_key": [], "known_hosts": "env:KNOWN"})
    line = f"[127.0.0.1]:{served.url.rpartition(':')[2]} {PUBLIC}\n"
    for untrusting in (f"other.example {PUBLIC}\n", f"{line}@revoked {line}"):
        monkeypatch.setenv("KNOWN", untrusting)
        assert "no credentials were sent" in refused(space)
    monkeypatch.setenv("KNOWN", line)
    assert published(space) == [12]


@pytest.mark.parametrize(
    ("pinned", "finding"),
    [([], "is not known"), (OTHER_KEY.get_fingerprint(), "has changed")],
    ids=["unknown", "changed"],
)
def test_a_strange_host_key_gets_no_credentials(space, start, tmp_path, monkeypatch, pinned, finding):
    served = start()
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/known_hosts").write_text(f"* {PUBLIC}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    served.add(space, "a.csv", transport={"host_key": pinned})
    diagnosis = refused(space)
    assert finding in diagnosis
    assert HOST_KEY.get_fingerprint() in diagnosis
    assert not served.commands + served.passwords


def test_the_users_own_keys_and_settings_take_no_part(space, start, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    USER_KEY.write_private_key(tmp_path / ".ssh/id_ed25519")
    (tmp_path / ".ssh/config").write_text("ProxyCommand false\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FILES_PASSWORD", "not-the-password")
    start().add(space, "a.csv")
    assert "permission denied" in refused(space)


def test_a_server_that_takes_one_connection(space, start):
    served = start(most=1)
    for n in range(5):
        served.put(f"b{n}.csv", n)
    served.add(space, politeness={"max_rps": 5000, "max_concurrency": 4})
    assert published(space, *ONE_TRY) == [12, 0, 1, 2, 3, 4]


def forbidding(self, *_):
    raise PermissionError(13, "Permission denied")


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"read": lambda self, file, offset, size: b"n\n1\n"[offset:]}, "4 of 5 bytes"),
        ({"read": lambda self, *_: self.connection.abort() or b""}, "connection was lost"),
        ({"open": forbidding}, "withholds"),
    ],
)
def test_a_file_that_does_not_come_whole_never_passes(space, start, server, message):
    start(**server).add(space, "a.csv")
    assert message in refused(space, *ONE_TRY)


def test_a_missing_extra_says_what_to_install(space, start, monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda name: None)
    start().add(space, "a.csv")
    assert "catalog-crawler[sftp]" in refused(space)
