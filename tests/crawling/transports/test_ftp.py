import os
import socket
import subprocess
import threading
from contextlib import ExitStack

import pytest
from pyftpdlib.handlers import FTPHandler

from catalog_crawler.crawling.transports.ftp import says_full
from tests.crawling.helpers import FIELDS, ONE_TRY, QUICK, published, refused, wait_until
from tests.crawling.transports.file_servers import Served, certificate, ftp_server, set_secrets

EAGER = {"max_rps": 5000, "max_concurrency": 8}


@pytest.fixture
def start(tmp_path, monkeypatch):
    set_secrets(monkeypatch)
    started = []
    with ExitStack() as stack:

        def start(**options):
            started.append(stack.enter_context(ftp_server(tmp_path / "files", **options)))
            return started[-1]

        yield start
        wait_until(lambda: not any(served.connections for served in started))
        wait_until(lambda: not any(thread.name.startswith("ftp_") for thread in threading.enumerate()))


def numbered(count):
    return {"kind": "template", "params": {"n": {"range": [1, count]}}}


def sending(text):
    return lambda self, path: self.push_dtp_data(text.encode())


def fetched(served):
    return [line.rpartition("/")[2] for line in served.commands if line.startswith("RETR")]


def test_the_single_file_pattern_under_scrapy_crawl(space, start):
    served = start()
    served.put("pub/load #1 100%.csv", 1)
    transport = {"host": "127.0.0.1", "port": int(served.url.rpartition(":")[2]), "path": "/pub/load #1 100%.csv"}
    space.write("schemas/s@v1.yaml", {"schema": "s@v1", "fields": FIELDS})
    entry = {"name": "s", "owner": "o", "schema_ref": "s@v1", "container": "csv", "politeness": QUICK}
    space.write("catalog/s.yaml", entry | {"pattern": "ftp-single-file", "transport": transport})
    assert space.cli("approve", "s", "--by", "tests").code == 0
    done = space.crawl("s")
    assert done.code == 0, done.err
    assert [row["n"] for row in space.curated("s")] == [1]
    assert served.commands[0] == "USER anonymous"


def test_implicit_tls_and_the_home_folder(space, start):
    served = start(tls="implicit")
    served.put("a.csv", 1)
    served.add(space, "~/", discovery="listing")
    assert published(space) == [1]


@pytest.mark.parametrize(
    ("server", "scheme", "transport", "message"),
    [
        ({"tls": "explicit"}, "ftps", {}, "certificate is not trusted"),
        ({"tls": "explicit", "certified": "other.example"}, "ftps", {"ca": "env:FILES_CA"}, "is not trusted"),
        ({"tls": "explicit"}, "ftp", {}, "Use ftps://"),
        ({"tls": "explicit"}, "ftps", {"tls": "implicit"}, "tls: explicit"),
        ({}, "ftps", {}, "does not offer TLS"),
    ],
)
def test_no_password_is_sent_without_the_right_tls(space, start, server, scheme, transport, message):
    served = start(**server)
    served.url, served.transport = f"{scheme}:{served.url.partition(':')[2]}", transport
    served.add(space, "a.csv")
    assert message in refused(space)
    assert not served.passwords


def test_a_server_that_demands_the_tls_session_again(space, tmp_path, program, monkeypatch):
    set_secrets(monkeypatch)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    served = Served(tmp_path / "files", f"ftps://127.0.0.1:{port}", {"ca": "env:FILES_CA"}, {"mode": "anonymous"})
    for n in range(4):
        served.put(f"load {n}.csv", n)
    yes = (
        "listen run_as_launching_user anonymous_enable ssl_enable allow_anon_ssl require_ssl_reuse force_anon_data_ssl"
    )
    settings = dict.fromkeys(yes.split(), "YES") | {"listen_address": "127.0.0.1", "listen_port": port}
    settings |= {"anon_root": served.root, "rsa_cert_file": certificate(tmp_path), "seccomp_sandbox": "NO"}
    settings |= {"isolate": "NO", "isolate_network": "NO"}
    (tmp_path / "vsftpd.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    def is_up():
        assert server.poll() is None
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("vsftpd"), tmp_path / "vsftpd.conf"]) as server:
        try:
            wait_until(is_up)
            served.add(space, "~/", discovery="listing")
            assert published(space) == [0, 1, 2, 3]
        finally:
            server.terminate()


def test_three_connections_twenty_files_and_one_missing(space, start):
    served = start(most=3)
    for n in set(range(1, 21)) - {7}:
        served.put(f"{n}.csv", n)
    served.add(space, "{n}.csv", discovery=numbered(20), politeness=EAGER)
    assert '7.csv is not there: "550' in refused(space)
    assert len([path for path in space.home.glob("data/raw/s/*/*/*.csv") if path.read_text().startswith("n\n")]) == 19
    wait_until(lambda: not served.connections)
    served.put("7.csv", 7)
    assert published(space) == [*range(1, 21)]
    wait_until(lambda: not served.connections)


@pytest.mark.parametrize("words", ["530 Sorry, the maximum number of clients (1) are already connected.", "530 No."])
def test_a_second_login_that_is_refused_is_no_wrong_password(space, start, words):
    def one_at_a_time(self, line):
        if any(other.authenticated for other in served.connections):
            return self.respond(words)
        return FTPHandler.ftp_PASS(self, line)

    served = start(ftp_PASS=one_at_a_time)
    for n in range(1, 6):
        served.put(f"{n}.csv", n)
    served.add(space, "{n}.csv", discovery=numbered(5), politeness=EAGER)
    assert published(space) == [1, 2, 3, 4, 5]
    assert len(served.passwords) <= 2


