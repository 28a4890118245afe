"""The parameters that choose which rows a call gives."""

import re
from typing import Any

from catalog_crawler.authoring.drafting.api.calls import Call
from catalog_crawler.authoring.drafting.api.exchanges import Exchange
from catalog_crawler.authoring.drafting.api.hints import Hints
from catalog_crawler.authoring.drafting.api.paging import Paging
from catalog_crawler.authoring.drafting.api.probing import Prober
from catalog_crawler.authoring.drafting.api.records import Place
from catalog_crawler.authoring.drafting.api.tokens import is_token
from catalog_crawler.authoring.drafting.paging_names import SIZE, plain
from catalog_crawler.authoring.drafting.sketch import Question
from catalog_crawler.authoring.redaction import RANDOM
from catalog_crawler.spec.errors import quoted

_MOST_TRIED = 4
_PLUMBING = re.compile(
    r"operationname|draw|format|f|fields|select|callback|v|version|(?:sort|order)(?:by|dir|order)?|dir"
)
_DATE = re.compile(
    r"(?<!\d)(?:20\d\d[-/][01]\d(?:[-/][0-3]\d)?|20\d\d[01]\d[0-3]\d|[0-3]\d[./][0-3]\d[./]20\d\d)(?!\d)"
)
_EPOCH = re.compile(r"1[5-9]\d{8}(?:\d{3})?|2[01]\d{8}(?:\d{3})?")


async def filters_of(prober: Prober, paging: Paging, place: Place) -> list[dict[str, Any]]:
    """Each with what becomes of the list without it. Only the first few are tried."""
    first, discovery = paging.pages[0], paging.discovery or {}
    call = paging.call.with_parameter(discovery["param"], discovery.get("first", 0)) if _counts(paging) else paging.call
    is_graphql = isinstance(call.ask.json_body, dict) and "variables" in call.ask.json_body
    found: list[dict[str, Any]] = []
    for part in call.parameters:
        is_plumbing = bool(SIZE.fullmatch(plain(part.word)) or _PLUMBING.fullmatch(plain(part.word)))
        is_plumbing = is_plumbing or (is_graphql and part.keys[0] != "variables")
        if not (is_plumbing or is_token(part) or part.name == paging.param or part.value in (None, "", [])):
            effect = _effect(first, await prober.send(call.without(part)), place) if len(found) < _MOST_TRIED else None
            found.append({"name": part.name, "value": part.value, "effect": effect})
    return found


def questions_about(call: Call) -> list[Question]:
    """`call` has no token. What the page worked out for today would stay the same in every run."""
    path = "/" + call.ask.url.partition("?")[0].split("/", 3)[-1]
    dated = [
        f"{part.name}={part.text}" for part in call.parameters if _DATE.search(part.text) or _EPOCH.fullmatch(part.text)
    ]
    dated += [path] if _DATE.search(path) else []
    advice = "Should it move on? If so, write it as a {date} with a period under discovery.params."
    questions = [Question("transport", f"The call asks for a fixed time, {quoted(one)}. {advice}") for one in dated[:2]]
    if re.search(RANDOM, path) or "/_next/data/" in path:
        text = "A part of the address looks generated. Is it the data's id? A build's will change; a key is a secret."
        questions.append(Question("transport.url", text))
    return questions


def _counts(paging: Paging) -> bool:
    return paging.discovery is not None and paging.discovery["style"] in ("number", "offset")


def _effect(first: Exchange, without: Exchange, place: Place) -> str:
    before, after = Hints(first, place), Hints(without, place)
    if not after.records:
        return "required"
    if before.total and after.total and before.total[1] != after.total[1]:
        return f"{before.total[1]:,} rows with it, {after.total[1]:,} without"
    return "the same first page without it" if before.records == after.records else "other rows without it"
