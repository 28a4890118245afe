import pytest

from tests.documents.samples import DUES, PDF, add_documents, drawn, handbook, library, page
from tests.support import HTML, css, field

LINKS = {"kind": "links"}
TEXT_PAGES = [[(72, 600, f"Rule {word} applies.")] for word in ("one", "two", "three", "four", "five")]


def test_files_of_mixed_kinds_become_elements(space, site):
    url = library(site, {"a.pdf": handbook(), "b.html": page("Tides", "High water is at noon.")})
    add_documents(space, "papers", url, discovery=LINKS)

    run = space.run("papers")

    assert (run["state"], run["quarantined"], run["drift_events"]) == ("published", 0, [])
    *_, table, _, text = space.export("papers")
    assert (table["cells"], table["page"], table["url"]) == (DUES, 2, f"{url}a.pdf")
    assert table["heading_path"] == ["Port handbook", "Harbour dues"]
    assert table["box"][0] < table["box"][2] and 100 < table["box"][1] < table["box"][3] < 300
    assert (text["heading_path"], text["xpath"], text["element"]) == (["Tides"], "/html/body[1]/main[1]/p[1]", 2)


def test_a_document_is_free_to_change(space, site):
    add_documents(space, "paper", site.serve("/paper", handbook(), PDF))
    runs = [space.run("paper")]
    for content in (page("Tides", *(f"{n} MW at berth {n}" for n in range(40))), page("2026", *map(str, range(40)))):
        site.serve("/paper", content, HTML)
        runs.append(space.run("paper"))

    assert [(run["state"], run["drift_events"]) for run in runs] == [("published", [])] * 3


@pytest.mark.parametrize(
    "name, content, reason",
    [
        ("a.pdf", lambda: drawn(None, None), "only an image"),
        ("a.pdf", lambda: drawn(None, TEXT_PAGES[0]), "page 1 of 2 is only an image"),
        ("a.pdf", lambda: drawn(TEXT_PAGES[0], encrypt="word"), "encrypted"),
        ("a.pdf", lambda: page("Come back later"), "HTML came instead of the pdf"),
        ("a.html", lambda: "<html><body><nav>Home</nav></body></html>", "has no text"),
        ("a.png", lambda: b"\x89PNG\r\n", "neither a PDF nor an HTML page"),
    ],
    ids=["scan", "half", "encrypted", "notice", "empty", "picture"],
)
def test_an_unreadable_file_holds_the_run_with_its_reason(space, site, name, content, reason):
    add_documents(space, "paper", site.serve(f"/{name}", content(), "application/octet-stream"))
    run = space.run("paper")
    assert run["state"] == "quarantined" and reason in run["diagnosis"]
    assert space.curated("paper") == []


def test_a_few_scanned_pages_and_on_request_whole_files_are_set_aside(space, site):
    url = library(site, {"a.pdf": drawn(None, *TEXT_PAGES), "b.pdf": handbook()[:900], "c.pdf": handbook()})
    add_documents(space, "papers", url, {"kind": "document", "unreadable": "set_aside"}, discovery=LINKS)

    run = space.run("papers")

    assert (run["state"], run["records"], run["quarantined"]) == ("published", 12, 2)
    scan, damage = (reject["reason"] for reject in space.cli("show", run["run_id"], "--json").json["first_rejects"])
    assert f"Page 1 of {url}a.pdf is only an image" in scan and "b.pdf is damaged" in damage


def test_reprocess_partitions_what_was_collected_under_another_container(space, site):
    url = site.serve("/tides", page("Tides", "High water is at noon."), HTML)
    space.add("tides", url, [css("title", "h1")], "html")
    space.run("tides")
    add_documents(space, "tides", url)

    assert space.cli("reprocess", "tides").code == 0
    assert [row["text"] for row in space.export("tides")] == ["Tides", "High water is at noon."]
    assert len(site.pages_visited) == 1


def test_markdown_is_assembled_and_collected_text_stays_text(space, site):
    hostile = page("A *b*", "&lt;img src=x&gt; [a](b)", "# no title", "1. no list", "---")
    rest = "<ul><li>- x</li></ul><table><tr><th>a|b<th>c<tr><td>1<td></table></main>"
    url = site.serve("/a", hostile.replace("</main>", rest), HTML)
    add_documents(space, "paper", url)
    space.run("paper")

    assert space.cli("export", "paper", "--format", "markdown").out.split("\n\n") == [
        *(f"Source: {url}", r"# A \*b\*", r"\<img src=x\> \[a\](b)", r"\# no title", r"1\. no list", r"\---"),
        *(r"- \- x", "| a\\|b | c |\n| --- | --- |\n| 1 |  |\n"),
    ]


def test_the_built_in_contract_is_for_documents_alone(space):
    space.add("document", "http://127.0.0.1/a", [field("a")], approve=False)
    assert "document@v1 is built in" in space.cli("check", "document").err


def test_an_element_that_a_review_accepts_is_exported_in_its_place(space, site):
    url = library(site, {"a.pdf": handbook(), "b.html": page("Tides", "High water is at noon.")})
    add_documents(space, "papers", url, discovery=LINKS, review={"min_confidence": 0.9})
    assert space.cli("review", "accept", "--run", space.run("papers")["run_id"], "--by", "tests").code == 0
    assert [row["element"] for row in space.export("papers")] == [1, 2, 3, 4, 5, 6, 7, 1, 2]
