"""A draft's fixture: its sample, replayed through the real spider, with the rows that came out."""

from dataclasses import replace

from catalog_crawler.authoring.drafting.trial import first_page_of
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.operations.drafts import MOST_SAMPLE_BYTES
from catalog_crawler.operations.fixtures import add_fixture
from catalog_crawler.operations.proposing.finding import Finding
from catalog_crawler.operations.sampling import Sampler
from catalog_crawler.spec.request_rules import paging_placeholder
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFolder
from catalog_crawler.storage.runs import State

_LATER = "Once it has run, `catalog-crawler fixtures add` saves one."


def fixture_for(sampler: Sampler, source: Source, finding: Finding) -> tuple[dict[str, bytes], list[str]]:
    """Its files by name, and notes."""
    files, is_partial = finding.files, source.entry.discovery.kind == "pages" and not finding.is_whole_run
    if sum(file.size for file in files) > MOST_SAMPLE_BYTES or (is_partial and paging_placeholder(source.entry)):
        return {}, [f"The sample is too long for a fixture. {_LATER}"]
    if not finding.is_whole_run:
        source, first = first_page_of(source), files[0]
        calendar = source.entry.calendar
        periods = list(calendar.within(first.period))[:1] if calendar and first.period else []
        ask = Ask.of(source.entry.transport, dict(zip(source.entry.discovery.params, periods, strict=False)))
        files = [replace(first, request_key=ask.key, item=ask.item)]
    trial = sampler.run(source, files)
    if trial.record.state != State.PUBLISHED:
        return {}, [f"There is no fixture, since a replay of the sample was {trial.record.state}. {trial.diagnosis}"]
    folder = add_fixture(trial.workspace, source.name)
    if is_partial:
        saved = RawFolder(folder)
        saved.seal(saved.files(), complete=True, source=source.name, first_page_only=True)
    notes = ["The fixture has the list's first page only."] * is_partial
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}, notes
