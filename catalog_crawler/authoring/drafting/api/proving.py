"""Proves that a call works without the browser, and finds the fewest headers and tokens that it needs."""

import re
import time
from collections import Counter
from dataclasses import replace

from catalog_crawler.authoring.drafting.api.calls import Call, Part
from catalog_crawler.authoring.drafting.api.exchanges import Capture, Exchange
from catalog_crawler.authoring.drafting.api.findings import Unusable
from catalog_crawler.authoring.drafting.api.hints import Hints
from catalog_crawler.authoring.drafting.api.probing import Prober
from catalog_crawler.authoring.drafting.api.ranking import Candidate
from catalog_crawler.authoring.drafting.api.records import Keys, Place, cells_of, fingerprint
from catalog_crawler.authoring.drafting.api.tokens import expires_soon, is_token, secret_of
from catalog_crawler.crawling.requests import Ask

Columns = dict[Keys, Counter[str]]
_LEAST_AGREEMENT = 0.5
_NOT_ALONE = "does not work without the browser"


async def least_call(prober: Prober, candidate: Candidate, capture: Capture) -> Call:
    """A part is needed if the answer is another without it: a header may choose a language, and a token more rows."""
    whole, place = _without_referrers_query(Call.of(candidate.exchange)), candidate.place
    optional = [part for part in whole.parts if part.place in ("header", "cookie") or is_token(part) or is_noise(part)]
    bare = await prober.send(whole.without(*optional))
    if _sign(bare, place) == _sign(candidate.exchange, place):
        return whole.without(*optional)
    full = await prober.send(whole)
    _require_alike(full, candidate, capture)
    changing: set[Keys] = set()
    if _sign(full, place) != _sign(candidate.exchange, place) and _sign(bare, place) != _sign(full, place):
        again = await prober.send(whole, anew=True)
        _require_alike(again, candidate, capture)
        first, second = _columns(full, place), _columns(again, place)
        changing = {keys for keys in first if first[keys] != second.get(keys)}

    async def works_without(parts: list[Part]) -> bool:
        return _sign(await prober.send(whole.without(*parts)), place, changing) == _sign(full, place, changing)

    # By halves, since most of a browser's headers and cookies are not needed.
    dropped: list[Part] = []
    groups = [sorted(optional, key=is_token)]
    while groups:
        group = groups.pop()
        if await works_without(dropped + group):
            dropped += group
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return whole.without(*dropped)


async def require_lasting(prober: Prober, token: Part, capture: Capture) -> None:
    """A token lasts if whatever gave it to the page gives the same to the next visitor."""
    secret = secret_of(token)[1]
    if expires_soon(token):
        raise Unusable(f"{_NOT_ALONE}: {token} holds a token that soon expires")
    givers = (one for one in capture.exchanges if one.method == "GET" and _gives(one, secret))
    if (giver := next(givers, None)) is None:
        raise Unusable(f"{_NOT_ALONE}: the page's scripts work out {token}")
    if not _gives(await prober.send(Call(Ask(giver.url))), secret):
        raise Unusable(f"{_NOT_ALONE}: {token} is made anew for each visit")


def _gives(exchange: Exchange, secret: str) -> bool:
    return secret.encode() in (exchange.answer or b"") or secret in exchange.answer_headers.get("set-cookie", "")


def _without_referrers_query(call: Call) -> Call:
    """It can hold a token, and servers look at the site only."""
    referrer = {"referer": re.split("[?;]", call.headers["referer"])[0]} if "referer" in call.headers else {}
    return replace(call, headers=call.headers | referrer)


def is_noise(part: Part) -> bool:
    """The present time or a random number, which defeats caches."""
    if part.word in ("_", "nocache", "cachebust", "cachebuster", "rnd") or re.fullmatch(r"0\.\d{8,}", part.text):
        return True
    is_time = re.fullmatch(r"1\d{9}(?:\d{3})?", part.text) and int(part.text[:10]) < time.time() + 600
    return bool(is_time) and part.word.lower() in ("t", "ts", "_t", "_ts", "_dc", "cb", "v", "timestamp")


def _require_alike(answer: Exchange, candidate: Candidate, capture: Capture) -> None:
    if answer.status >= 300:
        advice = ""
        if answer.status in (401, 403) and not capture.is_live:
            advice = ". Its login has expired, or the HAR file was saved without sensitive data"
        raise Unusable(f"{_NOT_ALONE}: it answered HTTP {answer.status}{advice}")
    seen, now = _columns(candidate.exchange, candidate.place), _columns(answer, candidate.place)
    if len(seen.keys() & now.keys()) < len(seen) * _LEAST_AGREEMENT or not now:
        raise Unusable(f"{_NOT_ALONE}: it answered without the records")
    # A HAR file may be older than every row.
    shared = sum((values & now.get(keys, Counter())).total() for keys, values in seen.items())
    if capture.is_live and shared < sum(values.total() for values in seen.values()) * _LEAST_AGREEMENT / 2:
        raise Unusable(f"{_NOT_ALONE}: it answered with other rows than the page shows")


def _columns(exchange: Exchange, place: Place) -> Columns:
    columns: Columns = {}
    for record in place.records_in(exchange.document) or ():
        for keys, value in cells_of(record):
            columns.setdefault(keys, Counter())[fingerprint(value)] += 1
    return columns


def _sign(exchange: Exchange, place: Place, changing: set[Keys] | None = None) -> object:
    """What two answers share if they give the same list. A visitor with no key may get a shorter one."""
    columns = _columns(exchange, place)
    total = None if changing else Hints(exchange, place).total
    return total, {keys: values.total() if keys in (changing or ()) else values for keys, values in columns.items()}
