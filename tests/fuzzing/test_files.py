"""Damaged files and entries through the engine, the drafter and the importers. No address is requested or resolved."""

import json
from functools import cache

import pytest

from catalog_crawler.authoring.drafting.api.discovering import overview
from catalog_crawler.authoring.drafting.api.har import read_har
from catalog_crawler.authoring.drafting.api.tokens import Tokens
from catalog_crawler.authoring.drafting.drafter import draft_sample
from catalog_crawler.authoring.drafting.page.outline import outline
from catalog_crawler.authoring.drafting.page.survey import Survey
from catalog_crawler.authoring.drafting.trial import read_sample
from catalog_crawler.authoring.generation import generate
from catalog_crawler.authoring.golden import cases_in
from catalog_crawler.authoring.inventory import read_inventory
from catalog_crawler.authoring.loading import load_recording
from catalog_crawler.crawling.discovery import sitemap
from catalog_crawler.crawling.discovery.feed import feed_items
from catalog_crawler.crawling.discovery.index_page import linked_files
from catalog_crawler.crawling.routes.blocks import recognise
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.documents.html import partition_html
from catalog_crawler.reading.documents.pdf import partition_pdf
from catalog_crawler.spec.containers import Documents
from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.indexes import FeedItems, Links
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.raw import RawFile
from tests.fuzzing.samples import (
    BASICS,
    PAGE,
    RECIPES,
    URL,
    content_of,
    damaged_file,
    manual_blocks,
    source_of,
    written,
)
from tests.fuzzing.support import damaged, flipped, fuzz, reshaped, stretched
from tests.support import ROOT

