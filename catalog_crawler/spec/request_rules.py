"""Whether an entry's transport, auth and discovery fit each other."""

import json
import re
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from catalog_crawler.spec.base import mistake_at
from catalog_crawler.spec.containers import Html, Json
from catalog_crawler.spec.discovery import Listing, StaticPath, Template
from catalog_crawler.spec.paging import Cursor, NextLink
from catalog_crawler.spec.parameters import Parameter
from catalog_crawler.spec.placeholders import PLACEHOLDER, filled

if TYPE_CHECKING:
    from catalog_crawler.spec.entry import Entry


def require_fitting_parts(entry: "Entry") -> None:
    kind, discovery = entry.transport.kind, entry.discovery
    if kind not in entry.auth.transports:
        raise mistake_at(("auth", "mode"), f"{entry.auth.mode} does not work over {kind}. See the auth modes for it.")
    if kind == "http" and isinstance(discovery, Listing):
        raise mistake_at(("discovery", "kind"), "a web server has no listing. For its index page, use kind: links.")
    if kind == "mailbox" and not isinstance(discovery, Listing):
        raise mistake_at(("discovery",), "a mailbox is a list of mail. Set discovery: listing.")
    if kind != "http" and not isinstance(discovery, StaticPath | Template | Listing):
        raise mistake_at(("discovery", "kind"), f"{discovery.kind} works over HTTP only. Use listing or template.")
    pages = discovery.detail.container if discovery.detail else entry.container
    if isinstance(discovery, NextLink) and pages.kind not in ("html", "json_ld"):
        raise mistake_at(("discovery", "style"), "next_link reads a link from a page: use the html container.")
    if isinstance(discovery, Cursor) and not isinstance(pages, Json):
        advice = "Use next_link." if isinstance(pages, Html) else "Use the json container."
        raise mistake_at(("discovery", "style"), f"cursor reads a value from JSON. {advice}")
    _require_filled_placeholders(entry)


def _require_filled_placeholders(entry: "Entry") -> None:
    address, params = entry.transport.address, entry.discovery.params
    for name in (match["name"] for match in PLACEHOLDER.finditer(address)):
        if name not in params:
            advice = f"Add discovery: {{kind: template, params: {{{name}: {{range: [1, 10]}}}}}}."
            raise mistake_at(("transport", "url"), f"nothing fills {{{name}}}. {advice}")
    placeholders = list(PLACEHOLDER.finditer(address + json.dumps(entry.transport.bodies)))
    for name, parameter in params.items():
        own = [match for match in placeholders if match["name"] == name]
        if not own:
            raise mistake_at(("discovery", "params", name), f"the transport has no {{{name}}} to fill.")
        if problem := _layout_problem(parameter, own) or _origin_problem(entry, name, parameter):
            raise mistake_at(("discovery", "params", name), problem)
        if parameter.period and (problem := _period_problem(entry, name, parameter, own)):
            raise mistake_at(("discovery", "params", name), problem)


def _layout_problem(parameter: Parameter, placeholders: list[re.Match[str]]) -> str | None:
    for match in placeholders:
        layout = match["layout"]
        if parameter.period or (parameter.high_water and not re.fullmatch(r"0\dd", layout or "")):
            if layout and "%" not in layout:
                return f"{match[0]} has no date codes. Write it like {{{match['name']}:%Y%m%d}}."
        elif match["parts"] or (layout and not (parameter.range and re.fullmatch(r"0\dd", layout))):
            return f"{match[0]} has a format that these values cannot take. Only a range has one, such as 03d."
    return None


def _origin_problem(entry: "Entry", name: str, parameter: Parameter) -> str | None:
    address = entry.transport.address
    if address == f"{{{name}}}":
        if parameter.source and entry.auth.mode != "anonymous":
            return "collected addresses may lead anywhere, so they get no credentials. Write the host into the url."
        return None if parameter.source or parameter.values else "cannot be a whole address. Write the host too."
    if parameter.source and f"{{{name}" in urlsplit(address).netloc:
        return f'collected text may not choose the host. To follow collected links, write url: "{{{name}}}".'
    return None


def _period_problem(entry: "Entry", name: str, parameter: Parameter, placeholders: list[re.Match[str]]) -> str | None:
    if not (parameter.tz or entry.timezone):
        return "a period needs the publisher's time zone. Add timezone to the entry, such as Europe/Lisbon or UTC."
    calendar = entry.calendar
    assert calendar is not None
    written = " ".join(match[0] for match in placeholders)
    sample = list(islice(calendar.between(datetime(2100, 1, 1), datetime.max.replace(year=2199)), 3))
    if len({filled(written, {name: period}) for period in sample}) < len(sample):
        return f"{written} is the same from one {parameter.period} to the next. Use a longer period, or more codes."
    has_summer_time = len({datetime(2100, month, 1, tzinfo=calendar.zone).utcoffset() for month in (1, 7)}) > 1
    names_instants = all(not match["layout"] or re.search(r"\.utc|%[sz]", match[0]) for match in placeholders)
    if calendar.has_clock and has_summer_time and names_instants and not re.search(r"\.(?:end|last)", written):
        return "the hour that occurs twice in autumn would be asked for once. Add tz: UTC to the parameter."
    return None
