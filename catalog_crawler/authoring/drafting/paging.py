"""Whether and how a list goes on, as far as one answer shows. Only a request for the next page proves it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from catalog_crawler.authoring.drafting import paging_names as names
from catalog_crawler.authoring.drafting.files.record_fields import is_headed_list, path_of
from catalog_crawler.authoring.drafting.paging_names import plain

_CURSOR = re.compile(r"cursor|after|startingafter|(?:next|page|continuation|nextpage)token|marker")
# These are as often a post's number, a year or a filter.
_VAGUE = ("p", "from", "start", "pageid")
_OFFSETS_BY_SIZE = {"$limit": "$offset", "$top": "$skip", "rows": "start", "resultRecordCount": "resultOffset"}
# Where APIs stop when they are not asked for a size. Files of such lengths are common, so fewer count there.
_JSON_CAPS, _FILE_CAPS = (20, 25, 30, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000), (1000,)
_MOST_LEVELS = 3

Members = dict[tuple[str, ...], Any]


@dataclass(frozen=True)
class Onward:
    # Each is an entry's `discovery`, the likeliest first.
    guesses: list[dict[str, Any]]
    # Why more rows evidently exist.
    promise: str | None = None
    # Why they may.
    suspicion: str | None = None


def onward(around: Any, url: str, headers: Mapping[str, str], *, rows: int, is_json: bool = True) -> Onward:
    """`around` is the JSON document, or a mapping of what another kind of file says about its list."""
    is_pair = is_headed_list(around)
    members, query = dict(_members(around[0] if is_pair else around, ())), dict(parse_qsl(urlsplit(url).query))
    has_paths = is_json and not is_pair
    total, pages = _count(members, names.TOTALS, least=rows), _count(members, names.PAGE_COUNTS, least=1)
    in_header = names.total_in(headers)
    stated: dict[str, Any] = {"total": in_header[0]} if in_header else {}
    if has_paths and (total or pages):
        stated = {"total": path_of(total[0])} if total else {"total_pages": path_of(pages[0])} if pages else {}
    if names.links_onward(headers):
        return Onward([{"kind": "pages", "style": "link_header", **stated}], "it names a next page")
    promise = _promise(members, rows, total or in_header, pages)
    size = next((key for key, value in query.items() if names.SIZE.fullmatch(plain(key)) and value == str(rows)), None)
    is_told = total or pages or in_header or any(names.MORE.fullmatch(plain(keys[-1])) for keys in members)
    cursors = [{"style": "cursor", **cursor} for cursor in _cursors(members, query)] if has_paths else []
    suspicion = None
    if not (is_told or cursors):
        promise = promise or (size and f"that is just as many as {size} asks for")
        suspicion = "an API often stops there" if rows in (_JSON_CAPS if is_json else _FILE_CAPS) else None
    counted = _counted(members, query, size, has_more=bool(promise or suspicion))
    return Onward([{"kind": "pages", **way, **stated} for way in (*cursors, *counted)], promise, suspicion)


def from_its_start(url: str, *, counts_from_zero: bool = False) -> str:
    """The address less whatever makes it begin in the middle of its list."""
    parts, first = urlsplit(url), 0 if counts_from_zero else 1

    def is_later(pair: str) -> bool:
        key, value = plain(unquote_plus(pair.partition("=")[0])), pair.partition("=")[2]
        if re.fullmatch(r"[0-9]{1,7}", value) and key not in _VAGUE:
            return bool(names.NUMBER.fullmatch(key) or names.OFFSET.fullmatch(key)) and int(value) > first
        return bool(value and _CURSOR.fullmatch(key)) and not re.match(r"\d{4}-\d\d|\*$|%2A$", value)

    query = "&".join(pair for pair in parts.query.split("&") if not is_later(pair))
    return parts._replace(path=names.PAGE_IN_PATH.sub("1", parts.path), query=query).geturl()


def _promise(members: Members, rows: int, total: tuple[Any, int] | None, pages: tuple[Any, int] | None) -> str | None:
    if total and total[1] > rows:
        return f"it states {total[1]:,} rows"
    if pages and pages[1] > 1:
        return f"it states {pages[1]:,} pages"
    if flags := [value for keys, value in members.items() if names.MORE.fullmatch(plain(keys[-1]))]:
        return "it says that more follows" if any(flag in (True, "true") for flag in flags) else None
    # A bare `cursor` may be this page's own.
    words = [plain(keys[-1]) for keys, value in members.items() if value and isinstance(value, str)]
    is_named = any(names.NEXT.fullmatch(word) and re.search("next|token", word) for word in words)
    return "it names a next page" if is_named else None


def _members(node: Any, above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in node.items() if isinstance(node, dict) else ():
        if isinstance(value, dict) and len(above) < _MOST_LEVELS:
            yield from _members(value, (*above, key))
        else:
            yield (*above, key), value


def _count(members: Members, patterns: tuple[str, ...], *, least: int) -> tuple[tuple[str, ...], int] | None:
    for pattern in patterns:
        found = [
            (keys, int(value))
            for keys, value in members.items()
            if type(value) in (int, str)
            and re.fullmatch(r"[0-9]{1,12}", str(value))
            and re.fullmatch(pattern, plain(keys[-2] if keys[-2:] == ("total", "value") else keys[-1]))
        ]
        # A `count` that equals the page's rows may count just those.
        if found := [(keys, count) for keys, count in found if count >= least + (plain(keys[-1]) == "count")]:
            return max(found, key=lambda pair: pair[1])
    return None


def _cursors(members: Members, query: dict[str, str]) -> Iterator[dict[str, Any]]:
    for keys, value in members.items():
        if isinstance(value, list) and any(isinstance(link, dict) and link.get("rel") == "next" for link in value[:20]):
            yield {"next": f"{path_of(keys)}[?@.rel=='next'].href"}
    # Those that say "next" come before a bare `cursor`, which may be this page's own.
    for keys in sorted(members, key=lambda keys: "next" not in "".join(keys).lower()):
        value = members[keys]
        name = keys[-2] if len(keys) > 1 and keys[-1] in ("href", "url", "link") else keys[-1]
        if not names.NEXT.fullmatch(plain(re.split("[.:@]", name)[-1])) or isinstance(value, bool | list):
            continue
        is_link = re.match(r"https?://|/|\?", str(value)) or (not value and re.search("(?i)^next$|link|ur[li]", name))
        if is_link:
            yield {"next": path_of(keys)}
            continue
        bare = re.sub(r"^(?:next|end)[-_]?(.)", lambda first: first[1].lower(), name)
        sent = [key for key in query if _CURSOR.fullmatch(plain(key))]
        usual = ["page", "offset"] if type(value) is int else ["cursor", "after"]
        guesses = [*sent, *([bare] if bare != "next" else []), *usual[:1], name, *usual[1:]]
        yield from ({"next": path_of(keys), "param": param} for param in dict.fromkeys(guesses))


def _counted(members: Members, query: dict[str, str], size: str | None, *, has_more: bool) -> list[dict[str, Any]]:
    echoed = {keys[-1]: str(value) for keys, value in members.items() if type(value) in (int, str)}
    ways: list[dict[str, Any]] = []
    for key, value in (*query.items(), *echoed.items()):
        if re.fullmatch(r"[0-9]{1,7}", value) and (has_more or plain(key) not in _VAGUE):
            if names.NUMBER.fullmatch(plain(key)):
                param = key if key in query or "current" not in key.lower() else "page"
                ways.append({"style": "number", "param": param, "first": min(int(value), 1)})
            elif names.OFFSET.fullmatch(plain(key)):
                ways.append({"style": "offset", "param": key, **({"first": 1} if value == "1" else {})})
    if has_more:
        ways += [{"style": "offset", "param": _OFFSETS_BY_SIZE[size]}] if size in _OFFSETS_BY_SIZE else []
        ways.append({"style": "number", "param": "page", "first": 1})
        ways += [{"style": "offset", "param": param} for param in ("offset", "$offset", "skip")]
    params = [way["param"] for way in ways]
    return [way for index, way in enumerate(ways) if way["param"] not in params[:index]]