STEPS = [
    {"type": "navigate", "url": f"{URL}?token=abc", "assertedEvents": [{"url": URL}]},
    {"type": "change", "value": "ann", "selectors": [["aria/User"], ["#user"], ['xpath///*[@id="user"]']]},
    {"type": "change", "value": "s3cret", "selectors": [["aria/Password"], ["pierce/#p"]], "frame": [0]},
    {"type": "keyDown", "key": "Enter"},
    {"type": "click", "selectors": [['aria/Next[role="link"]'], ["text/Next"], ["div > a:nth-of-type(2)", "b"]]},
]
CALL = {
    "startedDateTime": "2026-01-01T00:00:00Z",
    "serverIPAddress": "[::1]",
    "request": {
        "method": "POST",
        "url": f"{URL}?page=1&key=abc123",
        "headers": [{"name": "Authorization", "value": "Bearer a.e30.c"}],
        "cookies": [{"name": "sid", "value": "1"}],
        "postData": {"mimeType": "application/json", "text": '{"query": "{ rows }"}', "params": [{"name": "a"}]},
    },
    "response": {
        "status": 200,
        "headers": [{"name": "Content-Type", "value": "application/json; charset=utf-8"}],
        "content": {"mimeType": "application/json", "text": '{"rows": [{"id": 1, "v": 1.5}, {"id": 2}], "total": 2}'},
    },
}
INVENTORY = """name,owner,url,container.delimiter,politeness.max_rps,contract.fields,schedule,steps
a,team,https://port.example/a,";","0,5","port, depth:decimal(6,2)",rate(1 hour),"[{kind: filter, where: a > 1}]"
b,team,https://port.example/b,,2,port,,
"""
SITEMAP = f"<urlset><url><loc>{URL}</loc><lastmod>2026-01-01T10:00:00+01:00</lastmod></url></urlset>"
FEED = f"""<rss><channel><item><title>A</title><link>{URL}</link><guid>1</guid>
<pubDate>Thu, 01 Jan 2026 10:00:00 +0100</pubDate><enclosure url="/a.csv"/></item></channel></rss>"""
LISTING = (
    '<title>Index of /</title><pre><a href="../">..</a>\n<a href="a%20b.csv">a</a> 01-Jan-2026 10:00  1.2K\n</pre>'
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        text = json.dumps(content) if not isinstance(content, str | bytes) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return RawFile.local(tmp_path / name, f"{URL}/{name}")

    return save


def variations_of(text):
    return lambda rng: stretched(text, rng, 3000) if rng.random() < 0.05 else damaged(text, rng)


def some_recipe(make):
    return lambda rng: (index := rng.randrange(len(RECIPES)), make(index, rng))


def test_every_container_and_step_reads_a_damaged_file_or_holds_the_run(saved):
    source = cache(lambda index: source_of(written(index)))

    def read(case):
        read_sample(source(case[0]), [saved(case[1], RECIPES[case[0]].file_name)])

    fuzz(read, some_recipe(damaged_file), 100)


def test_an_entry_is_refused_or_can_be_run(saved):
    everything = [written(index) for index in range(len(RECIPES))]

    def read(case):
        read_sample(source_of(case[1]), [saved(content_of(case[0]), RECIPES[case[0]].file_name)])

    fuzz(read, some_recipe(lambda index, rng: reshaped(written(index), rng, everything)), 150)


def test_the_drafter_drafts_or_says_why_not(saved):
    def draft(case):
        draft_sample(saved(case[1], RECIPES[case[0]].file_name), "port")

    fuzz(draft, some_recipe(damaged_file), 20)


@pytest.mark.parametrize("model", [Entry, Contract, Policy], ids=lambda model: model.__name__)
def test_the_manuals_examples_with_other_values(model):
    keys = {field.alias or name for name, field in model.model_fields.items()}
    basics = {Entry: BASICS | {"container": "html"}, Contract: {"schema": "port@v1"}, Policy: {}}[model]
    examples = [basics | data for _, data in manual_blocks() if data.keys() <= keys]
    fuzz(
        lambda data: Document("", "", data).validate(model),
        lambda rng: reshaped(rng.choice(examples), rng, examples),
        150,
    )


def test_yaml():
    texts = [text for text, _ in manual_blocks() if len(text) < 300] + ["a: &a {b: [1, !!int x]}\nc: {<<: *a}\n"] * 9
    fuzz(lambda text: Document.parse("", text), lambda rng: damaged(rng.choice(texts), rng), 60)


def test_a_page_as_a_document_as_a_block_page_and_explored(saved):
    def read(text):
        recognise(200, {"content-type": "text/html"}, text.encode())
        partition_html(Body(saved(text).path, "page.html", URL), Documents(kind="document"))
        outline(Survey(text, URL))

    fuzz(read, variations_of(PAGE), 15)


def test_a_pdf_as_a_document(saved):
    index = next(index for index, recipe in enumerate(RECIPES) if recipe.file_name.endswith(".pdf"))

    def read(content):
        partition_pdf(Body(saved(content).path, "a.pdf", URL), keeps_boilerplate=False)

    fuzz(read, lambda rng: flipped(content_of(index), rng), 15)


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (sitemap._entries, SITEMAP),
        (lambda file: feed_items(FeedItems(kind="feed"), file), FEED),
        (lambda file: linked_files(Links(kind="links"), file, trusts_end=True), LISTING),
    ],
    ids=["sitemap", "feed", "directory"],
)
def test_an_index(saved, read, text):
    fuzz(lambda text: read(saved(text)), variations_of(text), 60)


def test_a_har_file(saved):
    def read(data):
        capture, tokens = read_har(saved(data).path), Tokens()
        for exchange in capture.exchanges:
            tokens.note(exchange)
        overview(capture, tokens)

    fuzz(read, lambda rng: reshaped({"log": {"entries": [CALL]}}, rng), 100)


@pytest.mark.parametrize("form", ["devtools", "own"])
def test_a_recording(saved, form):
    data = {"steps": STEPS}
    data = json.loads(load_recording(saved(data).path).content) if form == "own" else data
    fuzz(lambda data: generate(load_recording(saved(data).path), "port"), lambda rng: reshaped(data, rng), 50)


def test_an_inventory(saved):
    fuzz(lambda text: read_inventory(saved(text, "sources.csv").path), variations_of(INVENTORY), 20)
    listed = {"defaults": {"owner": "team", "container": "csv"}, "sources": [{"name": "a", "url": URL, **written(0)}]}
    fuzz(lambda data: read_inventory(saved(data, "sources.yaml").path), lambda rng: reshaped(listed, rng), 15)


def test_a_golden_case(saved):
    data = json.loads((ROOT / "catalog/golden/table-unit-changed/case.json").read_bytes())
    fuzz(lambda data: cases_in(saved(data, "case.json").path.parent), lambda rng: reshaped(data, rng), 30)
