"""From a page's calls to the sketch of an entry."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from catalog_crawler.authoring.drafting.api.calls import Call, Part
from catalog_crawler.authoring.drafting.api.exchanges import Capture, Exchange
from catalog_crawler.authoring.drafting.api.fields import fields_of
from catalog_crawler.authoring.drafting.api.filters import filters_of, questions_about
from catalog_crawler.authoring.drafting.api.findings import ApiPage, Discovery, Unusable
from catalog_crawler.authoring.drafting.api.hints import Hints
from catalog_crawler.authoring.drafting.api.paging import Pager, Paging, cursors_in, is_about_paging
from catalog_crawler.authoring.drafting.api.probing import Prober
from catalog_crawler.authoring.drafting.api.proving import is_noise, least_call, require_lasting
from catalog_crawler.authoring.drafting.api.ranking import (
    Candidate,
    best_in,
    candidates,
    carries_the_data,
    is_telemetry,
    judged,
    may_be_repeated,
)
from catalog_crawler.authoring.drafting.api.tokens import Tokens, auth_for, is_token, secret_of
from catalog_crawler.authoring.drafting.api.visible import Shown
from catalog_crawler.authoring.drafting.sketch import Question, Sketch
from catalog_crawler.spec.errors import listed

_MOST_REFETCHED = 8
_KEPT_HEADERS = ("content-type", "content-range", "link", "x-total-count", "x-wp-total", "x-total")


def overview(capture: Capture, tokens: Tokens) -> Discovery:
    """The page and its calls. It sends nothing."""
    for call in capture.calls:
        tokens.note_answer(call)
    shown = None if capture.dom is None else Shown(capture.dom)
    dom = None if capture.dom is None else tokens.in_data(capture.dom.encode()).decode()
    calls = [_described(call, capture, shown, tokens) for call in capture.calls if not call.is_later]
    return Discovery(tokens.in_address(capture.url), dom, calls, notes=[*map(tokens.in_message, capture.notes)])


async def discover(
    prober: Prober, capture: Capture, tokens: Tokens, name: str, examples: Mapping[str, str]
) -> Discovery:
    if not capture.is_live:
        await _fetch_missing_answers(prober, capture)
    found, ranked = overview(capture, tokens), candidates(capture, examples)
    fitting = [one for one in ranked if carries_the_data(one, capture, examples)]
    if not fitting and capture.later_dom:
        # The first rows came with the page, and only the next ones by a call.
        ranked = candidates(capture, {}, later=True) or ranked
        fitting = [one for one in ranked if one.exchange.is_later and carries_the_data(one, capture, {})]
    if not fitting:
        found.notes.append(_why_none(ranked, capture, tokens, examples))
        return found
    best = fitting[0]
    chosen = _first_page_of(best, ranked, capture)
    try:
        await _sketch(prober, chosen, capture, tokens, name, examples, found)
    except Unusable as reason:
        found.notes.append(tokens.in_message(f"{_title(chosen.exchange, tokens)} carries the data, but {reason}."))
        if promise := Hints(chosen.exchange, chosen.place).promise or (
            capture.later_dom and "the page goes on to more"
        ):
            text = f"The page shows the start of a longer list: {promise}. Is that enough? If not, `record` its paging."
            found.questions.append(Question("discovery", text, is_incomplete=True))
        return found
    assert found.sketch
    if doubt := None if examples else _doubt(best, [one for one in ranked if one is not best], capture, tokens):
        found.sketch.questions.append(Question("transport.url", doubt))
    return found


def _doubt(best: Candidate, others: list[Candidate], capture: Capture, tokens: Tokens) -> str | None:
    """Why the call may be the wrong one, or bring only a part of what the page shows."""
    others = [one for one in others if one.records != best.records and not _is_same_list(one, best)]
    if capture.is_live:
        rivals = [one for one in others if one.visible * 2 > best.visible and one.place.shape != "single"]
    else:
        rivals = [one for one in others if carries_the_data(one, capture, {})]
    named = listed([*dict.fromkeys(tokens.in_address(one.exchange.url)[:200] for one in rivals)], most=3)
    if rivals and capture.is_live:
        return f"The page also shows rows from {named}, which the draft leaves out. Are they wanted?"
    if rivals:
        return (
            "A HAR file does not tell what the page showed, so the largest list was taken. Is it the right one? "
            f"Others: {named}. Choose with --example field=value."
        )
    return None


async def _sketch(
    prober: Prober,
    chosen: Candidate,
    capture: Capture,
    tokens: Tokens,
    name: str,
    examples: Mapping[str, str],
    found: Discovery,
) -> None:
    call = await least_call(prober, chosen, capture)
    needed = [*filter(is_token, call.parts)]
    for token in needed:
        tokens.hide(token)
        if capture.is_live:
            await require_lasting(prober, token, capture)
    paging = await Pager(prober, chosen, capture).work_out(call)
    if chosen.exchange.is_later:
        chosen = _from_its_start(chosen, paging, capture, examples)
    # In a body of its own, a GraphQL call's variables have other names.
    needed = [*filter(is_token, paging.call.parts)]
    for token in needed:
        tokens.hide(token)
    clean, place = paging.call.without(*needed), chosen.place
    tokens.require_absent(clean.transport)
    auth, references = auth_for(needed, name) if needed else (None, {})
    parts = {
        "auth": auth,
        "discovery": paging.discovery,
        "container": {"kind": "json", "rows": place.path} if place.path else "json",
    }
    entry = {"transport": clean.transport} | {key: part for key, part in parts.items() if part}
    records = [record for page in paging.pages for record in place.records_in(page.document) or ()]
    filters, proof = await filters_of(prober, paging, place), _proof(paging, chosen)
    questions = paging.questions + questions_about(clean)
    for reference, token in references.items():
        lasting = (
            "" if capture.is_live else " If it belongs to a login, it will expire; does the publisher give out keys?"
        )
        text = (
            f"Set {reference.removeprefix('env:')} to the token that the page sends as {token}, if you may use it. "
            f"The browser's Network panel shows it.{lasting}"
        )
        questions.append(Question("auth.secret", text))
    notes = [f"The page gets its data from {_title(chosen.exchange, tokens)}. {proof}"]
    notes += [
        f"It keeps the page's filter {one['name']}={one['value']}" + (f" ({one['effect']})." if one["effect"] else ".")
        for one in filters
    ]
    found.sketch = Sketch(entry, fields_of(records, place, chosen.named), questions, notes)
    found.secrets = {reference: secret_of(token)[1] for reference, token in references.items()}
    found.pages = [_page(page, needed, tokens) for page in paging.pages]
    total = Hints(paging.pages[0], place).total if "total" in (paging.discovery or {"total": None}) else None
    found.api = {
        "method": clean.ask.method,
        "url": clean.transport["url"],
        "rows": place.path,
        "total": total and total[1],
    }
    found.api |= {"paging": paging.discovery, "filters": filters, "headers": [*clean.transport.get("headers", ())]}
    found.api |= {"secrets": [*references], "proof": proof, "requests": prober.sent}


def _from_its_start(later: Candidate, paging: Paging, capture: Capture, examples: Mapping[str, str]) -> Candidate:
    first = judged(paging.pages[0], later.place, Shown(capture.dom or ""), examples)
    if not (paging.discovery and carries_the_data(first, capture, examples)):
        raise Unusable("gives only the rows after the first page")
    return first


def _proof(paging: Paging, chosen: Candidate) -> str:
    first, *later = (len(chosen.place.records_in(page.document) or ()) for page in paging.pages)
    if later:
        return f"Without the browser it gave {first:,} rows, and its second page {later[0]:,} others."
    unproven = " There is no second page today, so its paging is not proven." if paging.discovery else ""
    return f"Without the browser it gave {first:,} {'row' if first == 1 else 'rows'}.{unproven}"


def _page(exchange: Exchange, needed: list[Part], tokens: Tokens) -> ApiPage:
    tokens.note_answer(exchange)
    kind = {"content-type": "application/x-www-form-urlencoded"}
    ask = Call.of(Exchange(exchange.method, exchange.url, kind, exchange.body)).without(*needed).ask
    headers = {name: tokens.in_message(text) for name, text in exchange.answer_headers.items() if name in _KEPT_HEADERS}
    return ApiPage(tokens.in_message(ask.url), ask.method, ask.body, tokens.in_data(exchange.answer or b""), headers)


def _first_page_of(best: Candidate, ranked: list[Candidate], capture: Capture) -> Candidate:
    """A page may have asked for several pages of the list, and the first shows how it starts."""
    pages = (one for one in ranked if _is_same_list(one, best))
    return replace(min(pages, key=lambda one: capture.exchanges.index(one.exchange)), named=best.named)


def _is_same_list(one: Candidate, other: Candidate) -> bool:
    """Whether two calls differ in their paging only."""
    if (one.exchange.endpoint, one.place) != (other.exchange.endpoint, other.place):
        return False
    calls = [Call.of(candidate.exchange) for candidate in (one, other)]
    ours, theirs = ({(part, part.text) for part in (call.as_post() or call).parameters} for call in calls)
    changed = {part for part, _ in ours ^ theirs}
    # A parameter whose value stood in the other's answer is its cursor, whatever its name.
    offered = {str(value) for pair in (one, other) for value in cursors_in(Hints(pair.exchange, pair.place)).values()}
    cursors = {part for part, text in ours ^ theirs if text in offered and _is_blank_in(part, ours, theirs)}
    return all(is_about_paging(part) or is_noise(part) or is_token(part) for part in changed - cursors)


def _is_blank_in(part: Part, *calls: set[tuple[Part, str]]) -> bool:
    return any(dict(call).get(part, "") in ("", "null", "0") for call in calls)


async def _fetch_missing_answers(prober: Prober, capture: Capture) -> None:
    """Browsers leave out, or cut short, the bodies that are large or belong to an earlier page."""
    asked: set[str] = set()
    for index, call in enumerate(capture.exchanges):
        is_lost = "json" in call.answer_headers.get("content-type", "") and call.status == 200 and call.document is None
        is_query = (
            call.method == "GET"
            or b'"query"' in call.body
            or call.endpoint.lower().endswith(("search", "list", "query"))
        )
        if (
            is_lost
            and is_query
            and may_be_repeated(call)
            and not is_telemetry(call)
            and call.endpoint not in asked
            and len(asked) < _MOST_REFETCHED
        ):
            asked.add(call.endpoint)
            with suppress(Unusable):
                new = await prober.send(Call.of(call))
                capture.exchanges[index] = Exchange(
                    call.method, call.url, call.headers, call.body, new.status, new.answer_headers, new.answer
                )


def _why_none(ranked: list[Candidate], capture: Capture, tokens: Tokens, examples: Mapping[str, str]) -> str:
    if not ranked:
        if (
            any(
                call.document is None and "json" in call.answer_headers.get("content-type", "")
                for call in capture.calls
            )
            and not capture.is_live
        ):
            return "The HAR file lacks its calls' answers, and they could not be fetched. Save it with content."
        return "The page makes no call that gives JSON records."
    nearest = _title(ranked[0].exchange, tokens)
    if examples:
        missing = listed([name for name in examples if name not in ranked[0].named])
        return f"No call has every example's value. The nearest, {nearest}, lacks that of {missing}."
    return f"No call carries the page's main data; the nearest is {nearest}. To choose one, give --example field=value."


def _title(exchange: Exchange, tokens: Tokens) -> str:
    return f"{exchange.method} {tokens.in_address(exchange.endpoint)[:200]}"


def _described(call: Exchange, capture: Capture, shown: Shown | None, tokens: Tokens) -> dict[str, Any]:
    best = best_in(call, shown, {})
    kind = "telemetry" if is_telemetry(call) else "other" if call.document is None else "json"
    about = {"method": call.method, "url": tokens.in_address(call.url)[:500], "status": call.status or None}
    about |= {"kind": "data" if best and carries_the_data(best, capture, {}) else kind}
    has_list = best is not None and best.place.shape != "single"
    rows = {
        "rows": (best.place.path or "$") if best and has_list else None,
        "records": len(best.records) if best and has_list else 0,
    }
    return about | rows | {"visible": best.visible if best and shown else None}
