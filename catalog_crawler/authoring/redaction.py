"""What counts as a secret in a recording. The script in the page gets these patterns, so they are JavaScript's too."""

import re
from collections.abc import Iterable
from typing import Literal
from urllib.parse import quote, quote_plus

SecretKind = Literal["password", "card", "token"]

REMOVED = "[removed]"
# A shorter secret, such as a card's three digits, is kept out of its own event but not looked for elsewhere.
SHORTEST_SOUGHT = 4

# By the words around a form field: its label, name, id and autocomplete.
FIELDS: dict[SecretKind, str] = {
    "password": r"pass.?(?:word|wd|wort|phrase|code)|(?<![a-z])(?:pass|pwd?|psw|pin)(?![a-z])|kennwort|contrase[nñ]a"
    r"|senha|palavra.passe|mot.de.passe|wachtwoord|l[oö]senord|adgangskode|passord|salasana|has[lł]o|heslo|jelsz[oó]"
    r"|[sş]ifre|parola|пароль|密码|密碼|パスワード|비밀번호",
    "card": r"card.?(?:num|no(?![a-z]))|credit.?card|(?<![a-z])(?:cc.?(?:num|csc|exp)|cv[vc]|csc(?![a-z]))"
    r"|security.?code",
    "token": r"^(?!.*search).*(?:token|secret(?!ar)|(?:api|access|private).?key|one.?time|(?<![a-z])(?:t?otp|2fa|mfa)"
    r"(?![a-z])|verification.?code)",
}
# The name of a parameter, an attribute, a cookie or a stored item.
NAME = (
    r"token|secret(?!ar)|passw(?:or)?d|pwd|(?:api|access)[ _-]?key|sess(?:ion)?[_-]?id|[cx]srf|signature|credential"
    r"|authorization|nonce|jwt"
)
# The first group of each stays, and the rest is removed. Case does not count.
NAMED_VALUES = (
    rf"((?:{NAME})[\w.-]{{0,30}}(?:=|[\"']?\s?:\s?[\"']|:\s?(?=[^\s\d]{{0,40}}\d)))[^\s&\"'<>;,#]+",
    r"([?&#;](?:pass|pw|pin|otp|cv[vc]|card|sig)=)[^\s&\"'<>;#]+",
    r"([?&#;](?:key|code|auth|sid|session|ticket|state)=)(?=[^\s&]{0,40}\d)[^\s&\"'<>;#]{12,}",
    r"(\bbearer )[\w.~+/=-]{12,}",
    r"(://)[^\s/@?#]{1,500}(?=@)",
)
TOKEN = (
    r"(?<![\w-])(?:eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*|AKIA[A-Z0-9]{16}"
    r"|(?:gh[pousr]|github_pat|glpat|[sr]k|tok|xox[abprs])[_-](?=[\w-]{0,60}\d)[\w-]{12,})"
)
# Long, and with digits among its letters. It may as well be an id, so it is allowed in the path that a flow starts at.
RANDOM = (
    r"(?<![\w-])(?=[\w-]{32})(?=[\w-]{0,60}[a-z][A-Z])(?=(?:[\w-]{0,30}?\d[A-Za-z]){3})[\w-]+"
    r"|(?<![A-Za-z0-9])(?=[A-Za-z0-9]{20})(?=(?:[A-Za-z0-9]{0,30}?\d[A-Za-z]){2})[A-Za-z0-9]+"
)
CARD = (
    r"(?<![0-9])(?<![0-9]\.)(?:[2-6][0-9]{3}(?:[\s-]?[0-9]{4}){3}(?:[0-9]{3})?|3[0-9]{3}[\s-]?[0-9]{6}[\s-]?[0-9]{4,5})"
    r"(?![0-9])"
)


def for_the_page() -> dict[str, object]:
    patterns = {"fields": FIELDS, "name": NAME, "namedValues": NAMED_VALUES, "token": TOKEN, "random": RANDOM}
    return patterns | {"card": CARD, "removed": REMOVED, "shortest": SHORTEST_SOUGHT}


def kind_of_secret(words: str, value: str) -> SecretKind | None:
    """Of a value that was typed into a field with these words around it."""
    if kind := next((kind for kind, pattern in FIELDS.items() if re.search(pattern, words, re.IGNORECASE)), None):
        return kind
    return "card" if _without_cards(value) != value else "token" if redacted(value) != value else None


def redacted(text: str, known: Iterable[str] = ()) -> str:
    return re.sub(RANDOM, REMOVED, _without_plain_secrets(text, known))


def redacted_start(url: str, known: Iterable[str] = ()) -> str:
    place, mark, rest = _without_plain_secrets(url, known).partition("?")
    return place + mark + redacted(rest)


def _without_plain_secrets(text: str, known: Iterable[str]) -> str:
    for secret in sorted((secret for secret in known if len(secret) >= SHORTEST_SOUGHT), key=lambda s: (-len(s), s)):
        for spelling in (secret, quote(secret, safe=""), quote(secret, safe="!'()*"), quote_plus(secret, safe="*")):
            text = text.replace(spelling, REMOVED)
    for pattern in NAMED_VALUES:
        text = re.sub(pattern, rf"\g<1>{REMOVED}", text, flags=re.IGNORECASE)
    return _without_cards(re.sub(TOKEN, REMOVED, text))


def _without_cards(text: str) -> str:
    return re.sub(CARD, lambda number: REMOVED if _passes_luhn(number[0]) else number[0], text)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
