"""Private authorities and client certificates."""

import secrets
import ssl
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from tempfile import NamedTemporaryFile

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, pkcs12

from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.spec.auth import HttpAuth
from catalog_crawler.spec.errors import FetchFailed

_PEM = b"-----BEGIN"


@dataclass(frozen=True, repr=False)
class Identity:
    reference: str
    key: PrivateKeyTypes
    # The client's own certificate first.
    chain: list[x509.Certificate]

    def require_valid(self) -> None:
        own, now = self.chain[0], datetime.now(UTC)
        if not own.not_valid_before_utc <= now <= own.not_valid_after_utc:
            span = f"from {own.not_valid_before_utc:%Y-%m-%d} to {own.not_valid_after_utc:%Y-%m-%d}"
            state = "has expired" if now > own.not_valid_after_utc else "is not valid yet"
            raise FetchFailed(f"The certificate {self.reference} {state}: it runs {span}. Replace it.")


async def authorities(keyring: Keyring, reference: str) -> list[x509.Certificate]:
    content = await keyring.content(reference)
    try:
        if _PEM in content:
            return x509.load_pem_x509_certificates(content)
        return [x509.load_der_x509_certificate(content)]
    except ValueError:
        raise FetchFailed(f"{reference} is not a certificate. Give the authority's certificate as PEM.") from None


async def identity(keyring: Keyring, auth: HttpAuth) -> Identity:
    assert auth.certificate
    content = await keyring.content(auth.certificate)
    key_content = await keyring.content(auth.private_key) if auth.private_key else content
    passphrase = (await keyring.text(auth.passphrase)).encode() if auth.passphrase else None
    key: PrivateKeyTypes | None
    try:
        if _PEM in content:
            chain = x509.load_pem_x509_certificates(content)
            key = serialization.load_pem_private_key(key_content, passphrase)
        else:
            with suppress(ValueError):
                # A store that holds only text has it as base64.
                content = b64decode(b"".join(content.split()), validate=True)
            key, own, others = pkcs12.load_key_and_certificates(content, passphrase)
            chain = [own, *others] if own else others
    except (ValueError, TypeError, UnsupportedAlgorithm):
        names = " with ".join(filter(None, (auth.certificate, auth.private_key, auth.passphrase)))
        advice = "Give PEM or PKCS#12, and a passphrase if and only if the key has one."
        raise FetchFailed(f"{names} cannot be read as a certificate and its private key. {advice}") from None
    mine = [certificate for certificate in chain if key and certificate.public_key() == key.public_key()]
    if key is None or not mine:
        raise FetchFailed(f"The private key is not that of the certificate {auth.certificate}. Replace both together.")
    return Identity(auth.certificate, key, [mine[0], *(other for other in chain if other != mine[0])])


def context(trusted: list[x509.Certificate], client: Identity | None, *, trusts_system: bool) -> ssl.SSLContext:
    pem = b"".join(certificate.public_bytes(Encoding.PEM) for certificate in trusted).decode()
    tls = ssl.create_default_context(cadata=pem or None)
    if trusted and trusts_system:
        tls.load_default_certs()
    if client:
        client.require_valid()
        # Python loads a key only from a file, so it is written under a password that never leaves memory.
        password = secrets.token_hex(32).encode()
        encryption = serialization.BestAvailableEncryption(password)
        with NamedTemporaryFile(buffering=0) as file:
            file.write(client.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption))
            file.write(b"".join(certificate.public_bytes(Encoding.PEM) for certificate in client.chain))
            try:
                tls.load_cert_chain(file.name, password=password)
            except ssl.SSLError as error:
                raise FetchFailed(f"TLS cannot use {client.reference}: {error.reason}. Replace it.") from None
    return tls
