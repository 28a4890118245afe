"""The cursor from one JSON page to the next."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin

from catalog_crawler.crawling.requests import Ask
from catalog_crawler.reading.containers.json_records import find
from catalog_crawler.reading.containers.json_values import cell_text
from catalog_crawler.spec.discovery import Cursor
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.storage.raw import RawFile

_NO_CURSOR = (None, "0", "-1", "false", "null", "None", "[]", "{}")
_MORE_FLAG = re.compile(r"has_?(?:more|next)(?:_?(?:pages?|results|items))?|more", re.IGNORECASE)


def after_cursor(spec: Cursor, file: RawFile, document: Any, first: Ask) -> tuple[Ask | None, bool]:
    """The next request if there is one, and whether the page said in so many words that more follows."""
    found = find(spec.next, document)
    cursor, more = found[-1][0] if found else None, _more_flag(spec, document)
    if more is False:
        return None, False
    if (text := cell_text(cursor)) in _NO_CURSOR or text is None:
        if more:
            raise FetchFailed(f"{file.url} says that more follows, but has no cursor at {spec.next}. Check next.")
        return None, False
    if spec.param and not re.match(r"https?://|/[^?]*\?|\?", text):
        is_structured = type(cursor) is int or (first.json_body is not None and isinstance(cursor, list | dict))
        return first.with_parameter(spec.param, cursor if is_structured else text), bool(more)
    try:
        return replace(first, url=urljoin(file.final_url, text), referrer=file.final_url), bool(more)
    except ValueError:
        raise FetchFailed(f"The next page of {file.url} is not an address: {quoted(text)}. Set param.") from None


def _more_flag(spec: Cursor, document: Any) -> bool | None:
    if spec.more:
        found = find(spec.more, document)
        return cell_text(found[0][0]) not in (*_NO_CURSOR, "False") if found else None
    beside = spec.next.rpartition(".")[0]
    holders = [value for value, _ in find(beside, document)] if re.fullmatch(r"[\w$.-]*\w", beside) else []
    for holder in (*holders, document):
        for key, value in holder.items() if isinstance(holder, dict) else ():
            if isinstance(value, bool) and _MORE_FLAG.fullmatch(key):
                return value
    return None
