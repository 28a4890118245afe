"""Which parts of a call are tokens, how an entry refers to them, and how they are kept out of everything else."""

import json
import re
import time
from base64 import urlsafe_b64decode
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from catalog_crawler.authoring.drafting.api.calls import Call, Part
from catalog_crawler.authoring.drafting.api.exchanges import Exchange
from catalog_crawler.authoring.drafting.api.findings import Unusable
from catalog_crawler.authoring.drafting.api.ranking import name_words
from catalog_crawler.authoring.drafting.api.records import cells_of
from catalog_crawler.authoring.redaction import NAME, RANDOM, TOKEN, redacted_start
from catalog_crawler.crawling.secrets.redaction import Redactor

CURSOR_NAME = re.compile(
    r"\b(?:cursor|after|continu\w+|scroll|marker|bookmark|next|pag(?:e|ing|ination) token)\b|pagetoken"
)
_SECRET_NAME = re.compile(
    rf"{NAME}|\b(?:auth|sid|sig|sess\w*|\w*sessid|ticket|pass|pw|appid|app key|subscription key)\b"
)
_PLAIN_HEADERS = ("accept", "accept-language", "content-type", "origin", "referer", "x-requested-with")
# These name a data set or a query, however random they look.
_IDENTIFIER = re.compile(
    r"(?<!client )(?<!app )(?<!user )\b(?:ids?|uuid|guid)$|^(?:query|sha256 ?hash|operation name)$"
)
_SCHEME = re.compile(r"(?P<prefix>[A-Za-z][\w-]{1,20}) (?P<rest>\S.*)")
_SHORT_LIFE_SECONDS = 7 * 86400


def is_token(part: Part) -> bool:
    words, text = name_words(part.word), part.text
    if not isinstance(part.value, str | int) or text in ("", "true", "false") or _is_plain_header(part):
        return False
    is_sent_along = part.place in ("header", "cookie")
    if not is_sent_along and CURSOR_NAME.search(words):
        return False
    is_key = bool(re.search(r"\bkey$", words)) and (is_sent_along or len(text) >= 16 or bool(re.search(r"\d", text)))
    if _SECRET_NAME.search(words) or is_key or re.search(TOKEN, text):
        return True
    is_opaque = len(text) >= 16 and " " not in text and bool(re.search(r"\d", text))
    if is_sent_along:
        return is_opaque or (part.place == "cookie" and len(text) >= 12)
    return not _IDENTIFIER.search(words) and " " not in text and bool(re.search(RANDOM, text))


def _is_plain_header(part: Part) -> bool:
    return part.place == "header" and part.name in _PLAIN_HEADERS


def secret_of(part: Part) -> tuple[str, str]:
    """The word before it in a header, such as `Bearer`, and the secret itself."""
    scheme = _SCHEME.fullmatch(part.text) if part.place == "header" else None
    return (scheme["prefix"], scheme["rest"]) if scheme else ("", part.text)


def expires_soon(part: Part) -> bool:
    """A JSON web token says so itself."""
    try:
        claims = json.loads(urlsafe_b64decode(secret_of(part)[1].split(".")[1] + "=="))
        return bool(claims["exp"] < time.time() + _SHORT_LIFE_SECONDS)
    except (ValueError, IndexError, KeyError, TypeError):
        return False


class Tokens:
    """While it lives, no log record of this process holds a token that it has seen."""

    def __init__(self) -> None:
        self._everywhere, self._in_data = Redactor(), Redactor()
        self._seen: set[str] = set()

    def note(self, exchange: Exchange) -> None:
        for part in filter(is_token, Call.of(exchange).parts):
            # An asset's cookies may be a visitor's id or a choice, which the data can hold too.
            self.hide(part, in_data=part.place != "cookie" or bool(_SECRET_NAME.search(name_words(part.word))))

    def note_answer(self, exchange: Exchange) -> None:
        """Tokens that an answer hands out beside its records."""
        for keys, value in cells_of(exchange.document) if isinstance(exchange.document, dict) else ():
            words = name_words(" ".join(map(str, keys)))
            is_about_paging = CURSOR_NAME.search(words) or re.search(r"\b(?:pag|prev)", words)
            if isinstance(value, str) and len(value) >= 8 and re.search(NAME, words) and not is_about_paging:
                self.hide(Part("body", keys, value))

    def hide(self, part: Part, *, in_data: bool = True) -> None:
        secret, param = secret_of(part)[1], part.word if part.place == "param" else None
        for value in {secret, unquote(secret).strip('"')}:
            for redactor in (self._everywhere, self._in_data)[: 1 + in_data]:
                if (key := f"{id(redactor)} {value}") not in self._seen:
                    self._seen.add(key)
                    # A mark of its own, since one mark keeps only its latest values.
                    redactor.hide(f"token-{len(self._seen)}", value, param=param)

    def in_message(self, text: str) -> str:
        return self._everywhere.scrub(text)

    def in_address(self, url: str) -> str:
        return redacted_start(self._everywhere.scrub(url))

    def in_data(self, content: bytes) -> bytes:
        return self._in_data.mark_header(content)

    def require_absent(self, transport: dict[str, Any]) -> None:
        """The last line of defence, for a token inside a path, a list or a text."""
        written = json.dumps(transport, ensure_ascii=False)
        inner = unquote(f"{transport['url']} {transport.get('body', '')}")
        is_named = re.search(rf"(?i)(?:{NAME})[\w-]*(?:=|\"\s*:\s*\"|\"\s+)[^\s&\"]{{8,}}", inner)
        if self.in_data(written.encode()) != written.encode() or re.search(TOKEN, unquote(written)) or is_named:
            raise Unusable("needs a token in its path or inside a text, where an entry cannot put a secret")


def auth_for(tokens: Sequence[Part], source: str) -> tuple[dict[str, Any], dict[str, Part]]:
    """An entry's `auth`, and the part that each of its references stands for."""
    keys: list[dict[str, Any]] = []
    references: dict[str, Part] = {}
    for part in tokens:
        if not part.is_addressable:
            raise Unusable(f"needs a token as {part}, where an entry cannot put a secret")
        what = "token" if part.name == "authorization" else name_words(part.word).removeprefix("x ")
        reference = "env:" + re.sub(r"[^A-Z0-9]+", "_", f"{source} {what}".upper()).strip("_")
        reference = re.sub(r":(?=\d)", ":SOURCE_", reference) + (f"_{len(keys) + 1}" * (reference in references))
        prefix = {"prefix": secret_of(part)[0]} if secret_of(part)[0] else {}
        name = part.name.title() if part.place == "header" else part.name
        keys.append({part.place: name, **prefix, "secret": reference})
        references[reference] = part
    first, *others = keys
    if not others and (first.get("header"), first.get("prefix", "").lower()) == ("Authorization", "bearer"):
        return {"mode": "bearer", "secret": first["secret"]}, references
    return {"mode": "api_key", **first, **({"also": others} if others else {})}, references
