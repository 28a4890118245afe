"""A small OpenID Connect provider, on a loopback site."""

import hashlib
import secrets
import time
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qsl, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

CLIENT, SECRET, AUDIENCE = "console", "the-clients-secret", "catalog-agents"


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


class Provider:
    def __init__(self, site):
        self.site, self.keys, self._codes = site, {"first": new_key()}, {}
        # What its next ID token says, over the defaults.
        self.claims = {}
        endpoints = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
        configuration = {"issuer": site.url} | {name: site.url + path for name, path in endpoints.items()}
        site.serve("/.well-known/openid-configuration", configuration, "application/json")
        site.routes |= {"/authorize": self._authorize, "/token": self._token, "/keys": self._keys}

    @property
    def policy(self):
        return {
            "issuer": self.site.url,
            "client_id": CLIENT,
            "client_secret": "env:CLIENT_SECRET",
            "roles": {"analysts": "author", "leads": "approver"},
            "entitlements": {"leads": ["paid"]},
            "agent_audience": AUDIENCE,
        }

    def signed(self, key=None, kid="first", algorithm="ES256", **claims):
        whole = {"iss": self.site.url, "sub": "7", "aud": AUDIENCE, "exp": time.time() + 600} | claims
        whole = {name: value for name, value in whole.items() if value is not None}
        return jwt.encode(whole, None if algorithm == "none" else key or self.keys[kid], algorithm, {"kid": kid})

    def _keys(self, visit):
        public = jwt.algorithms.ECAlgorithm.to_jwk
        visit.reply({"keys": [public(key.public_key(), as_dict=True) | {"kid": kid} for kid, key in self.keys.items()]})

    def _authorize(self, visit):
        self._codes[code := secrets.token_hex()] = asked = visit.query
        back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
        visit.reply("", 302, {"Location": back})

    def _token(self, visit):
        form = dict(parse_qsl(visit.body.decode()))
        asked, proof = self._codes.pop(form["code"], None), hashlib.sha256(form["code_verifier"].encode()).digest()
        is_client = visit.headers["Authorization"] == "Basic " + b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        given = urlsafe_b64encode(proof).decode().rstrip("="), "S256", form["redirect_uri"]
        keys = "code_challenge", "code_challenge_method", "redirect_uri"
        if not (asked and is_client and given == tuple(asked[key] for key in keys)):
            return visit.reply({"error": "invalid_grant"}, 400)
        person = {"aud": CLIENT, "nonce": asked["nonce"], "email": "lead@port.example", "groups": ["analysts", "leads"]}
        return visit.reply({"id_token": self.signed(**person | self.claims)})
