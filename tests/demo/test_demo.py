import shutil
import subprocess
import sys

from catalog_crawler import scan
from tests.support import ROOT


def demo(folder):
    return subprocess.run([sys.executable, "-m", "catalog_crawler.demo"], cwd=folder, capture_output=True, text=True)


def test_the_demo_replaces_its_workspace_and_shows_rows_a_repair_and_a_hold(tmp_path):
    for folder in ("catalog", "schemas"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / ".demo/data").mkdir(parents=True)
    (tmp_path / ".demo/data/ledger.sqlite").write_text("left by an earlier demo")

    done = demo(tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "2026-07-01T05:00:00Z,North 1,12.40" in done.stdout
    for name, rows in {"berth-depths": 5, "harbour-tenders": 5, "vessel-calls": 4}.items():
        assert len(scan(name, home=tmp_path / ".demo").collect()) == rows
        assert f".demo/data/curated/{name}/schema_ref={name}@v1/" in done.stdout

    first, redesign = done.stdout.split("The port redesigns")
    redesign, new_unit = redesign.split("Now it states budgets in thousands")
    tenders = [[line for line in act.splitlines() if line.startswith("T-1")] for act in (first, redesign, new_unit)]
    assert len(tenders[0]) == 5
    assert tenders[0] == tenders[1] == tenders[2]
    assert "known values" in redesign
    assert "harbour-tenders: quarantined" in new_unit
    assert "as if the unit had changed" in new_unit


def test_outside_a_clone_it_says_where_to_run(tmp_path):
    done = demo(tmp_path)
    assert done.returncode == 1
    assert done.stderr.endswith("Run `make demo` in a clone of the project.\n")
