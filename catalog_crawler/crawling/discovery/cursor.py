"""What a JSON page says about the rest of its list."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin

from catalog_crawler.crawling.requests import Ask
from catalog_crawler.reading.containers.json_records import find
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


def after_cursor(spec: Cursor, file: RawFile, document: Any, first: Ask) -> tuple[Ask | None, bool]:
    """The next request if there is one, and whether the page said in so many words that more follows."""
    found = find(spec.next, document)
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
        found = find(declared, document)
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


def _members(value: Any) -> Iterable[tuple[str, Any]]:
    return value.items() if isinstance(value, dict) else ()
