import json

import pytest

from catalog_crawler.authoring.devtools_selectors import targets_of
from catalog_crawler.authoring.generation import generate
from catalog_crawler.authoring.loading import load_recording
from catalog_crawler.spec.errors import InvalidRequest

URL = "https://port.example"
START = {"type": "navigate", "url": f"{URL}/login"}


def change(value, *selectors, **more):
    return {"type": "change", "value": value, "selectors": [[selector] for selector in selectors], **more}


def click(*selectors, to=None, **more):
    arrival = {"assertedEvents": [{"type": "navigation", "url": URL + to}]} if to else {}
    return {"type": "click", "selectors": [[selector] for selector in selectors], **arrival, **more}


@pytest.fixture
def load(tmp_path):
    def loaded(*steps, encoding="utf-8", **options):
        (tmp_path / "in.json").write_text(json.dumps({"title": "Visit", "steps": steps}), encoding)
        return load_recording(tmp_path / "in.json", **options)

    return loaded


def test_a_login_and_a_download(load):
    steps = [
        {"type": "setViewport", "width": 900, "height": 700},
        START,
        click("aria/Accept all", "#onetrust-accept"),
        click("aria/Email", "#mail"),
        change("ann@port.example", "aria/Email", "#mail"),
        {"type": "keyDown", "key": "Tab"},
        change("s3cr", "aria/Password", "#p"),
        {"type": "keyUp", "key": "r"},
        change("s3cret word", "aria/Password", "#p", "text/s3cret word"),
        {"type": "keyDown", "key": "Enter", "assertedEvents": [{"url": f"{URL}/home/41?p=s3cret+word"}]},
        change("Tides", "form > select"),
        {"type": "customStep", "name": "run", "parameters": {}},
        click('aria/Export[role="button"]', frame=[0]),
    ]
    recording = load(*steps)
    assert b"s3cr" not in recording.content
    assert recording.content == load(*steps, encoding="utf-16").content
    made = generate(recording, "tide-tables")
    arrived = {"url": r"/home/\d+\?"}
    assert made.flow["login"] == {
        "actions": [
            {"do": "input", "target": {"label": "Email"}, "value": "ann@port.example"},
            {"do": "input", "target": {"label": "Password"}, "secret": "env:TIDE_TABLES_PASSWORD"}
            | {"press": "Enter", "expect": arrived},
        ],
        "skip_when": arrived,
    }
    assert made.flow["nodes"]["download"]["actions"] == [
        {"do": "select", "target": {"css": "form > select"}, "option": "Tides"},
        {"do": "download", "target": {"role": "button", "name": "Export", "frame": "iframe"}},
    ]
    assert "Step 12 of the import (customStep) is left out" in made.course.notes[0]
    assert not generate(load(*steps, download=False), "x").course.downloads


@pytest.mark.parametrize(
    ("steps", "kind"),
    [
        ([change("hunter-two", "input[type='password']")], "password"),
        ([change("hunter-two", "aria/Kennwort")], "password"),
        ([change("ann", "#a"), change("hunter-two", "#b"), click("aria/Log in")], "password"),
        ([change("ann", "#user"), change("hunter-two", "#b"), {"type": "keyDown", "key": "Enter"}], "password"),
        ([change("4111 1111", "#n"), change("4111 1111 1111 1111", "#n")], "card"),
        ([change("ghp_a1b2c3d4e5f6g7h8", "#q")], "token"),
        ([change("Anne Bonny", "aria/Passenger", "#login-form > input")], None),
    ],
)
def test_typed_secrets_are_removed(load, steps, kind):
    recording = load(START, *steps)
    assert [event.secret for event in recording.events if event.kind == "input"][-1] == kind
    typed = [step["value"] for step in steps if step.get("value", "ann") != "ann"]
    assert all((value.encode() in recording.content) == (kind is None) for value in typed)


def test_a_secret_in_the_address_is_dropped_and_an_id_stays(load):
    path = "/sheet/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms"
    made = generate(load({"type": "navigate", "url": f"https://ann:pw@port.example{path}?api_key=abc&day=4"}), "x")
    assert made.url == f"{URL}{path}?day=4"
    assert "A secret was removed" in made.course.notes[0]


@pytest.mark.parametrize(
    ("selectors", "best"),
    [
        ([["#go"], ["aria/Go"], ["text/Go"]], {"text": "Go"}),
        ([["aria/Tides"], ["nav > a"]], {"role": "link", "name": "Tides"}),
        ([["aria/Dates", 'aria/OK[role="button"]']], {"role": "button", "name": "OK", "within": {"label": "Dates"}}),
        (["div.css-1x2y3z > i", 'xpath///*[@id="bar"]/i[2]'], {"css": '[id="bar"] > i:nth-of-type(2)'}),
        (["#\\:r1\\:", "pierce/input[name='q']"], {"css": "input[name='q']"}),
    ],
)
def test_the_best_selector_is_semantic_and_never_made_up(selectors, best):
    assert targets_of(selectors)[0].model_dump(exclude_none=True) == best


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", r"in.json:1: not JSON"),
        (b'{"steps": "\xe9"}', "is not UTF-8"),
        (b"[" * 100_000, "too deeply nested"),
        ([], "neither steps nor a format_version"),
        ({"format_version": 2}, "Upgrade"),
        ({"format_version": 1, "url": URL, "events": [{"kind": "end", "snapshot": "a"}]}, "event 1 is missing"),
        ({"steps": [{"type": "navigate", "url": "file:///depths.csv"}]}, "no navigate step opens an http"),
        ({"steps": [START, {"type": "fly"}]}, r"steps\[1\].type"),
        ({"steps": [START, {"type": "change", "selectors": ["#a"]}]}, r"steps\[1\]: a change step needs a value"),
        ({"steps": [START, change("hunter-two", "xpath///a[contains(., 'x')]")]}, "no selector can be used"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, content, message):
    (tmp_path / "in.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(InvalidRequest, match=message) as refusal:
        load_recording(tmp_path / "in.json")
    assert "hunter" not in str(refusal.value)
