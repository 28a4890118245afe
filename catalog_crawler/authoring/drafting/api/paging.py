"""Works out how a call pages. A way counts only once its second page has come, with other rows than the first."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urljoin

from catalog_crawler.authoring.drafting.api.calls import Call, Part
from catalog_crawler.authoring.drafting.api.exchanges import Capture, Exchange
from catalog_crawler.authoring.drafting.api.hints import Hints, is_address
from catalog_crawler.authoring.drafting.api.probing import Prober
from catalog_crawler.authoring.drafting.api.ranking import Candidate, name_words
from catalog_crawler.authoring.drafting.api.records import Keys, cells_of, fingerprint, path_of
from catalog_crawler.authoring.drafting.api.tokens import CURSOR_NAME
from catalog_crawler.authoring.drafting.paging_names import NUMBER, OFFSET, PAGE_IN_PATH, SIZE, plain
from catalog_crawler.authoring.drafting.sketch import Question
from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.discovery.cursor import more_flag
from catalog_crawler.crawling.requests import Ask

_AT_START = ("", "null", "0", "*", "-1")
_USUAL_SIZES = (10, 12, 15, 20, 24, 25, 30, 40, 48, 50, 100, 200, 250, 500, 1000, 2000)
_MOST_GUESSES = 6


@dataclass(repr=False)
class Paging:
    # As the entry will have it, perhaps with a placeholder.
    call: Call
    pages: list[Exchange]
    discovery: dict[str, Any] | None = None
    # The parameter that it sets.
    param: str | None = None
    questions: list[Question] = field(default_factory=list)


class Pager:
    def __init__(self, prober: Prober, candidate: Candidate, capture: Capture) -> None:
        self._prober, self._place = prober, candidate.place
        self._seen = seen = candidate.exchange
        alike = (one for one in capture.calls if one is not seen and _family(one) == _family(seen))
        self._others = [one for one in alike if self._are_apart(seen, one)]
        # With every row of the call on show, the page could only go on by getting more.
        self._showed_more = capture.later_dom is not None and candidate.visible_records >= min(
            300, len(candidate.records)
        )
        self._showed_more |= seen.is_later
        is_deep_link = any(map(is_about_paging, Call(Ask(capture.url)).parameters)) or PAGE_IN_PATH.search(capture.url)
        self._is_at_start = capture.is_live and not (seen.is_later or is_deep_link)
        self._unproven: Paging | None = None

    async def work_out(self, call: Call) -> Paging:
        call = await self._at_start(call)
        first = await self._prober.send(call)
        if self._place.shape == "single":
            return Paging(call, [first])
        hints = Hints(first, self._place)
        reason = self._why_more(call, hints)
        is_worth_a_guess = bool(reason) or (len(hints.records) in _USUAL_SIZES and not (hints.total or hints.more))
        for way in (self._by_count, self._by_address, self._by_cursor, *[self._by_guess] * is_worth_a_guess):
            if paging := await way(call, hints):
                return self._with_totals(paging)
        if self._unproven and not reason:
            return self._with_totals(self._unproven)
        if not reason and (empty := next((keys for keys in hints.onward if "next" in plain(keys)), None)):
            # One page today. If a cursor that is no address appears there, the run fails rather than stop short.
            return self._with_totals(Paging(call, [first], _pages("cursor", next=path_of(empty))))
        text = (
            f"The call gives {len(hints.records):,} rows, but {reason}, and no way to a second page was found. As "
            "drafted, it collects the first page only. How does it page? Write that as discovery: {kind: pages, …}."
        )
        return Paging(call, [first], questions=[Question("discovery", text, is_incomplete=True)] if reason else [])

    def _why_more(self, call: Call, hints: Hints) -> str | None:
        if hints.promise:
            return hints.promise
        if any(one.is_later for one in self._others) or self._showed_more:
            return "the page goes on to more"
        is_full = any(
            SIZE.fullmatch(plain(one.word)) and one.text == str(len(hints.records)) for one in call.parameters
        )
        return "that is just as many as it asks for" if is_full and not (hints.total or hints.more) else None

    async def _at_start(self, call: Call) -> Call:
        """A HAR file may begin in the middle of the list."""
        if (post := call.as_post()) and self._are_same(await self._prober.send(post), await self._prober.send(call)):
            call = post
        cursors = [one for one in call.parameters if _is_cursor(one) and one.text not in _AT_START]
        # `after=2026-01-01` is a filter.
        cursors = [one for one in cursors if not re.match(r"\d{4}-\d\d", one.text) and not self._is_at_start]
        return (
            call.without(*cursors) if cursors and self._rows(await self._prober.send(call.without(*cursors))) else call
        )

    async def _by_count(self, call: Call, hints: Hints) -> Paging | None:
        own = {part.name: part for part in call.parameters}
        changed = [part for one in self._others for part in Call.of(one).parameters if _differs(part, own)]
        pressed = {part.name for one in self._others if one.is_later for part in Call.of(one).parameters}
        counters = [part for part in (*own.values(), *changed) if re.fullmatch(r"[0-9]{1,7}", part.text)]
        unnamed = [part for part in changed if part in counters and part.name in pressed and not _is_cursor(part)]
        for part in dict.fromkeys([*filter(_is_counter, counters), *unnamed]):
            is_reached = part.is_addressable or part.name not in own
            template, name = (call, part.name) if is_reached else (call.with_placeholder(part, "page"), "page")
            given = int(own[part.name].text) if part.name in own and own[part.name].text.isdigit() else None
            if paging := await self._counted(template, name, given, hints):
                return replace(paging, param=part.name)
        if found := PAGE_IN_PATH.search(call.ask.url):
            template = replace(call, ask=replace(call.ask, url=PAGE_IN_PATH.sub("{page}", call.ask.url, count=1)))
            return await self._counted(template, "page", int(found[0]), hints)
        return None

    async def _by_guess(self, call: Call, hints: Hints) -> Paging | None:
        own, word = {part.name for part in call.parameters}, {plain(part.word): part for part in call.parameters}
        beside = next((part.name.removesuffix(part.word) for name, part in word.items() if SIZE.fullmatch(name)), "")
        echoed = [str(keys[-1]) for keys in hints.values if _is_counter(Part("param", keys, None))]
        names = [
            *_variables(call, _is_counter),
            *(beside + name for name in (*echoed, "page", "offset", "skip", "start")),
        ]
        for name in [name for name in dict.fromkeys(names) if name not in own][:_MOST_GUESSES]:
            if paging := await self._counted(call, name, None, hints):
                return paging
        return None

    async def _counted(self, call: Call, name: str, given: int | None, hints: Hints) -> Paging | None:
        """Whether it counts pages or rows shows in what one step does, whatever it is called."""

        async def page(number: int) -> Exchange:
            return await self._prober.send(call.with_parameter(name, number))

        is_offset_name, questions = bool(OFFSET.fullmatch(plain(name.rpartition(".")[2]))), []
        if given is None and is_offset_name:
            first = 0
        elif given is None:
            first = 1 if self._are_same(await page(1), hints.exchange) else 0
        elif given == 0 or (given == 1 and self._is_at_start):
            first = given
        else:
            zero, one = await page(0), await page(1)
            first = 0 if len(self._rows(zero)) >= len(self._rows(one)) > 0 and not self._are_same(zero, one) else 1
            if first == 0 and not is_offset_name:
                text = f"{name}=0 gives other rows than {name}=1, so the draft starts at 0. Is that the first page?"
                questions.append(Question("discovery.first", text))
        head = hints.exchange if given is None else await page(first)
        rows, step = self._rows(head), await page(first + 1)
        style, second = "number", step
        if rows and not self._are_apart(head, step) and (is_offset_name or self._rows(step)):
            is_shifted = len(rows) > 1 and self._rows(step)[:1] == rows[1:2]
            style, second = "offset", await page(first + len(rows)) if is_shifted or is_offset_name else step
        elif is_offset_name and len(rows) == 1:
            style = "offset"
        if given is None and self._are_apart(head, second):
            # A run will name the first page too.
            if not self._are_same(head, named := await page(first)):
                return None
            head = named
        start = {"first": first} if first or style == "number" else {}
        written = (
            call
            if given is None or f"{{{name}}}" in call.ask.url + call.ask.body.decode()
            else call.with_parameter(name, first)
        )
        paging = Paging(written, [head, second], _pages(style, param=name, **start), name, questions)
        if given is not None and rows and not self._rows(second) and second.status in (200, 204, 404):
            # One page today, and perhaps more tomorrow.
            self._unproven = self._unproven or replace(paging, pages=[head])
        return paging if self._are_apart(head, second) and self._is_one_list(head, second) else None

    async def _by_address(self, call: Call, hints: Hints) -> Paging | None:
        ways = [
            (value, _pages("cursor", next=path_of(keys))) for keys, value in hints.onward.items() if is_address(value)
        ]
        link = re.search(r"""<([^<>]*)>[^<]*rel=["']?[\w ]*\bnext\b""", hints.exchange.answer_headers.get("link", ""))
        for address, discovery in [*ways, *([(link[1], _pages("link_header"))] if link else [])]:
            url = urljoin(call.ask.url, address)
            if origin_of(url) == origin_of(call.ask.url):
                second = await self._prober.send(replace(call, ask=replace(call.ask, url=url)))
                if self._are_apart(hints.exchange, second):
                    return Paging(call, [hints.exchange, second], discovery)
        return None

    async def _by_cursor(self, call: Call, hints: Hints) -> Paging | None:
        for keys, name in list(dict.fromkeys(self._cursors(call, hints)))[:_MOST_GUESSES]:
            if (value := cursors_in(hints).get(keys)) is not None:
                second = await self._prober.send(call.with_parameter(name, value))
                if self._are_apart(hints.exchange, second):
                    return Paging(
                        call, [hints.exchange, second], _pages("cursor", next=path_of(keys), param=name), name
                    )
        return None

    def _cursors(self, call: Call, hints: Hints) -> Iterator[tuple[Keys, str]]:
        """Where a cursor may stand and what it may be sent as: first what the page was seen to do."""
        own = {part.name: part for part in Call.of(self._seen).parameters}
        offered = cursors_in(Hints(self._seen, self._place))
        for other in map(Call.of, self._others):
            for part in (other.as_post() or other).parameters:
                if _differs(part, own) and part.is_addressable and part.text not in _AT_START:
                    yield from ((keys, part.name) for keys, value in offered.items() if str(value) == part.text)
        sent = [part.name for part in call.parameters if _is_cursor(part)]
        sent += [part.name for part in own.values() if _is_cursor(part)] + _variables(call, _is_cursor)
        for keys in (keys for keys, value in hints.onward.items() if value and not is_address(value)):
            bare = re.sub(r"(?i)^(?:next|end)_?(.)", lambda start: start[1].lower(), str(keys[-1]))
            yield from ((keys, name) for name in (*sent, bare, "cursor", "after", str(keys[-1])))

    def _with_totals(self, paging: Paging) -> Paging:
        assert paging.discovery is not None
        hints, come = Hints(paging.pages[0], self._place), sum(len(self._rows(page)) for page in paging.pages)
        if hints.total and hints.total[1] >= come:
            paging.discovery["total"] = hints.total[0]
        elif hints.pages and hints.pages[1] >= len(paging.pages):
            paging.discovery["total_pages"] = hints.pages[0]
        is_read_anyway = more_flag(hints.exchange.document, None, paging.discovery.get("next", "")) is not None
        if hints.more and hints.more[0] and not is_read_anyway and paging.discovery["style"] != "link_header":
            paging.discovery["more"] = hints.more[0]
        return paging

    def _rows(self, page: Exchange) -> list[str]:
        """A record's id if it has one, since its other values may change from one request to the next."""
        records = self._place.records_in(page.document) or []
        ids = [record.get("id") for record in records if isinstance(record, dict)]
        are_ids = len(set(map(fingerprint, ids))) == len(records) and None not in ids
        return [*map(fingerprint, ids if are_ids else records)]

    def _are_same(self, one: Exchange, other: Exchange) -> bool:
        return bool(self._rows(one)) and self._rows(one) == self._rows(other)

    def _are_apart(self, first: Exchange, second: Exchange) -> bool:
        """A row may be pinned to every page, or slip onto the next as the list grows."""
        before, after = set(self._rows(first)), set(self._rows(second))
        return (
            bool(before and after) and len(before & after) <= len(after) // 5 and not self._only_changes(first, second)
        )

    def _only_changes(self, first: Exchange, second: Exchange) -> bool:
        """The same records, with a time or a price in them that is new at each request."""
        pages = [
            [dict(cells_of(one)) for one in self._place.records_in(page.document) or ()] for page in (first, second)
        ]
        for keys in pages[0][0] if len(pages[0]) > 2 else ():
            before, after = ([fingerprint(row.get(keys)) for row in rows] for rows in pages)
            is_name = isinstance(pages[0][0][keys], str) and len(set(before)) == len(before)
            if is_name and before == after and not re.fullmatch(r'"[\d:]+"', before[0]):
                return True
        return False

    def _is_one_list(self, first: Exchange, second: Exchange) -> bool:
        """A filter gives other rows too, but then the total is another."""
        before, after = (Hints(page, self._place).total for page in (first, second))
        counts_page = before and before[1] == len(self._rows(first))
        return not (before and after) or bool(counts_page) or abs(before[1] - after[1]) <= 1 + before[1] // 50


