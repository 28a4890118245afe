"""What a listed file is known by from run to run. Publishers spell one file's address in many ways."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote, unquote_to_bytes, urlsplit

from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.placeholders import PLACEHOLDER

# Where the query says which file is meant.
SCRIPT = re.compile(r"[^.]*|.*\.(?:php|as[phm]x?|jsp|cgi|cfm|do|pl|html?)", re.IGNORECASE)
SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_ABOUT_THE_VISIT = re.compile(
    r"(?:utm_\w+|x-(?:amz|goog)-[\w-]+|jsessionid|phpsessid|cfid|cftoken|awsaccesskeyid|googleaccessid|key-pair-id)=.*",
    re.IGNORECASE,
)
# After a script, and where a list has several of them for one name, these may say which file is meant.
_ABOUT_THE_COPY = re.compile(
    r"(?:signature|expires|policy|token|sig|s[evptr]|spr|v|ver|version|rev|sfvrsn|_|cb)=.*", re.IGNORECASE
)
_AS_DOWNLOAD = re.compile(r"(?:download|dl)(?:=(?:[01]|true)?)?", re.IGNORECASE)


def identities(entry: Entry, urls: Iterable[str], index_url: str) -> dict[str, str]:
    """For each address of one list. Two that lead to the same file get the same."""
    # A publisher that moves to another host or scheme keeps its files; but parameters may lead to several hosts.
    home = urlsplit(PLACEHOLDER.sub("*", entry.transport.address) if entry.discovery.params else index_url).netloc
    spelt = {url: _spellings(url, home) for url in urls}
    copies = Counter(plain for plain, _ in set(spelt.values()))
    return {url: plain if copies[plain] == 1 else exact for url, (plain, exact) in spelt.items()}


def _spellings(url: str, home: str) -> tuple[str, str]:
    """Without, and with, what tells copies of a file apart."""
    parts = urlsplit(url)
    path = quote(unquote_to_bytes(SESSION_IN_PATH.sub("", parts.path)))
    place = path if parts.netloc == home else f"//{parts.netloc}{path}"
    plain = exact = [pair for pair in parts.query.split("&") if pair and not _ABOUT_THE_VISIT.fullmatch(pair)]
    if exact and not SCRIPT.fullmatch(path.rpartition("/")[2]):
        exact = [pair for pair in exact if not _AS_DOWNLOAD.fullmatch(pair)]
        plain = [pair for pair in exact if not _ABOUT_THE_COPY.fullmatch(pair)]
    return f"{place}?{'&'.join(plain)}".rstrip("?"), f"{place}?{'&'.join(exact)}".rstrip("?")
