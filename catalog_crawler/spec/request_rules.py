"""Whether an entry's transport, auth and discovery fit each other."""

import json
import re
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from catalog_crawler.spec.base import mistake_at
from catalog_crawler.spec.containers import Container, Html, Json
from catalog_crawler.spec.detail import Detail
from catalog_crawler.spec.discovery import Listing, StaticPath, Template
from catalog_crawler.spec.flow.rules import parameters_in, require_sound_flow
from catalog_crawler.spec.mailbox import Mailbox
from catalog_crawler.spec.paging import Cursor, NextLink, Offset, Pages
from catalog_crawler.spec.parameters import Parameter
from catalog_crawler.spec.placeholders import PLACEHOLDER, filled
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.spec.selectors import compile_json_path

if TYPE_CHECKING:
    from catalog_crawler.spec.entry import Entry


def require_fitting_parts(entry: "Entry") -> None:
    kind, discovery = entry.transport.kind, entry.discovery
    if kind not in entry.auth.transports:
        raise mistake_at(("auth", "mode"), f"{entry.auth.mode} does not work over {kind}. See the auth modes for it.")
    if entry.auth.mode == "api_key" and any(key.body for key in entry.auth.keys):
        has_members = any(isinstance(body, dict) for body in entry.transport.bodies)
        if not has_members or entry.flow:
            raise mistake_at(("auth",), "a key in the body needs a form or a json mapping in the transport. Add one.")
    if kind == "http" and isinstance(discovery, Listing):
        raise mistake_at(("discovery", "kind"), "a web server has no listing. For its index page, use kind: links.")
    if kind == "mailbox" and not isinstance(discovery, Listing):
        raise mistake_at(("discovery",), "a mailbox is a list of mail. Set discovery: listing.")
    if isinstance(entry.transport, Mailbox) and isinstance(discovery, Listing):  # noqa: SIM102
        if problem := entry.transport.problem_with(discovery):
            raise mistake_at(("discovery", problem[0]), problem[1])
    if kind != "http" and not isinstance(discovery, StaticPath | Template | Listing):
        raise mistake_at(("discovery", "kind"), f"{discovery.kind} works over HTTP only. Use listing or template.")
    if isinstance(discovery, Pages):
        _require_readable_pages(discovery, discovery.detail.container if discovery.detail else entry.container)
        _require_place_for_param(entry)
    if discovery.detail:
        _require_distinct_values(discovery.detail, discovery.params)
    require_sound_flow(entry)
    _require_filled_placeholders(entry)


def paging_placeholder(entry: "Entry") -> str | None:
    """The name of the placeholder that paging fills, if the transport has one."""
    param, written = getattr(entry.discovery, "param", None), entry.transport.address
    names = {match["name"] for match in PLACEHOLDER.finditer(written + json.dumps(entry.transport.bodies))}
    return param if param in names else None


def _require_readable_pages(spec: Pages, pages: Container) -> None:
    is_html, is_json = pages.kind in ("html", "json_ld"), isinstance(pages, Json)
    if isinstance(spec, NextLink) and not is_html:
        raise mistake_at(("discovery", "style"), "next_link reads a link from a page: use the html container.")
    if isinstance(spec, Cursor) and not is_json:
        advice = "Use next_link." if isinstance(pages, Html) else "Use the json container."
        raise mistake_at(("discovery", "style"), f"cursor reads a value from JSON. {advice}")
    if getattr(spec, "more", None) and not is_json:
        raise mistake_at(("discovery", "more"), "reads a value from JSON. Remove it, or use total.")
    for key, stated in (("total", spec.total), ("total_pages", spec.total_pages)):
        if stated and ((stated.path and not is_json) or (stated.selector and not is_html)):
            places = "a path" if is_json else "{selector: CSS}" if is_html else None
            advice = " or ".join(filter(None, (places, "{header: NAME}")))
            raise mistake_at(("discovery", key), f"cannot be read so from {pages.kind} pages. Write {advice}.")
    if isinstance(spec, Offset) and isinstance(pages, Json) and pages.rows:
        holder = re.sub(r"(?:\[\*?\]|\.\*)$", "", pages.rows)
        if not compile_json_path(holder)[1].singular_query():
            advice = "Make rows the API's own list, and use the explode and filter steps."
            raise mistake_at(("discovery", "style"), f"offset counts rows, and {pages.rows} picks others. {advice}")


def _require_place_for_param(entry: "Entry") -> None:
    spec = entry.discovery
    if (param := getattr(spec, "param", None)) in spec.params:
        raise mistake_at(("discovery", "params", param), "is filled by paging. Remove it here.")
    if not paging_placeholder(entry):
        return
    if f"{{{param}" in urlsplit(entry.transport.address).netloc or PLACEHOLDER.fullmatch(entry.transport.address):
        raise mistake_at(("transport", "url"), f"{{{param}}} may not choose the host. Write the host.")
    if isinstance(spec, Cursor) and spec.first is None:
        raise mistake_at(("discovery", "first"), f"is missing. Give the value of {{{param}}} in the first request.")
    for match in PLACEHOLDER.finditer(entry.transport.address + json.dumps(entry.transport.bodies)):
        is_padded = not isinstance(spec, Cursor) and re.fullmatch(r"0\dd", match["layout"] or "")
        if match["name"] == param and (match["parts"] or (match["layout"] and not is_padded)):
            raise mistake_at(("discovery", "param"), f"{match[0]} has a format. Only a number has one, such as 03d.")


def _require_distinct_values(detail: Detail, params: dict[str, Parameter]) -> None:
    for name in detail.fields.keys() & params.keys():
        raise mistake_at(("discovery", "detail", "fields", name), "a parameter has this name. Rename one.")
    for name in (match["name"] for match in PLACEHOLDER.finditer(detail.url or "")):
        if name not in detail.fields and name not in params:
            raise mistake_at(("discovery", "detail", "url"), f"nothing fills {{{name}}}. Add it to the list's fields.")


def _require_filled_placeholders(entry: "Entry") -> None:
    address, params = entry.transport.address, entry.discovery.params
    for name in (match["name"] for match in PLACEHOLDER.finditer(address)):
        if name not in params and name != paging_placeholder(entry):
            advice = f"Add discovery: {{kind: template, params: {{{name}: {{range: [1, 10]}}}}}}."
            raise mistake_at(("transport", "url"), f"nothing fills {{{name}}}. {advice}")
    placeholders = [*PLACEHOLDER.finditer(address + json.dumps(entry.transport.bodies)), *parameters_in(entry.flow)]
    for name, parameter in params.items():
        own = [match for match in placeholders if match["name"] == name]
        if not own:
            lack = "neither the transport nor the flow has a" if entry.flow else "the transport has no"
            raise mistake_at(("discovery", "params", name), f"{lack} {{{name}}} to fill.")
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
        if parameter.source and (entry.auth.mode != "anonymous" or any(references_in(entry.flow))):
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
