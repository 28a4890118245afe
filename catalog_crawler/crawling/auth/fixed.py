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
        if isinstance(auth, ApiKey):
            return await self._with_keys(auth)
        secret = await self._keyring.text(auth.secret)
        if isinstance(auth, Basic):
            pair = (await self._keyring.resolved(auth.username), secret) if auth.username else (secret, "")
            return Grant(basic_header(*pair, redactor))
        return Grant({"Authorization": f"Bearer {for_header(secret, f'The secret {auth.secret}')}"})

    async def _with_keys(self, auth: ApiKey) -> Grant:
        grant, cookies = Grant(), []
        for key in auth.keys:
            secret = for_header(await self._keyring.text(key.secret), f"The secret {key.secret}")
            if key.header:
                grant.headers[key.header] = f"{key.prefix.strip()} {secret}".lstrip()
            elif key.cookie:
                cookies.append(f"{key.cookie}={secret}")
            elif key.body:
                grant.body[key.body] = secret
            else:
                self._keyring.redactor.hide("secret", secret, param=key.param)
                grant.query[key.param or ""] = secret
        grant.headers |= {"Cookie": "; ".join(cookies)} if cookies else {}
        return grant


def basic_header(username: str, password: str, redactor: Redactor) -> dict[str, str]:
    encoded = b64encode(f"{username}:{password}".encode()).decode()
    redactor.hide("basic", encoded.rstrip("="))
    return {"Authorization": f"Basic {encoded}"}
