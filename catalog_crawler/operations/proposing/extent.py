"""Whether a sample is one page of a list or one file of a series. Each guess is tried on the publisher."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any

from catalog_crawler.authoring.drafting.address import Dated, dated
from catalog_crawler.authoring.drafting.choosing import text_fields, texts_of
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.paging import json_pagings
from catalog_crawler.authoring.drafting.sketch import FieldSketch, Question
from catalog_crawler.authoring.drafting.trial import plan_for, source_of, with_its_date
from catalog_crawler.authoring.writing import inline
from catalog_crawler.operations.proposing.finding import Finding
from catalog_crawler.operations.sampling import Sampler
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.json_document import JsonReader
from catalog_crawler.spec.base import parse_zone
from catalog_crawler.spec.containers import Json
from catalog_crawler.spec.errors import CatalogCrawlerError, Held
from catalog_crawler.spec.placeholders import Period, filled
from catalog_crawler.storage.runs import State

PAGES_TRIED = 4
_GUESSES_TRIED = 4
_PERIODS_TRIED = 3


def settle_paging(sampler: Sampler, finding: Finding) -> None:
    """A list that seems to go on keeps its paging even if no guess works, so that no run publishes a part of it."""
    sketch = finding.sketch
    declared = sketch.entry.get("discovery", {})
    guesses = [declared] if declared.get("kind") == "pages" else [] if declared or finding.api else _guesses(finding)
    if not guesses:
        return
    if not finding.is_live:
        if "path" not in sketch.entry["transport"]:
            sketch.entry["discovery"] = guesses[0]
        sketch.questions.append(
            Question("discovery", f"Does the list go on as {inline(guesses[0])}? It was not tried.")
        )
        return
    failures = []
    for guess in guesses:
        source = source_of(sketch.entry | {"discovery": guess | {"max_pages": PAGES_TRIED}}, text_fields(sketch))
        trial = sampler.run(source)
        is_long = "discovery.max_pages" in (trial.record.diagnosis or "")
        if trial.record.state == State.PUBLISHED or is_long:
            pages = [file for file in trial.files if file.is_data]
            sketch.entry["discovery"], finding.is_whole_run = guess, not is_long
            finding.files = pages if is_long else trial.files
            count = f"over {PAGES_TRIED}" if is_long else str(len(pages))
            sketch.notes.append(f"Paging was tried: the list has {count} page{'s' * (len(pages) > 1)}.")
            if guess.get("style") == "number" and guess["first"] == 1 and not declared and "total" not in guess:
                sketch.questions.append(
                    Question("discovery.first", "Is 1 the first page? If there is a page 0, say so.")
                )
            return
        failures.append(trial.record.diagnosis)
    sketch.entry["discovery"] = guesses[0]
    text = f"How is the next page asked for? This guess did not work, so a run will publish nothing. {failures[0]}"
    sketch.questions.append(Question("discovery", text))


def _guesses(finding: Finding) -> list[dict[str, Any]]:
    container, file = finding.sketch.entry["container"], finding.files[0]
    plan = plan_for(container)
    if not isinstance(plan.container, Json) or plan.container.script or plan.container.after:
        return []
    try:
        body = Body(file.path, file.given_name, file.url, file.headers.get("content-type", ""))
        document = JsonReader(plan, plan.container).document(body)
    except Held:
        return []
    rows = len(texts_of(finding.sketch, [file]).rows)
    is_own_list = "*" not in container.get("rows", "") and "steps" not in finding.sketch.entry
    guesses = json_pagings(document, file.url, file.headers, rows=rows)
    usable = (guess for guess in guesses if is_own_list or guess["style"] != "offset")
    # A total counts the API's own records, which these rows are not.
    plain = ({key: value for key, value in one.items() if is_own_list or key != "total"} for one in usable)
    return list(islice(plain, _GUESSES_TRIED))


def settle_dates(sampler: Sampler, finding: Finding, today: date | None = None) -> None:
    """The address becomes a template only if the publisher has a recent file, so that the first run finds one."""
    sketch, entry = finding.sketch, finding.sketch.entry
    if finding.api or not (found := dated(entry["transport"].get("url", ""))):
        return
    today = today or datetime.now(parse_zone(entry.get("timezone", "UTC"))).date()
    may_ask = finding.is_live and "discovery" not in entry
    lag = _lag(sampler, finding, found, today) if may_ask else None
    release = {} if not lag else {"release": "end" if lag == 1 else f"end+{_days(found) * (lag - 1)}d"}
    parameter = {"period": found.period, **release, **({} if "timezone" in entry else {"tz": "UTC"})}
    discovery = {"kind": "template", "params": {"date": parameter}}
    if lag is None:
        tried = "No recent file was found there, so " if may_ask else "For now, "
        text = (
            f"Is there such a file every {found.period}? {tried}only {found.day} is collected. For the series, write "
            f"url: {inline(found.template)} and params: {inline(discovery['params'])} in a discovery"
            f"{'' if 'discovery' in entry else ' of kind template'}."
        )
        sketch.questions.append(Question("transport.url", text))
        return
    entry |= {"transport": entry["transport"] | {"url": found.template}, "discovery": discovery}
    zone = "" if "timezone" in entry else ", and in which time zone does it start"
    text = f"When is a {found.period}'s file out{zone}? A run that asks too early fails. See release and weekdays."
    sketch.questions.append(Question("discovery.params.date", text))
    if sketch.fields:
        name = unique("file_date", {field.name for field in sketch.fields})
        sketch.fields.insert(0, FieldSketch(name, "", {"strategy": "param", "name": "date"}, {"type": "date"}))
    finding.files = [with_its_date(finding.files[0])]


def _days(found: Dated) -> int:
    return 1 if found.period == "day" else 31


def _lag(sampler: Sampler, finding: Finding, found: Dated, today: date) -> int | None:
    """How many periods back the newest file is that reads like the sample."""
    entry, day = finding.sketch.entry, today if found.period == "day" else today.replace(day=1)
    for lag in range(_PERIODS_TRIED):
        if day == found.day:
            return lag
        start = datetime.combine(day, time(), UTC)
        url = filled(found.template, {"date": Period(start, start, has_clock=False)})
        with suppress(CatalogCrawlerError):
            file = sampler.fetch(entry["transport"] | {"url": url}, entry.get("auth"))
            if finding.sketch.fields:
                texts_of(finding.sketch, [file])
            return lag
        day = day - timedelta(days=1) if found.period == "day" else (day - timedelta(days=1)).replace(day=1)
    return None
