"""A new user's first commands, on an installation with no extras. `tests/install/run` starts it in an empty folder."""

import json
import os
import pkgutil
import re
import shlex
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import httpx

import catalog_crawler
from catalog_crawler.cli.commands import PLACES
from catalog_crawler.demo.publisher import publishing

PATIENCE_SECONDS = 180
# What the extras and the tests bring. Only their absence may keep a module from loading.
OPTIONAL = {
    "asyncssh",
    "lancedb",
    "pdfminer",
    "pdfplumber",
    "playwright",
    "psycopg",
    "pyarrow",
    "pydantic_ai",
    "pytest",
}
OPTIONAL |= {"scrapy_playwright", "scrapy_zyte_api", "tenacity", "zyte_api"}


def run(command, *, succeeds=True, **environment):
    print("$", command, flush=True)
    options = {"env": os.environ | environment, "capture_output": True, "text": True, "timeout": PATIENCE_SECONDS}
    done = subprocess.run(shlex.split(command), **options)
    assert (done.returncode == 0) == succeeds and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout if succeeds else done.stdout + done.stderr


def until(find, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := find()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.2)
    return found


def load_everything():
    assert Path(catalog_crawler.__file__).is_relative_to(sys.prefix)
    for place in PLACES.values():
        import_module(f"catalog_crawler.cli.{place.partition(':')[0]}")
    for module in pkgutil.walk_packages(catalog_crawler.__path__, "catalog_crawler."):
        try:
            # Alembic's script runs as it is imported.
            module.name.endswith("migrations.env") or import_module(module.name)
        except ModuleNotFoundError as error:
            assert error.name.partition(".")[0] in OPTIONAL, f"{module.name} needs {error.name}, which is not declared."


def first_source(url):
    run("catalog-crawler init feeds")
    os.chdir("feeds")
    run(f"catalog-crawler propose {url}/depths.csv --name depths --timezone Europe/Lisbon")
    with Path("catalog/depths.yaml").open("a") as entry:
        entry.write("schedule: rate(5 seconds)\n")
    run("catalog-crawler approve depths --by tests")
    run("scrapy crawl source -a name=depths -O rows.jsonl")
    assert len(Path("rows.jsonl").read_text().splitlines()) == 6
    assert "2026-07-01T05:00:00Z,North 1,12.4" in run("catalog-crawler export depths --format csv")
    assert len(catalog_crawler.scan("depths").collect()) == 6


def serving(publisher):
    content_type, depths = publisher.pages["/depths.csv"]({})
    publisher.pages["/depths.csv"] = lambda query: (content_type, depths.replace("12.40", "12.45"))
    print("$ catalog-crawler serve --port 0", flush=True)
    log = Path("serve.log")
    with (
        log.open("w") as output,
        subprocess.Popen(["catalog-crawler", "serve", "--port", "0"], stderr=output) as server,
    ):
        try:
            found = until(lambda: server.poll() is not None or re.search(r"once, at (\S+)", log.read_text()), "a link")
            assert server.poll() is None
            visit(httpx.URL(found[1]))
        finally:
            server.send_signal(signal.SIGTERM)
            code = server.wait(PATIENCE_SECONDS)
            print(re.sub(r"(once, at) \S+", r"\1 …", log.read_text()), end="")
    assert code == 0 and "Traceback" not in log.read_text()
    assert "depths: published" in "".join(path.read_text() for path in Path("data/scrapyd/logs").rglob("*.log"))
    assert not is_listening(re.search(r"Scrapyd is at (\S+),", log.read_text())[1]), "Scrapyd outlived `serve`."
    assert 12.45 in map(float, catalog_crawler.scan("depths").collect()["depth_m"])


def visit(link):
    token = run("catalog-crawler tokens create tests --role viewer").strip()
    options = {"base_url": link.join("/"), "timeout": PATIENCE_SECONDS, "trust_env": False}
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, **options) as client:

        def get(path):
            return client.get(path).raise_for_status()

        get("/healthz")
        until(lambda: len(re.findall(r'"state":\s*"published"', get("/api/v1/runs").text)) == 2, "the scheduled run")
        page = get("/sources/depths").text
        assets = re.findall(r'(?:href|src)="([^"]+\.(?:css|js|svg)(?:\?[^"]*)?)"', page)
        assert len(assets) >= 2 and all(get(asset).content for asset in assets), page


def is_listening(url):
    try:
        return bool(httpx.get(url, trust_env=False))
    except httpx.ConnectError:
        return False


def missing_extras(url):
    entry = {"owner": "tests", "transport": {"url": f"{url}/tenders"}, "container": "csv", "schema_ref": "plain@v1"}
    entries = {"browser": {"transport": entry["transport"] | {"render": True}}, "pdf": {"container": "pdf"}}
    Path("schemas/plain@v1.yaml").write_text("{schema: plain@v1, fields: [{name: berth, type: string}]}")
    for extra, own in entries.items():
        Path(f"catalog/{extra}.yaml").write_text(json.dumps(entry | own | {"name": extra}))
    run("catalog-crawler approve --all --by tests")
    told = dict.fromkeys(entries, run("catalog-crawler run browser pdf", succeeds=False))
    told["search"] = run("catalog-crawler search depth", succeeds=False)
    ledger = url.replace("http", "postgresql") + "/catalog"
    told["postgres"] = run("catalog-crawler runs", succeeds=False, CATALOG_LEDGER_URL=ledger)
    untold = {extra: message for extra, message in told.items() if f"catalog-crawler[{extra}]" not in message}
    assert not untold, untold


if __name__ == "__main__":
    load_everything()
    with publishing() as port:
        first_source(port.url)
        serving(port)
        missing_extras(port.url)
    print("The installation works.")
