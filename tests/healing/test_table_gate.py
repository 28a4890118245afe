import json

import pytest

from tests.support import HTML, field

BY_NAME = [field("berth", required=True), field("depth", "decimal(9,2)", required=True), field("dues", "decimal(9,2)")]
BY_INDEX = [spec | {"extract": {"strategy": "column_index", "index": n}} for n, spec in enumerate(BY_NAME)]


def soundings(start, count=8):
    return [
        {"berth": f"Quay {n}", "depth": f"{10 + n}.25", "dues": f"{300 + 7 * n}.50"}
        for n in range(start, start + count)
    ]


def csv(rows, *keys, header=None):
    lines = [",".join(row.get(key, "1.75") for key in keys) for row in rows]
    return "\n".join([*([header] if header else []), *lines, ""])


@pytest.fixture
def twice(site, space):
    def collect(fields, container, before, after, content_type="text/csv", **entry):
        space.add("s", site.serve("/f", before, content_type), fields, container, **entry)
        assert space.run("s")["state"] == "published"
        site.serve("/f", after, content_type)
        return space.run("s")

    return collect


def test_a_numbered_column_follows_its_header(twice, space):
    before = csv(soundings(0), "berth", "depth", "dues", header="Berth,Depth,Dues")
    after = csv(soundings(50), "berth", "tide", "dues", "depth", header="Berth,Tide,Dues,Depth")
    run = twice(BY_INDEX, "csv", before, after)
    assert space.export("s") == soundings(50)
    assert [event["field"] for event in run["drift_events"] if event["kind"] == "selector_repaired"] == ["depth"]


def test_a_renamed_column_is_found_by_its_known_values_and_then_cached(twice, site, space):
    keys = ("berth", "depth", "dues")
    twice(
        BY_NAME,
        "csv",
        csv(soundings(0), *keys, header="berth,depth,dues"),
        csv(soundings(3), *keys, header="berth,draft,dues"),
    )
    assert space.export("s") == soundings(3)
    site.serve("/f", csv(soundings(90), *keys, header="berth,draft,dues"))
    run = space.run("s")
    assert (space.export("s"), run["provenance"]["depth"]["rung"], run["drift_events"]) == (soundings(90), "cached", [])


@pytest.mark.parametrize(("start", "header"), [(50, "berth,draft (m),dues"), (3, "berth,depth (ft),dues")])
def test_a_new_name_without_known_values_or_with_a_new_unit_holds_the_run(twice, space, start, header):
    keys, fields = ("berth", "depth", "dues"), [BY_NAME[0], BY_NAME[1] | {"extract": {"column": "depth (m)"}}]
    before = csv(soundings(0), *keys, header="berth,depth (m),dues")
    run = twice(fields, "csv", before, csv(soundings(start), *keys, header=header))
    assert run["state"] == "quarantined" and "depth" in run["diagnosis"]
    assert len(space.curated("s")) == 8


def test_a_pattern_does_not_let_a_new_unit_through(twice):
    keys, fields = ("berth", "depth"), [BY_NAME[0], BY_NAME[1] | {"extract": {"match": "^Depth"}}]
    run = twice(
        fields,
        "csv",
        csv(soundings(0), *keys, header="berth,Depth (m)"),
        csv(soundings(50), *keys, header="berth,Depth (ft)"),
    )
    assert run["state"] == "quarantined" and "unit" in run["diagnosis"]


def test_values_that_trade_places_under_the_same_headers_hold_the_run(twice):
    before = csv(soundings(0), "berth", "depth", "dues", header="berth,depth,dues")
    run = twice(BY_NAME, "csv", before, csv(soundings(3), "berth", "dues", "depth", header="berth,depth,dues"))
    assert run["state"] == "quarantined" and "the values that dues had" in run["diagnosis"]


def test_todays_close_may_be_tomorrows_open(twice):
    fields = [field("share"), field("open", "int"), field("close", "int")]
    days = [
        "share,open,close\n" + "".join(f"S{n}x,{100 * n + day},{100 * n + day + 1}\n" for n in range(1, 9))
        for day in (1, 2)
    ]
    assert twice(fields, "csv", *days)["state"] == "published"


def test_known_values_a_thousand_times_larger_hold_the_run(twice):
    larger = [row | {"depth": f"{float(row['depth']) * 1000:.2f}"} for row in soundings(2)]
    run = twice(
        BY_NAME,
        "csv",
        *(csv(rows, "berth", "depth", "dues", header="berth,depth,dues") for rows in (soundings(0), larger)),
    )
    assert run["state"] == "quarantined" and "1000 times" in run["diagnosis"]


@pytest.mark.parametrize(("start", "state"), [(3, "published"), (50, "quarantined")])
def test_a_column_inserted_into_a_file_with_no_header(twice, space, start, state):
    before, after = csv(soundings(0), "berth", "depth", "dues"), csv(soundings(start), "berth", "tide", "depth", "dues")
    assert twice(BY_INDEX, {"kind": "csv", "header": False}, before, after)["state"] == state
    assert space.export("s") == soundings(start if state == "published" else 0)