def is_about_paging(part: Part) -> bool:
    return _is_counter(part) or _is_cursor(part) or part.word == "draw"


def _pages(style: str, **keys: Any) -> dict[str, Any]:
    return {"kind": "pages", "style": style, **keys}


def _family(exchange: Exchange) -> tuple[str, str]:
    return exchange.method, PAGE_IN_PATH.sub("", exchange.endpoint)


def _differs(part: Part, own: dict[str, Part]) -> bool:
    return part.name not in own or own[part.name].text != part.text


def _is_counter(part: Part) -> bool:
    names = plain(part.word), plain("".join(map(str, part.keys[-2:])))
    return any(NUMBER.fullmatch(name) or OFFSET.fullmatch(name) for name in names)


def _is_cursor(part: Part) -> bool:
    return bool(CURSOR_NAME.search(name_words(part.word)))


def _variables(call: Call, fits: Callable[[Part], bool]) -> list[str]:
    """Those that a GraphQL query declares, sent or not."""
    body = call.ask.json_body
    query = str(body.get("query", "")) if isinstance(body, dict) and isinstance(body.get("variables"), dict) else ""
    return [f"variables.{name}" for name in re.findall(r"\$(\w+)\s*:", query) if fits(Part("body", (name,), None))]


def cursors_in(hints: Hints) -> dict[Keys, Any]:
    """The values around the list, and those of its last record."""
    last = cells_of(hints.records[-1]) if hints.records and hints.place.shape == "list" else ()
    found = hints.onward | hints.values | {(*hints.place.keys, -1, *keys): value for keys, value in last}
    return {keys: value for keys, value in found.items() if type(value) in (str, int) and value != ""}
