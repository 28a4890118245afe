import re

import pytest
from jsonschema import Draft202012Validator

from catalog_crawler.operations.scaffold import DOCUMENT_MODELS
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.standards import editor_schema
from docs.generate import generated
from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def test_generated_files_are_up_to_date():
    stale = [path for path, text in generated().items() if (ROOT / path).read_text(encoding="utf-8") != text]
    assert not stale, "Run `make docs`."


@pytest.mark.parametrize(("kind", "folder"), [("entry", "catalog"), ("contract", "schemas")])
def test_editors_accept_the_examples_and_the_benchmarks(kind, folder):
    validator = Draft202012Validator(editor_schema(DOCUMENT_MODELS[kind]))
    for path in [*ROOT.glob(f"{folder}/*.yaml"), *ROOT.glob(f"benchmarks/*/{folder}/*.yaml")]:
        validator.validate(Document.parse(path.name, path.read_text(encoding="utf-8")).data)


@pytest.mark.parametrize("wrong", [{"container": "cvs"}, {"ownr": "x"}, {"steps": ["dedupe"]}, {"discovery": "cursor"}])
def test_editors_refuse_what_check_refuses(wrong):
    entry = Document.parse("entry", (ROOT / "catalog/berth-depths.yaml").read_text(encoding="utf-8")).data
    assert not Draft202012Validator(editor_schema(DOCUMENT_MODELS["entry"])).is_valid(entry | wrong)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
