"""Reads the lines of MLSD and LIST. The dates in LIST lack the zone and often the year, so they are not used."""

import re
from datetime import UTC, datetime
from typing import Literal

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.sessions import Node
from catalog_crawler.spec.errors import quoted

# More than a link and the longest path that it can point to. The patterns backtrack on long lines.
_LONGEST_LINE = 5000
_UNIX = re.compile(
    r"""(?P<type>[-dlbcps])[-rwxsStTlL]{9}[+@.]?\s.*?\s(?P<size>\d+)\s+
    (?:(?:[^\d\s]\S*\s+\d{1,2}|\d{1,2}\.?\s+[^\d\s]\S*)\s+(?:\d{1,2}:\d\d(?::\d\d\s\d{4})?|\d{4})
      |\d{4}-\d\d-\d\d\s+\d\d:\d\d(?::[\d.]+)?(?:\s[+-]\d{4})?)
    \s(?P<name>.+)""",
    re.VERBOSE,
)
_DOS = re.compile(
    r"\d{2,4}[-/.]\d\d[-/.]\d{2,4}\s+\d{1,2}:\d\d(?::\d\d)?\s?(?:[AP]M)?\s+(?:<(?P<type>\w+)>|(?P<size>\d[\d,]*))\s+(?P<name>.+)"
)
_FACTS = re.compile(r"(?P<facts>(?:[^\s=;]+=[^;]*;)+) (?P<name>.+)")
_KINDS: dict[str, Literal["file", "folder", "link"]] = {
    **dict.fromkeys(("-", "file"), "file"),
    **dict.fromkeys(("d", "dir"), "folder"),
    **dict.fromkeys(("l", "junction", "symlink", "symlinkd", "os.unix=slink", "os.unix=symlink"), "link"),
}


def read_mlsd(text: str) -> list[Node]:
    return [_from_facts(line) for line in _lines(text)]


def read_list(text: str) -> list[Node]:
    return [_from_columns(line) for line in _lines(text) if not re.fullmatch(r"[Tt]otal:? [\d.,]+[KMGT]?", line)]


def exact_time(text: str) -> float | None:
    """As MDTM and MLSD write it, in UTC."""
    if not (match := re.fullmatch(r"(\d{14})(\.\d+)?", text.strip())):
        return None
    try:
        return datetime.strptime(match[1], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp() + float(match[2] or 0)
    except ValueError:
        return None


def exact_size(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,20}", text.strip()) else None


def _lines(text: str) -> list[str]:
    lines = [line.rstrip("\r") for line in text.split("\n") if line.strip()]
    if long := next((line for line in lines if len(line) > _LONGEST_LINE), None):
        raise _unreadable(long)
    return lines


def _from_facts(line: str) -> Node:
    if not (match := _FACTS.fullmatch(line)):
        raise _unreadable(line)
    facts = {name.lower(): value for name, _, value in (fact.partition("=") for fact in match["facts"].split(";"))}
    kind = facts.get("type", "").lower().partition(":")[0]
    if kind in ("cdir", "pdir") or (kind.startswith("os.") and kind not in _KINDS):
        return Node(".", "other")
    if kind not in _KINDS:
        raise _unreadable(line)
    size, modified = exact_size(facts.get("size", "")), exact_time(facts.get("modify", ""))
    return Node(match["name"], _KINDS[kind], size, modified, identity=facts.get("unique"))


def _from_columns(line: str) -> Node:
    if not (match := _UNIX.fullmatch(line) or _DOS.fullmatch(line)):
        raise _unreadable(line)
    name = match["name"].partition(" -> ")[0] if match["type"] == "l" else match["name"]
    size = exact_size((match["size"] or "").replace(",", ""))
    return Node(name, _KINDS.get((match["type"] or "-").lower(), "other"), size)


def _unreadable(line: str) -> TransferRefused:
    advice = "Name the files with static_path or template"
    return TransferRefused(f"its listing has a line that cannot be read: {quoted(line, most=200)}. {advice}")
