"""What a JSON page says about the rest of its list."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin

from catalog_crawler.crawling.requests import Ask
from catalog_crawler.reading.containers.json_records import Keys, find
from catalog_crawler.reading.containers.json_values import cell_text
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.spec.paging import Cursor
from catalog_crawler.storage.raw import RawFile

_NO_CURSOR = (None, "0", "-1", "false", "null", "None", "[]", "{}")
_BAD_STATUSES = ("error", "ERROR", "fail", "failed", "failure")
_MORE_FLAG = re.compile(r"has_?(?:more|next)(?:_?(?:pages?|results|items))?|more", re.IGNORECASE)
_LAST_FLAG = re.compile(r"(?:is_?)?last(?:_?page)?|end_?of_?stream", re.IGNORECASE)
_PAGING_MEMBER = re.compile(r"_?meta(?:data)?|pagination|paging|page_?info", re.IGNORECASE)
_ERROR_MEMBER = re.compile(r"errors?|error_?(?:message|msg|description)|exception", re.IGNORECASE)
_NEXT_MEMBER = re.compile(
    r"(?:.*[.:@])?(?:next(?:_?(?:page|records))?(?:_?(?:link|ur[li]|cursor|token|offset))?|continuation_?token)",
    re.IGNORECASE,
)
_TOTAL_MEMBER = re.compile(r"total(?:_?(?:count|results|records|rows|items|elements))?", re.IGNORECASE)
_PAGING_DEPTH = 3


def look_up(path: str, document: Any) -> list[tuple[Any, Keys]]:
    """A member's name may have dots of its own, as `@odata.nextLink` has."""
    return [(document[path], (path,))] if isinstance(document, dict) and path in document else find(path, document)


def after_cursor(spec: Cursor, file: RawFile, document: Any, first: Ask) -> tuple[Ask | None, bool]:
    """The next request if there is one, and whether the page said in so many words that more follows."""
    found = look_up(spec.next, document)
    cursor, more = found[-1][0] if found else None, more_flag(document, spec.more, spec.next)
    if more is False:
        return None, False
    if (text := cell_text(cursor)) in _NO_CURSOR or text is None:
        if more:
            raise FetchFailed(f"{file.url} says that more follows, but has no cursor at {spec.next}. Check next.")
        return None, False
    if text in (".", ".."):
        raise FetchFailed(f"The cursor of {file.url} is {quoted(text)}, which would lead elsewhere. Check next.")
    if spec.param and not re.match(r"https?://|/[^?]*\?|\?", text):
        is_structured = type(cursor) is int or (first.json_body is not None and isinstance(cursor, list | dict))
        return first.with_parameter(spec.param, cursor if is_structured else text), bool(more)
    try:
        return replace(first, url=urljoin(file.final_url, text), referrer=file.final_url), bool(more)
    except ValueError:
        raise FetchFailed(f"The next page of {file.url} is not an address: {quoted(text)}. Set param.") from None


def refuse_false_end(spec: Cursor, file: RawFile, document: Any, rows: int) -> None:
    """For a first page with no cursor. A wrong `next` never finds one, and no earlier run would show that."""
    if spec.more or spec.total or spec.total_pages or more_flag(document, None, spec.next) is False:
        return
    if not look_up(spec.next, document):
        for keys, value in _below(document):
            if _NEXT_MEMBER.fullmatch(keys[-1]) and value is not True and cell_text(value) not in _NO_CURSOR:
                raise FetchFailed(
                    f"{file.url} has nothing at {spec.next}, but seems to lead on at {quoted('.'.join(keys))}. "
                    "Correct next; if the list does end there, set total or more."
                )
    for keys, value in _below(document):
        is_about_list = _TOTAL_MEMBER.fullmatch(keys[-1]) and all(map(_PAGING_MEMBER.fullmatch, keys[:-1]))
        if is_about_list and type(value) is int and value > rows:
            raise FetchFailed(
                f"{file.url} has {rows:,} rows and no cursor, but states {'.'.join(keys)} {value:,}. If the API needs "
                f"a cursor to start with, set first; if that number does not count rows, set more: {spec.next}."
            )


def refuse_error_page(file: RawFile, document: Any) -> None:
    """For a page with no rows, which would otherwise pass for the end of the list."""
    for key, value in _members(document):
        is_error = _ERROR_MEMBER.fullmatch(key) and value and value not in ("0", "none", "ok", "OK")
        if is_error or (key in ("ok", "success") and value is False) or (key == "status" and value in _BAD_STATUSES):
            raise FetchFailed(
                f"{file.url} has no rows and reports an error: {quoted(cell_text(document), most=160)}. "
                "Run again later; if it lasts, check the entry."
            )


def more_flag(document: Any, declared: str | None, cursor_path: str = "") -> bool | None:
    """Whether the page says that more follows; None if it does not say."""
    if declared:
        found = look_up(declared, document)
        return cell_text(found[0][0]) not in (*_NO_CURSOR, "False") if found else None
    beside = cursor_path.rpartition(".")[0]
    holders = [value for value, _ in find(beside, document)] if re.fullmatch(r"[\w$.-]*\w", beside) else []
    about_paging = [value for key, value in _members(document) if _PAGING_MEMBER.fullmatch(key)]
    for holder in (*holders, document, *about_paging):
        for key, value in _members(holder):
            if isinstance(value, bool) and _MORE_FLAG.fullmatch(key):
                return value
            if isinstance(value, bool) and _LAST_FLAG.fullmatch(key):
                return not value
    return None


def _below(value: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, member in _members(value) if len(above) < _PAGING_DEPTH else ():
        yield (*above, key), member
        yield from _below(member, (*above, key))


def _members(value: Any) -> Iterable[tuple[str, Any]]:
    return value.items() if isinstance(value, dict) else ()
