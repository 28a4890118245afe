import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from itertools import takewhile

import httpx

from catalog_crawler import scan
from tests.support import ROOT


def demo(folder):
    return subprocess.run([sys.executable, "-m", "catalog_crawler.demo"], cwd=folder, capture_output=True, text=True)


@contextmanager
def console(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "catalog_crawler.demo", "--console", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            told = "".join(takewhile(lambda line: "Serving" not in line, process.stdout))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as browser:
                assert browser.get(re.search(r"sign in at (\S+)", told)[1]).status_code == 303
                yield browser
        finally:
            process.terminate()
            process.communicate(timeout=120)
    assert process.returncode == 0


def test_the_demo_shows_rows_a_repair_and_a_hold_and_its_console_opens(tmp_path):
    for folder in ("catalog", "schemas"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / ".demo/data").mkdir(parents=True)
    (tmp_path / ".demo/data/ledger.sqlite").write_text("left by an earlier demo")

    done = demo(tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "2026-07-01T05:00:00Z,North 1,12.40" in done.stdout
    for name, rows in {"berth-depths": 5, "harbour-tenders": 5, "vessel-calls": 19}.items():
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
    assert done.stdout.endswith("make console\n")

    with console(tmp_path) as browser:
        inbox = browser.get("/api/v1/inbox").json()["items"]
        assert [item["kind"] for item in inbox] == ["held_run", "repair", "draft"]
        assert browser.get("/sources/vessel-calls").text.count(" rows</title>") >= 12
        address = browser.get("/api/v1/shapes/moorings").json()["url"]
        assert "Inner basin" in browser.get(address).text


def test_outside_a_clone_it_says_where_to_run(tmp_path):
    done = demo(tmp_path)
    assert done.returncode == 1
    assert done.stderr.endswith("Run `make demo` in a clone of the project.\n")
