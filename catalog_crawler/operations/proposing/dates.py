"""Whether a sample is one file of a series. Recent dates are tried on the publisher."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from catalog_crawler.authoring.drafting.address import Dated, dated
from catalog_crawler.authoring.drafting.choosing import texts_of
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.sketch import FieldSketch, Question
from catalog_crawler.authoring.drafting.trial import with_its_date
from catalog_crawler.authoring.writing import inline
from catalog_crawler.operations.proposing.finding import Finding
from catalog_crawler.operations.sampling import Sampler
from catalog_crawler.spec.base import parse_zone
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.placeholders import Period, filled

_PERIODS_TRIED = 3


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