def test_an_optional_column_that_cannot_be_proven_is_blank(twice, space):
    before = csv(soundings(0), "berth", "depth", "dues", header="Berth,Depth,Dues")
    run = twice(BY_INDEX, "csv", before, csv(soundings(50), "berth", "depth", "tide", header="Berth,Depth,Tide"))
    assert space.export("s") == [row | {"dues": None} for row in soundings(50)]
    assert ("missing_column", "dues") in [(event["kind"], event["field"]) for event in run["drift_events"]]


@pytest.mark.parametrize(
    ("start", "reshape"),
    [
        (50, lambda rows: {"result": {"berths": rows}}),
        (
            50,
            lambda rows: {
                "data": [{"berth": r["berth"], "figures": {"depth": r["depth"], "dues": r["dues"]}} for r in rows]
            },
        ),
        (3, lambda rows: {"data": [{"berth": r["berth"], "d1": r["dues"], "d2": r["depth"]} for r in rows]}),
    ],
)
@pytest.mark.parametrize("by_path", [False, True])
def test_json_that_moved_is_followed(twice, space, start, reshape, by_path):
    fields = [spec | {"extract": {"strategy": "path", "path": spec["name"]}} if by_path else spec for spec in BY_NAME]
    before, after = json.dumps({"data": soundings(0)}), json.dumps(reshape(soundings(start)))
    run = twice(fields, {"kind": "json", "rows": "data"}, before, after, "application/json")
    assert (run["diagnosis"], space.export("s")) == (None, soundings(start))


def test_two_lists_that_both_fit_are_not_chosen_between(twice):
    after = json.dumps({"today": soundings(50), "yesterday": soundings(0)})
    run = twice(
        BY_NAME, {"kind": "json", "rows": "data"}, json.dumps({"data": soundings(0)}), after, "application/json"
    )
    assert run["state"] == "quarantined"


def test_a_unit_stated_beside_the_rows_is_watched(twice):
    documents = (json.dumps({"unit": unit, "data": soundings(start)}) for unit, start in (("m", 0), ("ft", 50)))
    run = twice(BY_NAME, {"kind": "json", "rows": "data"}, *documents, "application/json")
    assert run["state"] == "quarantined" and "unit" in run["diagnosis"]


def html_table(rows, heading="Soundings", attributes='class="depths"'):
    cells = "".join(f"<tr><td>{row['berth']}</td><td>{row['depth']}</td><td>{row['dues']}</td></tr>" for row in rows)
    header = "<tr><th>Berth</th><th>Depth</th><th>Dues</th></tr>"
    return f"<section><h2>{heading}</h2><table {attributes}>{header}{cells}</table></section>"


@pytest.mark.parametrize(
    "after",
    [
        html_table(soundings(20), "Last year") + html_table(soundings(50)),
        html_table(soundings(50), attributes='class="x7"'),
    ],
)
def test_a_table_read_by_its_header_is_found_again(twice, space, after):
    run = twice(BY_NAME, {"kind": "html", "table": "table.depths"}, html_table(soundings(0)), after, HTML)
    assert (run["diagnosis"], space.export("s")) == (None, soundings(50))


def test_another_table_in_its_place_holds_the_run(twice):
    run = twice(
        BY_NAME,
        {"kind": "html", "table": "table"},
        html_table(soundings(0)),
        html_table(soundings(50), "Last year"),
        HTML,
    )
    assert run["state"] == "quarantined" and "last year" in run["diagnosis"]


def test_short_figures_that_trade_places_are_caught_too(twice):
    rows = [
        {"berth": name, "depth": f"{n}.5", "dues": f"{n + 4}.2"}
        for n, name in enumerate(("north", "south", "east", "west"), 1)
    ]
    files = (csv(rows, "berth", *order, header="berth,depth,dues") for order in (("depth", "dues"), ("dues", "depth")))
    assert twice(BY_NAME, "csv", *files)["state"] == "quarantined"


def test_a_unit_column_that_nothing_reads_is_watched(twice):
    days = ([row | {"unit": unit} for row in soundings(start)] for unit, start in (("m", 0), ("ft", 50)))
    run = twice(BY_NAME, "csv", *(csv(rows, "berth", "depth", "unit", header="berth,depth,unit") for rows in days))
    assert run["state"] == "quarantined" and "unit" in run["diagnosis"]


def test_a_path_with_no_words_passes_its_own_baseline(twice):
    fields = [*BY_NAME, field("day", "date", required=True, extract={"strategy": "path", "path": "$['']"})]
    documents = (json.dumps({"": "2026-07-01", "data": soundings(start)}) for start in (0, 50))
    assert twice(fields, {"kind": "json", "rows": "data"}, *documents, "application/json")["state"] == "published"
