"""What a sample's address says: a name for the source, a date, and a key that must not be written down."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, unquote_plus, urlsplit

from catalog_crawler.authoring.redaction import NAME, TOKEN
from catalog_crawler.spec.errors import InvalidRequest, listed

_SCHEMES = ("http", "https", "ftp", "ftps", "sftp", "s3")
_SECRET = re.compile(rf"{NAME}|^(?:pass|pw|sig|app_?id|app_?key|subscription.?key|auth_?key)$", re.IGNORECASE)
_MAYBE_SECRET = re.compile(r"key|code|auth|sid|session|ticket", re.IGNORECASE)
_PAGING = re.compile(r"page|next|continu|cursor|skip", re.IGNORECASE)
_VAGUE = ("", "index", "default", "api", "data", "download", "export", "latest", "list", "view", "json", "csv")
_YEAR, _MONTH, _DAY = r"(?P<Y>(?:19|20)\d\d)", r"(?P<m>0[1-9]|1[0-2])", r"(?P<d>0[1-9]|[12]\d|3[01])"
# A day of 12 or less at the front could be a month.
_LATE_DAY = r"(?P<d>1[3-9]|2\d|3[01])"
_DATES = [
    re.compile(rf"(?<![0-9]){pattern}(?![0-9])")
    for pattern in (
        rf"{_YEAR}(?P<gap>[-_/.]?){_MONTH}(?P=gap){_DAY}",
        rf"{_LATE_DAY}(?P<gap>[-_/.]?){_MONTH}(?P=gap){_YEAR}",
        rf"{_MONTH}(?P<gap>[-_/.]?){_LATE_DAY}(?P=gap){_YEAR}",
        rf"{_YEAR}[-_/]?{_MONTH}",
    )
]


@dataclass(frozen=True)
class Address:
    # Without its secret.
    url: str
    auth: dict[str, Any] | None = None
    secrets: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Dated:
    template: str
    day: date
    period: str


def is_address(text: str) -> bool:
    return re.match(r"\s*[A-Za-z][A-Za-z0-9+]{1,15}://", text) is not None


def address_of(given: str, name: str) -> Address:
    try:
        parts = urlsplit(given.strip())
        is_usable = parts.scheme in _SCHEMES and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise InvalidRequest(f"That is not an address to sample. It starts with {listed(_SCHEMES)} and names a host.")
    pairs = [(pair, *map(unquote_plus, pair.partition("=")[::2])) for pair in parts.query.split("&")]
    keys = {key: value for _, key, value in pairs if _is_secret(key, value)}
    if len(keys) + bool(parts.username) > 1 or re.search(TOKEN, parts.path):
        raise InvalidRequest(
            "The address is signed, or has a token in its path, and an entry may not hold either. "
            "Download the file and propose that, then write its transport and auth by hand."
        )
    query = "&".join(pair for pair, key, _ in pairs if key not in keys)
    # An entry would take braces for a placeholder.
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment=_route(parts.fragment)).geturl()
    url = url.replace("{", "%7B").replace("}", "%7D")
    for key, value in keys.items():
        reference = _variable(name, key)
        return Address(url, {"mode": "api_key", "param": key, "secret": reference}, {reference: value})
    if not parts.username:
        return Address(url)
    reference, user = _variable(name, "password"), unquote(parts.username)
    auth = {"mode": "basic" if parts.scheme.startswith("http") else "password", "username": user, "secret": reference}
    if not parts.password and auth["mode"] == "basic":
        return Address(url, {"mode": "basic", "secret": reference}, {reference: user})
    return Address(url, auth, {reference: unquote(parts.password)} if parts.password else {})


def _route(fragment: str) -> str:
    """`#/vessels` chooses what a page's scripts show. A login's answer stands there too, and is dropped."""
    has_secret = re.search(TOKEN, fragment) or any(_is_secret(*pair) for pair in re.findall(r"(\w+)=([^&]*)", fragment))
    return fragment if fragment.startswith(("/", "!")) and not has_secret else ""


def _is_secret(key: str, value: str) -> bool:
    if not value or _PAGING.search(key):
        return False
    is_random = len(value) >= 12 and re.search(r"\d", value) and re.search(r"[A-Za-z]", value) and " " not in value
    is_key = key.lower() == "key" and len(value) >= 8
    return bool(
        _SECRET.search(key) or re.search(TOKEN, value) or is_key or (_MAYBE_SECRET.fullmatch(key) and is_random)
    )


def _variable(name: str, what: str) -> str:
    variable = re.sub(r"[^A-Z0-9]+", "_", f"{name}_{what}".upper()).strip("_")
    return f"env:{'_' * variable[0].isdigit()}{variable}"


def name_from(place: str) -> str:
    """The last telling part of an address or a path, less its dates."""
    try:
        parts = urlsplit(place if is_address(place) else "")
    except ValueError:
        return "source"
    for step in reversed(PurePosixPath(unquote(parts.path) if parts.scheme else place).parts):
        stem = re.sub(r"(?:\.[A-Za-z][A-Za-z0-9]{0,6})+$", "", step)
        words = [word for word in re.findall(r"[a-z0-9]+", stem.lower()) if not re.fullmatch(r"v?\d+", word)]
        if (name := "-".join(words)[:60].strip("-")) not in _VAGUE or (name and not parts.scheme):
            return name
    host = re.findall(r"[a-z][a-z0-9-]*", (parts.hostname or "").removeprefix("www.").rpartition(".")[0])
    return "-".join(host)[:60] or "source"


def dated(url: str) -> Dated | None:
    """The address as a template, if it names one day or month, however often."""
    origin = "/".join(url.split("/")[:3])
    rest, days, months = url[len(origin) :], set(), set()

    def placeholder(match: re.Match[str]) -> str:
        parts, layout = {code: int(text) for code, text in match.groupdict().items() if code != "gap"}, match[0]
        for code in sorted(parts, key=match.start, reverse=True):
            layout = f"{layout[: match.start(code) - match.start()]}%{code}{layout[match.end(code) - match.start() :]}"
        months.add((parts["Y"], parts["m"]))
        days.update([parts["d"]] if "d" in parts else [])
        return "{date}" if layout == "%Y-%m-%d" else f"{{date:{layout}}}"

    for pattern in _DATES:
        rest = pattern.sub(placeholder, rest)
    if len(months) != 1 or len(days) > 1:
        return None
    (year, month), period = months.pop(), "day" if days else "month"
    try:
        return Dated(origin + rest.replace(f"/{year}/", "/{date:%Y}/"), date(year, month, min(days, default=1)), period)
    except ValueError:
        return None
