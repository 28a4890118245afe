import logging
import ssl
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.crawling.auth.publishers import EIGHT, SECRET, Issuer, add_pages
from tests.crawling.helpers import FIELDS, ONE_TRY, answer, published, refused
from tests.leaks import leaks
from tests.support import Site

AUTHORITY = trustme.CA()
CLIENT = AUTHORITY.issue_cert("client.example")
TRUSTING = {"ca": "file:ca.pem"}
MTLS = {"mode": "mtls", "certificate": "file:client.pem"}


@contextmanager
def https(demand):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = demand
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
    AUTHORITY.configure_trust(context)
    site = Site()
    site.socket, site.url = context.wrap_socket(site.socket, server_side=True), site.url.replace("http", "https")
    with site:
        yield site


@pytest.fixture
def site(space):
    space.write("ca.pem", AUTHORITY.cert_pem.bytes())
    space.write("client.pem", CLIENT.private_key_and_cert_chain_pem.bytes())
    with https(ssl.CERT_REQUIRED) as started:
        yield started


def test_a_certificate_goes_with_another_mode_and_is_kept_nowhere(space, site, caplog):
    caplog.set_level(logging.DEBUG)
    key = serialization.load_pem_private_key(CLIENT.private_key_pem.bytes(), None)
    certificate = x509.load_pem_x509_certificate(CLIENT.cert_chain_pems[0].bytes())
    encryption = serialization.BestAvailableEncryption(SECRET.encode())
    space.write("client.p12", pkcs12.serialize_key_and_certificates(b"c", key, certificate, None, encryption))
    issuer = Issuer(site)
    auth = issuer.auth | {"certificate": "file:client.p12", "passphrase": "env:KEY"}
    add_pages(space, site, auth, issuer.admits, transport=TRUSTING)
    add_pages(space, site, MTLS, bool, name="t", transport=TRUSTING)
    assert published(space) == published(space, name="t") == EIGHT
    assert space.cli("fixtures", "add", "t").code == 0
    key_line = CLIENT.private_key_pem.bytes().decode().splitlines()[1]
    assert not leaks(space, [SECRET, key_line], caplog, kept_in=["client.pem"])


def test_the_certificate_is_not_shown_to_another_origin(space, site):
    shown = []
    with https(ssl.CERT_OPTIONAL) as other:
        other.routes["/b"] = lambda visit: (shown.append(visit.connection.getpeercert()), visit.reply("n\n1\n"))
        site.routes["/a"] = answer("", 302, Location=f"{other.url}/b")
        space.add("s", f"{site.url}/a", FIELDS, auth=MTLS, transport=TRUSTING)
        assert published(space) == [1]
    assert shown == [None]


def test_each_missing_part_is_named(space, site):
    url = site.serve("/a", "n\n1\n")
    space.write("other.key", AUTHORITY.issue_cert("other.example").private_key_pem.bytes())
    for auth, transport, cause in [
        (MTLS, {}, "transport.ca"),
        ("anonymous", TRUSTING, "client certificate"),
        (MTLS | {"private_key": "file:other.key"}, TRUSTING, "is not that of the certificate"),
        (MTLS, {"ca": "env:KEY"}, "env:KEY is not a certificate"),
    ]:
        space.add("s", url, FIELDS, auth=auth, transport=transport)
        assert cause in refused(space, *ONE_TRY)


@pytest.mark.parametrize(("days", "severities"), [(-1, ["fault"]), (10, ["warning"]), (90, [])])
def test_doctor_tells_of_expiry(space, site, days, severities):
    client = AUTHORITY.issue_cert("client.example", not_after=datetime.now(UTC) + timedelta(days))
    space.write("client.pem", client.private_key_and_cert_chain_pem.bytes())
    space.add("s", site.url, FIELDS, auth=MTLS, transport=TRUSTING)
    done = space.cli("doctor", "--json")
    assert ([finding["severity"] for finding in done.json], done.code) == (severities, int(days < 0))
    assert days > 0 or "has expired" in refused(space)
