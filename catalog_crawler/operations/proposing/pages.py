"""Whether a sample is one page of a list. Each guess at the next is tried on the publisher."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from lxml import etree

from catalog_crawler.authoring.drafting.choosing import text_fields, texts_of
from catalog_crawler.authoring.drafting.paging import Onward, from_its_start, onward
from catalog_crawler.authoring.drafting.sketch import Question
from catalog_crawler.authoring.drafting.trial import plan_for, source_of
from catalog_crawler.authoring.writing import inline
from catalog_crawler.operations.proposing.finding import Finding
from catalog_crawler.operations.sampling import Sampler
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.json_document import JsonReader
from catalog_crawler.reading.containers.xml import parse_xml
from catalog_crawler.spec.containers import Csv, Feed, Json, JsonLines, Xml
from catalog_crawler.spec.errors import Held
from catalog_crawler.storage.runs import State

PAGES_TRIED = 4
_GUESSES_TRIED = 4
_COUNTED = ("number", "offset")


def settle_paging(sampler: Sampler, finding: Finding) -> None:
    """A list that evidently goes on gets paging that works, paging that fails the run, or a mark as incomplete."""
    sketch = finding.sketch
    declared = sketch.entry.get("discovery", {})
    if declared.get("kind") != "pages" and (declared or finding.api or not sketch.fields):
        return
    rows = 0 if declared else len(texts_of(sketch, finding.files[:1]).rows)
    signs = Onward([declared], "it names a next page") if declared else _signs(finding, rows)
    if not signs.guesses:
        return
    if not finding.is_live:
        _leave_untried(finding, signs)
        return
    failures = []
    for guess in signs.guesses[:_GUESSES_TRIED]:
        # A server may answer a parameter that it does not know with an empty list.
        least = rows + 1 if guess["style"] in _COUNTED and (signs.promise or signs.suspicion) else 0
        if (failure := _adopt(sampler, finding, guess, least)) is None:
            if guess["style"] == "number" and guess["first"] == 1 and not declared and "total" not in guess:
                text = "Is 1 the first page? If there is a page 0, say so."
                sketch.questions.append(Question("discovery.first", text))
            return
        failures.append((guess, failure))
    failing = next(((guess, failure) for guess, failure in failures if failure), None)
    if failing and (signs.promise or failing[0]["style"] not in _COUNTED):
        sketch.entry["discovery"] = failing[0]
        text = f"How is the next page asked for? This guess did not work, so a run will publish nothing. {failing[1]}"
        sketch.questions.append(Question("discovery", f"{text} If the list is whole, remove discovery."))
    elif reason := signs.promise or signs.suspicion or (failing and f"it names a {failing[0]['param']}"):
        text = f"The sample has {rows:,} rows, and {reason}. No second page was found. Is the list whole?"
        sketch.questions.append(Question("discovery", text, is_incomplete=bool(signs.promise)))


def _leave_untried(finding: Finding, signs: Onward) -> None:
    sketch, guess = finding.sketch, signs.guesses[0]
    has_address = "path" not in sketch.entry["transport"]
    if is_written := has_address and bool(signs.promise or not signs.suspicion):
        sketch.entry["discovery"] = guess
    if has_address or signs.promise:
        text = f"Does the list go on, as discovery: {inline(guess)}? It was not tried."
        sketch.questions.append(Question("discovery", text, is_incomplete=bool(signs.promise) and not is_written))


def _adopt(sampler: Sampler, finding: Finding, guess: dict[str, Any], least_rows: int) -> str | None:
    """None once the sketch has it. Else why its run failed, which is empty if it gave too few rows."""
    sketch, transport = finding.sketch, finding.sketch.entry["transport"]
    given = start = transport["url"]
    # Links and cursors lead only onward, so the pages before the given one would be lost.
    if guess["style"] not in _COUNTED and not finding.api:
        has_earlier = finding.page and re.search(r"""rel=["']?prev|[?&;]page=0\b""", finding.page[0])
        start = from_its_start(given, counts_from_zero=bool(has_earlier))
    trying = {"transport": transport | {"url": start}, "discovery": guess | {"max_pages": PAGES_TRIED}}
    trial = sampler.run(source_of(sketch.entry | trying, text_fields(sketch)))
    is_long = "discovery.max_pages" in (trial.record.diagnosis or "")
    if trial.record.state != State.PUBLISHED and not is_long:
        return trial.diagnosis
    if not is_long and trial.record.records < least_rows:
        return ""
    pages = [file for file in trial.files if file.is_data]
    sketch.entry |= trying | {"discovery": guess}
    finding.files, finding.is_whole_run = pages if is_long else trial.files, not is_long
    count = f"over {PAGES_TRIED}" if is_long else str(len(pages))
    sketch.notes += [f"The address was in the middle of the list, so the draft starts at {start}."] * (start != given)
    sketch.notes.append(f"Paging was tried: the list has {count} page{'s' * (len(pages) > 1)}.")
    return None


def _signs(finding: Finding, rows: int) -> Onward:
    entry, file = finding.sketch.entry, finding.files[0]
    plan = plan_for(entry["container"])
    container, body = plan.container, Body(file.path, file.given_name, file.url, file.headers.get("content-type", ""))
    is_json = isinstance(container, Json) and not (container.script or container.after)
    is_web = entry["transport"].get("url", "http").startswith(("http", "file"))
    if not (is_web and (is_json or isinstance(container, Xml | Feed | Csv | JsonLines))):
        return Onward([])
    around: Any = {}
    try:
        if isinstance(container, Json):
            around = JsonReader(plan, container).document(body)
        elif isinstance(container, Xml | Feed):
            around = _said_once(body, container.encoding)
    except Held:
        return Onward([])
    signs = onward(around, file.url, file.headers, rows=rows, is_json=is_json)
    if not is_json or ("*" not in entry["container"].get("rows", "") and "steps" not in entry):
        return signs
    # An offset and a total count the API's own records, which these rows are not.
    usable = [guess for guess in signs.guesses if guess["style"] != "offset"]
    return replace(signs, guesses=[{key: value for key, value in one.items() if key != "total"} for one in usable])


def _said_once(body: Body, encoding: str | None) -> dict[str, str]:
    """What an XML document says near its root, outside whatever repeats."""
    level, said = [parse_xml(body.text(encoding, markup=True), body)], dict[str, str]()
    for _ in range(4):
        for element in level:
            said |= {etree.QName(key).localname: str(text) for key, text in element.items()}
            said[etree.QName(element).localname] = (element.text or "").strip()
        children = [child for element in level for child in element.iterchildren("*")]
        if any(child.get("rel") == "next" for child in children):
            said["next"] = "a link"
        counts = Counter(child.tag for child in children)
        level = [child for child in children if counts[child.tag] == 1]
    return said
