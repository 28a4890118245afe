import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_crawler.authoring.columns import Column, Reading
from catalog_crawler.authoring.expectations import address_pattern
from catalog_crawler.authoring.generation import generate
from catalog_crawler.authoring.recording import MARK, Event, Recording, snapshot_key
from catalog_crawler.authoring.writing import entry_text
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.flow.templates import fill

URL = "https://port.example"
LIST = f"<h1>Ships</h1><ul><li><b {MARK}=1>Aurora</b> <i {MARK}=2>Malta</i><li><b>Boreas</b> <i>Norway</i></ul>"
GENERATE = """import sys, pathlib
from catalog_crawler.authoring import generation, loading, writing
made = generation.generate(loading.load_recording(pathlib.Path(sys.argv[1])), "x")
print(writing.entry_text("x", "me", made, made.reading), writing.contract_text("x", made.reading), sep="", end="")"""


def recorded(*steps):
    """Each step is a kind, a path, the page before it, the name of its element, and more."""
    events = [
        Event(kind=kind, url=URL + path, snapshot=snapshot_key(html), targets=[{"text": name}] if name else [], **more)
        for kind, path, html, name, more in steps
    ]
    return Recording(url=URL + steps[0][1], events=events, snapshots={snapshot_key(s[2]): s[2] for s in steps})


VISIT = recorded(
    ("click", "/", "<h1>Home</h1>", "Welcome", {"idle": True}),
    ("click", "/", "<h1>Home</h1>", "Sign in", {}),
    ("input", "/login", "<h1>Log in</h1>", "Password", {"secret": "password"}),
    ("click", "/login", "<h1>Log in</h1>", "Show", {}),
    ("click", "/login", "<h1>Log in</h1>", "Go", {}),
    ("scroll", "/desk", "<h1>Your desk</h1>", None, {}),
    ("click", "/desk", "<h1>Your desk</h1>", "Fleet", {}),
    ("mark", "/desk", LIST, None, {"number": 1, "name": "Ship"}),
    ("mark", "/desk", LIST, None, {"number": 2}),
    ("click", "/desk", LIST, "Leave", {}),
    ("end", "/", "<h1>Home</h1>", None, {}),
)


def test_a_visit_is_cut_down_to_what_leads_to_the_marks():
    made = generate(VISIT, "x")
    assert [action["target"]["text"] for action in made.flow["login"]["actions"]] == [
        "Sign in",
        "Password",
        "Show",
        "Go",
    ]
    assert made.flow["login"]["skip_when"] == {"element": {"role": "heading", "name": "Your desk"}}
    assert made.flow["nodes"]["desk"]["actions"] == [
        {"do": "navigate", "url": f"{URL}/desk"},
        {"do": "click", "target": {"text": "Fleet"}, "expect": {"element": {"role": "heading", "name": "Ships"}}},
    ]
    assert made.flow["nodes"]["desk"]["check"] == {"element": {"css": "ul > li"}}
    assert made.course.notes == ["What was done after the last mark is left out."]


@pytest.mark.parametrize("last", [[], [("end", "/", "<ul><li><b>Calypso</b> <i>Malta</i></ul>", None, {})]])
def test_a_scroll_after_the_marks_stands_for_the_whole_list(last):
    visit = recorded(("mark", "/", LIST, None, {"number": 1}), ("scroll", "/", LIST, None, {}), *last)
    assert generate(visit, "x").flow["nodes"]["page"]["expand"] == {"over": "pages", "style": "scroll"}


def test_the_same_recording_gives_the_same_bytes_in_every_process(tmp_path):
    (tmp_path / "a.json").write_bytes(VISIT.content)
    (tmp_path / "b.json").write_bytes(VISIT.content.replace(b"\n", b"\r\n"))
    texts = {
        subprocess.check_output(
            [sys.executable, "-c", GENERATE, tmp_path / name], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for name, seed in (("a.json", "1"), ("b.json", "2"))
    }
    (text,) = texts
    made = generate(VISIT, "x")
    assert text.decode().startswith(entry_text("x", "me", made, made.reading))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1)
    | st.sampled_from(["{n}", "{{n}}", "no", "1.50", "a: b # c", 'it\'s "x"', "a\nb", "~"])
)
def test_whatever_a_page_or_a_person_wrote_stays_text(text):
    made = generate(recorded(("input", "/", "<p>", text, {"value": text})), "x")
    entry = Document.parse("x", entry_text("x", "me", made, Reading({"kind": "csv"}, [Column("a", None, [])])))
    (action,) = entry.validate(Entry).flow.nodes["page"].actions
    assert fill(action.value, lambda _: "filled") == fill(action.target.text, lambda _: "filled") == text


@pytest.mark.parametrize(
    ("before", "after", "pattern"),
    [
        ("/login?next=/reports", "/reports", None),
        ("/ships", "/ship/41?tab=2", r"/ship/\d+\?"),
        ("/find?q=a", "/find?q=a&flag=Malta", "[?&]flag=Malta"),
        ("/ships?page=1", "/ships?page=2", "[?&]page=2"),
        ("/#/home", "/#/tides/7", r"#/tides/\d+"),
        ("/a", "/s/[removed]/b.html", r"/s/[^/]+/b\.html$"),
    ],
)
def test_an_expected_address_tells_the_new_page_from_the_old(before, after, pattern):
    assert address_pattern(URL + before, URL + after) == pattern
