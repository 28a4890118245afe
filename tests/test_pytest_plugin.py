import re
import shutil
import subprocess
import sys

from tests.support import ROOT


def test_a_broken_selector_fails_the_test_of_its_field(tmp_path):
    for folder in ("catalog", "schemas"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    # One field is made optional, and so is blank; the other is required, and holds its run.
    for name, old, new in (("harbour-tenders", ".budget", ".cost"), ("vessel-calls", "vessel.name", "ship.name")):
        contract = tmp_path / f"schemas/{name}@v1.yaml"
        contract.write_text(contract.read_text().replace(old, new).replace("EUR, required: true", "EUR"))
    (tmp_path / "other/catalog").mkdir(parents=True)
    (tmp_path / "other/catalog/not-ours.yaml").write_text("colour: red")

    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)

    assert re.findall(r"^FAILED catalog/(\S+)", done.stdout, re.MULTILINE) == [
        "harbour-tenders.yaml::field[budget]",
        "vessel-calls.yaml::run",
        "vessel-calls.yaml::field[vessel]",
    ]
    assert "row 1: expected '1240000.00', got None" in done.stdout
    assert "not-ours" not in done.stdout