@pytest.mark.parametrize(
    ("reply", "is_full"),
    [
        ("421 There are too many connections from your internet address.", True),
        ("530 Sorry, the maximum number of allowed clients (20) are already connected.", True),
        ("530 User limit reached", True),
        ("530 Login incorrect.", False),
        ("530 Maximum login attempts. Disconnecting.", False),
        ("421 Too many failed logins for this user", False),
    ],
)
def test_a_full_server_is_told_from_a_wrong_password(reply, is_full):
    assert says_full(reply) == is_full


@pytest.mark.parametrize("answer", [lambda self, _: self.close(), lambda self, line: self.respond(f"530 Not {line}!")])
def test_a_password_is_neither_sent_again_nor_shown_however_it_is_refused(space, start, answer):
    served = start(ftp_PASS=answer)
    served.add(space, "a.csv")
    assert "planted" not in refused(space)
    assert len(served.passwords) == 1


def test_a_pooled_connection_that_was_dropped_is_replaced(space, start):
    def hang_up_on_the_next_file(self, path):
        if self.__dict__.setdefault("only_file", path) != path:
            return self.close()
        return FTPHandler.ftp_SIZE(self, path)

    served = start(ftp_SIZE=hang_up_on_the_next_file)
    for n in (1, 2, 3):
        served.put(f"{n}.csv", n)
    served.add(space, "{n}.csv", discovery=numbered(3))
    assert published(space, *ONE_TRY) == [1, 2, 3]


def test_a_date_with_no_year_never_skips_a_file(space, start):
    listing = "total 1\r\n-rw-r--r-- 1 ftp ftp 4 Feb 11 08:15 load.csv\r\n"
    served = start(without=["MLSD", "MDTM", "SIZE"], ftp_LIST=sending(listing))
    served.put("load.csv", 1)
    served.add(space, transport={"settle": "0s"})
    assert published(space) == [1]
    assert space.run("s")["state"] == "unchanged"
    served.put("load.csv", 2)
    assert published(space) == [1, 2]


def test_a_dos_listing_gets_its_exact_times_from_the_server(space, start):
    listing = "03-14-25 09:05AM 412 a.csv\r\n03-15-25 09:05AM 412 b.csv\r\n03-14-25 09:05AM <DIR> old\r\n"
    served = start(without=["MLSD"], ftp_LIST=sending(listing))
    served.put("a.csv", 1, at=1_700_000_001)
    served.put("b.csv", 2)
    served.add(space)
    assert published(space) == [2, 1]
    assert space.run("s")["state"] == "unchanged"
    assert sorted(fetched(served)) == ["a.csv", "b.csv"]


@pytest.mark.parametrize(
    ("line", "shown"),
    [("LOAD.CSV;1 2/4 14-MAR-2025", "LOAD.CSV;1 2/4"), ("-rw-r--r-- 1 a a 4 Feb 11 2020 ../x.csv", "../x.csv")],
)
def test_an_unreadable_listing_is_not_an_empty_folder(space, start, line, shown):
    start(without=["MLSD"], ftp_LIST=sending(f"{line}\r\n")).add(space, checks={"allow_empty": True})
    assert shown in refused(space)


def test_a_name_cannot_carry_a_command(space, start):
    served = start()
    served.add(space, "a.csv%0D%0ADELE%20b.csv")
    assert "line break" in refused(space)
    assert not any("DELE" in line for line in served.commands)


def rewriting(self, path):
    os.utime(path, (1_600_000_000, 1_600_000_000))
    FTPHandler.ftp_RETR(self, path)


def breaking_off(self, path):
    if self.data_channel is None:
        # The command can overtake the connection that the client has just opened.
        self.call_later(0.01, breaking_off, self, path)
        return
    self.respond("150 Here it comes.")
    self.data_channel.send(b"n\n1\n")
    self.data_channel.close()
    self.respond("426 Transfer aborted.")


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"ftp_RETR": sending("n\n1\n")}, "4 of 5 bytes"),
        ({"ftp_RETR": breaking_off, "without": ["SIZE"]}, "cut short"),
        ({"ftp_RETR": rewriting}, "changed while it was read"),
        ({"ftp_RETR": lambda self, path: self.respond("150 Soon.")}, "timed out"),
    ],
)
def test_a_transfer_that_is_not_whole_never_passes(space, start, server, message):
    served = start(**server)
    served.put("a.csv", 12)
    served.add(space, "a.csv", transport={"timeout": 0.3} if message == "timed out" else {})
    assert message in refused(space, *ONE_TRY)


def test_a_withheld_file_is_not_passed_over_as_missing(space, start):
    served = start(ftp_RETR=lambda self, path: self.respond("550 Failed to open file."))
    served.put("1.csv", 1)
    served.add(space, "{n}.csv", discovery=numbered(1) | {"may_be_missing": True})
    assert "withholds" in refused(space)


def test_a_run_that_is_stopped_closes_its_connections(space, start):
    served = start(ftp_RETR=lambda self, path: self.respond("150 Soon."))
    served.put("a.csv", 1)
    served.add(space, "a.csv", transport={"timeout": 3600})
    assert "CATALOG_MAX_RUN_TIME" in refused(space, "-s", "CATALOG_MAX_RUN_TIME=0.5")
    wait_until(lambda: not served.connections)
