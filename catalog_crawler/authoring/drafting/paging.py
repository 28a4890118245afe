"""How a JSON list goes on, as far as one answer shows. Only a request for the next page proves it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from catalog_crawler.authoring.drafting.files.record_fields import path_of

_NEXT = re.compile(
    r"(?:.*[.:@])?(?:next(?:page|records)?(?:link|ur[li]|href|cursor|token|offset|number)?|continuation(?:token)?"
    r"|endcursor|after|cursor)"
)
_TOTAL = re.compile(r"total(?:count|results|records|rows|items|elements|entries)?|count|numfound|.*odata.count")
_TOTAL_PAGES = re.compile(r"totalpages|pages|lastpage|pagecount|n(?:um|b)pages")
_PAGE = re.compile(r"page(?:no|nr|num|number|index)?|currentpage|p")
_OFFSET = re.compile(r"offset|\$?skip|start(?:at|index|row)?|resultoffset|from")
_CURSOR = re.compile(r"cursor|after|startingafter|(?:next|page|continuation|nextpage)token|marker")
_MORE = re.compile(r"has(?:more|next)(?:pages?|results|items)?|more|exceededtransferlimit")
_MOST_LEVELS = 3

Members = dict[tuple[str, ...], Any]


def json_paging(document: Any, url: str, headers: Mapping[str, str] = {}, *, rows: int) -> dict[str, Any] | None:
    return next(json_pagings(document, url, headers, rows=rows), None)


def json_pagings(document: Any, url: str, headers: Mapping[str, str], *, rows: int) -> Iterator[dict[str, Any]]:
    """Each is an entry's `discovery`, the likeliest first. None if the list seems whole."""
    members, query = dict(_members(document, ())), dict(parse_qsl(urlsplit(url).query))
    total, pages = _count(members, _TOTAL, least=rows), _count(members, _TOTAL_PAGES, least=1)
    stated: dict[str, Any] = {"total": path_of(total)} if total else {"total_pages": path_of(pages)} if pages else {}
    if not stated and headers.get("x-total-count", "").isdigit():
        stated = {"total": {"header": "X-Total-Count"}}
    if re.search(r"""rel=["']?next\b""", headers.get("link", "")):
        yield {"kind": "pages", "style": "link_header", **stated}
        return
    cursors = list(_cursors(members, query))
    yield from ({"kind": "pages", "style": "cursor", **cursor, **stated} for cursor in cursors)
    has_more = any(value is True for keys, value in members.items() if _MORE.fullmatch(_plain(keys[-1])))
    has_more |= bool((total and members[total] > rows) or (pages and members[pages] > 1))
    has_more |= "header" in stated.get("total", "") and int(headers["x-total-count"]) > rows
    counted = list(_counted(members, query, has_more=has_more))
    yield from ({"kind": "pages", **way, **stated} for way in counted)


def _plain(key: str) -> str:
    return re.sub(r"[-_]", "", key.lower())


def _members(node: Any, above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in node.items() if isinstance(node, dict) else ():
        if isinstance(value, dict) and len(above) < _MOST_LEVELS:
            yield from _members(value, (*above, key))
        else:
            yield (*above, key), value


def _count(members: Members, name: re.Pattern[str], *, least: int) -> tuple[str, ...] | None:
    found = [keys for keys, value in members.items() if name.fullmatch(_plain(keys[-1])) and type(value) is int]
    # A `count` that equals the page's rows may count just those.
    found = [keys for keys in found if members[keys] >= least + (_plain(keys[-1]) == "count")]
    return max(found, key=lambda keys: members[keys], default=None)


def _cursors(members: Members, query: dict[str, str]) -> Iterator[dict[str, Any]]:
    for keys, value in members.items():
        if isinstance(value, list) and any(isinstance(link, dict) and link.get("rel") == "next" for link in value[:20]):
            yield {"next": f"{path_of(keys)}[?@.rel=='next'].href"}
    # Those that say "next" come before a bare `cursor`, which may be this page's own.
    for keys in sorted(members, key=lambda keys: "next" not in "".join(keys).lower()):
        value = members[keys]
        name = keys[-2] if len(keys) > 1 and keys[-1] in ("href", "url", "link") else keys[-1]
        if not _NEXT.fullmatch(_plain(name)) or isinstance(value, bool | list):
            continue
        is_link = re.match(r"https?://|/|\?", str(value)) or (not value and re.search("(?i)^next$|link|ur[li]", name))
        if is_link:
            yield {"next": path_of(keys)}
            continue
        bare = re.sub(r"^(?:next|end)[-_]?(.)", lambda first: first[1].lower(), name)
        sent = [key for key in query if _CURSOR.fullmatch(_plain(key))]
        usual = ["page", "offset"] if type(value) is int else ["cursor", "after"]
        guesses = [*sent, *([bare] if bare != "next" else []), *usual[:1], name, *usual[1:]]
        yield from ({"next": path_of(keys), "param": param} for param in dict.fromkeys(guesses))


def _counted(members: Members, query: dict[str, str], *, has_more: bool) -> Iterator[dict[str, Any]]:
    echoed = {keys[-1]: str(value) for keys, value in members.items() if type(value) is int}
    ways: list[dict[str, Any]] = []
    for key, value in (*query.items(), *echoed.items()):
        # Such a short or common name counts only beside a sign that the list goes on.
        is_vague = _plain(key) in ("p", "from", "start") and not has_more
        if value.isdigit() and len(value) < 8 and not is_vague:
            if _PAGE.fullmatch(_plain(key)):
                param = key if key in query or "current" not in key.lower() else "page"
                ways.append({"style": "number", "param": param, "first": min(int(value), 1)})
            elif _OFFSET.fullmatch(_plain(key)):
                ways.append({"style": "offset", "param": key, **({"first": 1} if value == "1" else {})})
    if has_more:
        ways += [{"style": "number", "param": "page", "first": 1}, {"style": "offset", "param": "offset"}]
    params = [way["param"] for way in ways]
    yield from (way for index, way in enumerate(ways) if way["param"] not in params[:index])
