import gzip
import socket
import ssl
import struct
import time
import zlib

import pytest
import trustme

from catalog_crawler.crawling import http
from tests.crawling.helpers import FIELDS, NO_ROBOTS, ONE_TRY, ROWS, answer, in_turn, published, refused, silent, wire
from tests.support import Site, field

OK = b"HTTP/1.1 200 OK\r\n"


def dripping(start):
    def route(visit):
        visit.wfile.write(start)
        while True:
            visit.wfile.write(b"1")
            time.sleep(0.05)

    return route


def reset_after_whole_lines(visit):
    # More than the sockets' buffers hold, so the client has begun to read by the time of the reset.
    visit.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nn\n" + (b"0" * 1022 + b"1\n") * 2**14)
    visit.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    visit.rfile.close()
    visit.connection.close()


def gzipped(body):
    return answer(body, Content_Encoding="gzip")


@pytest.mark.parametrize(
    ("route", "said"),
    [
        (wire(b""), "disconnected"),
        (wire(b"\x00\x1b[31mSSH-2.0\r\n\r\n"), "not valid HTTP"),
        (wire(OK + b"Content-Length: many\r\n\r\nn\n1\n"), "not valid HTTP"),
        (wire(OK + b"Content-Length: 99\r\n\r\nn\n1\n"), "cut short"),
        (wire(OK + b"Content-Ty"), "could not be fetched"),
        (wire(OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nn\n1\n\r\n"), "cut short"),
        (wire(OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nn\n1\n\r\nxyz\r\n"), "could not be fetched"),
        (gzipped(gzip.compress(ROWS.encode())[:-4]), "cut short"),
        (wire(OK + b"Transfer-Encoding: identity\r\n\r\nn\n1"), "cut short"),
        (reset_after_whole_lines, "was reset"),
        (gzipped(ROWS), "damaged"),
        (answer(ROWS, Content_Encoding="br"), "not asked for"),
    ],
)
def test_bad_answer_fails_the_run_and_the_next_one_works(site, space, route, said):
    site.routes["/d.csv"] = route
    space.add("s", f"{site.url}/d.csv", FIELDS)
    diagnosis = refused(space, *ONE_TRY)
    assert said in diagnosis and "/d.csv" in diagnosis and diagnosis.isprintable()
    site.serve("/d.csv", ROWS)
    assert published(space) == [1, 2, 3]


@pytest.mark.parametrize("route", [silent, dripping(OK + b"X: "), dripping(OK + b"\r\nn\n")])
def test_silent_or_dripping_server_fails_and_earlier_data_stays(site, space, route):
    space.add("s", site.serve("/d.csv", ROWS), FIELDS, politeness=NO_ROBOTS)
    published(space)
    site.routes["/d.csv"] = route
    assert "timed out" in refused(space, *ONE_TRY, "-s", "DOWNLOAD_TIMEOUT=0.3")


def test_entry_sets_its_own_timeout(site, space):
    site.routes["/d.csv"] = silent
    space.add("s", f"{site.url}/d.csv", FIELDS, transport={"timeout": 0.2}, politeness=NO_ROBOTS)
    assert "0.2 s" in refused(space, *ONE_TRY)


def test_refused_connection_is_named(space):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        space.add("s", f"http://127.0.0.1:{unheard.getsockname()[1]}/d.csv", FIELDS)
        assert "Cannot connect" in refused(space, *ONE_TRY)


def test_cut_body_is_fetched_again_from_its_start(site, space):
    site.routes["/d"] = in_turn(wire(OK + b"Content-Length: 9000000\r\n\r\nn\n" + b"7\n" * 2**20), answer(ROWS))
    space.add("s", f"{site.url}/d", FIELDS)
    assert published(space) == [1, 2, 3]


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress), (None, bytes)])
def test_large_body_lands_whole_less_its_compression(site, space, encoding, pack):
    body = ("n,text\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(3000))).encode()
    url = site.serve("/d.csv", pack(body), headers={"Content-Encoding": encoding})
    space.add("s", url, [*FIELDS, field("text")])
    assert published(space) == list(range(3000))
    assert next(space.home.glob("data/raw/**/*.csv")).read_bytes() == body


@pytest.mark.parametrize("length", [None, 99_999])
def test_body_over_the_limit_is_refused_without_a_retry(site, space, length):
    space.add("s", site.serve("/d.csv", "n\n" * 5000, headers={"Content-Length": length}), FIELDS)
    assert "DOWNLOAD_MAXSIZE" in refused(space, "-s", "DOWNLOAD_MAXSIZE=1000")
    assert len(site.pages_visited) == 1


@pytest.fixture
def authority():
    http._tls_context.cache_clear()
    yield trustme.CA()
    http._tls_context.cache_clear()


@pytest.mark.parametrize(("trusted", "name"), [(True, "127.0.0.1"), (False, "127.0.0.1"), (True, "other.example")])
def test_tls_needs_a_trusted_certificate_for_that_host(space, authority, monkeypatch, trusted, name):
    site, context = Site(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    site.socket = context.wrap_socket(site.socket, server_side=True)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(space.write("ca.pem", authority.cert_pem.bytes())))
    with site:
        space.add("s", site.serve("/d.csv", ROWS).replace("http:", "https:"), FIELDS)
        if trusted and name == "127.0.0.1":
            assert published(space) == [1, 2, 3]
        else:
            assert "TLS certificate is not trusted" in refused(space)
            assert not site.visits
