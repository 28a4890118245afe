import json
import shutil

import pytest

from catalog_crawler.authoring.golden import GoldenField, judge
from catalog_crawler.operations import evaluation
from tests.support import ROOT

GOLDEN = ROOT / "catalog/golden"


def test_the_projects_golden_set_is_drafted_and_healed_without_a_fault(space):
    done = space.cli("eval", GOLDEN, "--min-drafted", "1", "--min-healed", "1", "--json")

    assert done.code == 0, done.out
    assert (done.json["drafted"], done.json["healed"]) == ({"right": 12, "fields": 12}, {"right": 11, "fields": 11})


def test_a_wrong_value_and_a_changed_contract_fail_the_set(space, tmp_path, monkeypatch):
    path = shutil.copytree(GOLDEN / "record-value-inserted", tmp_path / "case") / "case.json"
    path.write_text(path.read_text().replace("5903.25", "612.75"), encoding="utf-16")
    run = evaluation.Bench.run

    def retyping(self, source, page):
        replayed = run(self, source, page)
        replayed.columns["due"] += "!" * (b"Fuel" in page)
        return replayed

    monkeypatch.setattr(evaluation.Bench, "run", retyping)
    done = space.cli("eval", path.parent)

    assert done.code == 1
    assert "cargo wrong" in done.out
    assert "the column due" in done.out
    assert "A repair changed a contract" in done.err


@pytest.mark.parametrize(
    ("case", "said"),
    [
        (None, "has no cases"),
        ({"format_version": 2, "fields": [{"name": "a", "css": "p"}]}, "format_version"),
        ({"fields": [{"name": "a"}]}, "does not say what is right"),
        ({"fields": [{"name": "a"}], "before": [{"b": "1"}]}, "not among the fields"),
        ({"fields": [{"name": "a", "css": "p"}]}, "before.html"),
    ],
)
def test_a_broken_case_is_refused(space, tmp_path, case, said):
    if case:
        (tmp_path / "case.json").write_text(json.dumps(case))
    done = space.cli("eval", tmp_path)
    assert (done.code, said in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("got", "quarantined", "verdict"),
    [
        (["Ann Lee", "Bo Ek"], 0, "right"),
        (["By Ann Lee", "By Bo Ek"], 0, "near"),
        (["Bo Ek", "Ann Lee"], 0, "wrong"),
        (["Ann Lee"], 0, "wrong"),
        (["Ann Lee"], 1, "held"),
        ([], 0, "held"),
    ],
)
def test_verdicts(got, quarantined, verdict):
    expected = [{"by": "Ann Lee"}, {"by": "Bo Ek"}]
    assert judge(GoldenField(name="by"), expected, [{"by": text} for text in got], quarantined) == verdict
