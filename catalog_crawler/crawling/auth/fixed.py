"""Credentials that go with every request as they are: keys, tokens and passwords."""

from base64 import b64encode

from catalog_crawler.crawling.auth.grant import Grant, Login, for_header
from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.crawling.secrets.redaction import Redactor
from catalog_crawler.spec.auth import ApiKey, Basic, Bearer


class FixedLogin(Login):
    def __init__(self, auth: ApiKey | Basic | Bearer, keyring: Keyring) -> None:
        self._auth, self._keyring = auth, keyring

    async def obtain(self, stale: Grant | None, own_origin: str | None) -> Grant:
        auth, redactor = self._auth, self._keyring.redactor
        secret = await self._keyring.text(auth.secret)
        if isinstance(auth, Basic):
            pair = (await self._keyring.resolved(auth.username), secret) if auth.username else (secret, "")
            return Grant(basic_header(*pair, redactor))
        secret = for_header(secret, f"The secret {auth.secret}")
        if isinstance(auth, Bearer):
            return Grant({"Authorization": f"Bearer {secret}"})
        if auth.header:
            return Grant({auth.header: f"{auth.prefix.strip()} {secret}".lstrip()})
        redactor.hide("secret", secret, param=auth.param)
        return Grant(query={auth.param or "": secret})


def basic_header(username: str, password: str, redactor: Redactor) -> dict[str, str]:
    encoded = b64encode(f"{username}:{password}".encode()).decode()
    redactor.hide("basic", encoded.rstrip("="))
    return {"Authorization": f"Basic {encoded}"}
