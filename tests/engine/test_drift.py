import json

import pytest

from tests.support import field

FIELDS = [field("berth", required=True), field("day", "date"), field("depth", "decimal(6,2)"), field("calls", "int")]


def table(header="berth,day,depth,calls", row="B{n},2026-03-{n},{n}.25,{n}", last=None):
    return "\n".join([header, *(row.format(n=n) for n in range(13, 23)), *([last] if last else []), ""])


CHANGES = {
    "new_column": ("tide", table("berth,day,depth,calls,tide", "B{n},2026-03-{n},{n}.25,{n},ebb")),
    "missing_column": ("calls", table("berth,day,depth", "B{n},2026-03-{n},{n}.25")),
    "type_widened": ("calls", table(last="B23,2026-03-23,23.25,4.5")),
    "type_narrowed": ("depth", table(row="B{n},2026-03-{n},{n},{n}")),
    "format_changed": ("day", table(row="B{n},{n}/03/2026,{n}.25,{n}")),
}


@pytest.fixture
def collect(space, site):
    def collect(body):
        site.serve("/depths", body)
        run = space.run("depths")
        return run["state"], [(event["kind"], event["field"]) for event in run["drift_events"]]

    return collect


@pytest.fixture
def begin(space, site, collect):
    def begin(fields=FIELDS, **on_drift):
        space.add("depths", f"{site.url}/depths", fields, contract={"on_drift": on_drift})
        assert collect(table()) == ("published", [])

    return begin


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        *((kind, r) for kind in CHANGES if kind != "missing_column" for r in ("ignore", "warn", "fail")),
        ("new_column", "warn_and_capture"),
        ("missing_column", "fail_if_required"),
        ("missing_column", "fail"),
    ],
)
def test_a_change_is_raised_once_and_its_response_lasts(begin, collect, space, kind, response):
    begin(**{kind: response})
    before = space.export("depths")
    name, body = CHANGES[kind]
    state = "quarantined" if response == "fail" else "published"

    assert collect(body) == (state, [] if response == "ignore" else [(kind, name)])
    assert collect(body) == (state if response == "fail" else "unchanged", [])
    assert collect(body.replace("B13", "C13")) == (state, [])
    assert (space.export("depths") == before) == (response == "fail")


def test_a_change_that_comes_back_is_raised_again(begin, collect):
    begin()
    changed = CHANGES["new_column"][1]
    assert [collect(body)[1] for body in (changed, table(), changed)] == [
        [("new_column", "tide")],
        [],
        [("new_column", "tide")],
    ]


def test_a_failed_run_in_between_does_not_raise_it_again(begin, collect, space, site):
    begin()
    changed = CHANGES["new_column"][1]
    collect(changed)
    site.routes.clear()
    assert space.run("depths")["state"] == "failed"
    assert collect("<html><body>Back soon</body></html>") == ("quarantined", [])
    assert collect(changed.replace("B13", "C13")) == ("published", [])


@pytest.mark.parametrize(("response", "kept"), [("warn_and_capture", {"tide": "ebb"}), ("warn", None)])
def test_only_capture_keeps_a_new_columns_values(begin, collect, space, response, kept):
    begin(new_column=response)
    collect(CHANGES["new_column"][1])
    assert json.loads(space.export("depths", "--lineage")[0]["_extra"] or "null") == kept
    assert list(space.export("depths")[0]) == [spec["name"] for spec in FIELDS]


def test_a_missing_column_is_null_if_optional_and_holds_the_run_if_required(begin, collect, space):
    begin()
    collect(CHANGES["missing_column"][1])
    assert {row["calls"] for row in space.export("depths")} == {None}
    state, events = collect(table("day,depth", "2026-03-{n},{n}.25"))
    assert (state, events) == ("quarantined", [("missing_column", "berth")])


def test_a_widened_value_is_quarantined_and_never_cut_to_fit(begin, collect, space):
    begin()
    collect(CHANGES["type_widened"][1])
    assert "B23" not in [row["berth"] for row in space.export("depths")]


def test_moved_or_respelled_headers_are_no_drift(begin, collect):
    begin()
    assert collect(table("CALLS; Depth ;Day;Berth", "{n};{n}.25;2026-03-{n};B{n}")) == ("published", [])
