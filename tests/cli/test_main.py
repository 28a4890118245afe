import subprocess
import sys

import pytest

from tests.support import field

NAMED = (
    "run",
    "runs",
    "preview",
    "export",
    "trace",
    "reprocess",
    "check",
    "fixtures add",
    "schema diff",
    "schema bump",
)


@pytest.mark.parametrize("command", NAMED)
def test_an_unknown_source_is_refused_with_the_nearest_name(space, command):
    space.add("tides", "https://port.example/tides", [field("cm")], approve=False)
    done = space.cli(*command.split(), "tide")
    assert done.code == 2
    assert 'Did you mean "tides"?' in done.err
    for name in ("../catalog/tides", "x" * 300):
        assert space.cli(*command.split(), name).code == 2


def test_run_all_finishes_every_source_and_exits_with_the_highest_code(space, site):
    fields = [field("cm", "int", required=True)]
    space.add("good", site.serve("/good", "cm\n1\n"), fields)
    space.add("held", site.serve("/held", "cm\nhigh\n"), fields)
    space.add("lost", f"{site.url}/lost", fields)
    space.add("draft", f"{site.url}/good", fields, approve=False)
    done = space.cli("run", "--all", "--json")
    assert done.code == 3
    assert {run["source"]: run["state"] for run in done.json} == {
        "good": "published",
        "held": "quarantined",
        "lost": "failed",
    }
    assert "draft is not approved" in done.err


@pytest.mark.parametrize("setting", ["RETRY_TIMES", "CATALOG_CONCURRENT_SOURCES=many", "RETRY_TIMES=some"])
def test_a_malformed_setting_is_explained(space, site, setting):
    space.add("tides", site.serve("/tides", "cm\n1\n"), [field("cm")])
    done = space.cli("run", "tides", "-s", setting)
    assert done.code == 2
    assert setting.partition("=")[0] in done.err


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_reader_that_stops_early_is_no_error(space, site, form):
    space.add("tides", site.serve("/tides", "cm\n" + "".join(f"{n**3}\n" for n in range(50_000))), [field("cm")])
    space.run("tides")
    with space.start("catalog-crawler", "export", "tides", "--format", form) as process:
        process.stdout.close()
        assert process.stderr.read() == ""


def test_starting_loads_nothing_heavy():
    code = "import sys, catalog_crawler.cli; print({'polars', 'scrapy', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_table_survives_a_terminal_that_lacks_its_characters(space, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    space.add("tides", "https://port.example/tides", [field("gauge")], approve=False)
    process = space.start("catalog-crawler", "preview", "tides", "--input", space.write("tides.csv", "gauge\nBelém\n"))
    assert r"Bel\xe9m" in process.communicate()[0]
