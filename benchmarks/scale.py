"""One large CSV file and one long list of pages, each at a usual size and at ten times that.

python benchmarks/scale.py [csv] [listing] [--rows 1000000] [--pages 500] [--times 10]

Each figure is of a source's second run, as a whole process, so the checks against the last good run are counted.
The cost of a unit leaves out what a run of one unit takes, which is start-up: with it, any larger run would look good.
It exits with 1 if a unit costs over 1.3 times as much at the larger size, or if a run peaks above 400 MB.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

MOST_GROWTH, MOST_MEGABYTES = 1.3, 400
GAUGES, VESSELS_A_PAGE = 1000, 50
WORDS = "north east quay basin ferry tanker barge grain timber salt pilot tide crane lock buoy málaga".split()  # noqa: SIM905
COMMAND = (sys.executable, "-m", "catalog_crawler.cli")


def css(name: str, kind: str, selector: str, attr: str | None = None) -> dict[str, Any]:
    extract = {"strategy": "css", "selector": selector} | ({"attr": attr} if attr else {})
    return {"name": name, "type": kind, "extract": extract}


FIELDS: dict[str, list[dict[str, Any]]] = {
    "csv": [
        {"name": "at", "type": "timestamp", "tz": "Europe/Lisbon"},
        {"name": "gauge", "type": "string"},
        *({"name": name, "type": "decimal(8,2)", "range": [-500, 500]} for name in ("level", "surge", "drift")),
        {"name": "samples", "type": "int", "range": [0, 100_000]},
    ],
    "listing": [
        css("imo", "string", ":scope", "data-imo"),
        css("vessel", "string", "h3 a"),
        css("link", "url", "h3 a", "href"),
        css("dues", "decimal(9,2)", ".dues"),
        css("crew", "int", ".crew"),
        css("due", "date", "time"),
    ],
}


def write_readings(folder: Path, rows: int) -> None:
    """Each gauge every minute from 1 May, so that no clock changes within 200 million rows."""
    chance = random.Random(rows)
    with (folder / "readings.csv").open("w") as file:
        file.write("at,gauge,level,surge,drift,samples\n")
        figures = [f"{number / 100:.2f}" for number in range(-50_000, 50_000)]
        for minute, first in enumerate(range(0, rows, GAUGES)):
            at = str(datetime(2025, 5, 1) + timedelta(minutes=minute))
            file.writelines(
                f"{at},GAUGE-{n:04},{','.join(chance.choices(figures, k=3))},{(first + n) * 7919 % 10_007}\n"
                for n in range(min(GAUGES, rows - first))
            )


def write_arrivals(folder: Path, pages: int) -> None:
    """About 50 KB a page, most of it menus and script."""
    chance = random.Random(pages)

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS, k=count))

    menu = "".join(f'<li class="entry"><a class="to" href="/ports/{n}">{words(3)}</a></li>\n' for n in range(180))
    script = "".join(f'berths[{n}] = {{depth: {n % 17}, note: "{words(6)}"}};\n' for n in range(180))
    for page in range(1, pages + 1):
        vessels = "".join(
            f'<div class="vessel" data-imo="IMO{imo}"><figure><img src="/photos/{imo}.jpg" alt="{words(2)}"></figure>\n'
            f'<h3><a href="/vessels/{imo}">{words(3).title()}</a></h3><p class="about">{words(22)}</p>\n'
            f'<p><b class="dues">€{chance.uniform(1, 9000):,.2f}</b> <i class="crew">{chance.randrange(60)}</i>\n'
            f"<time>2025-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}</time></p><button>Watch</button></div>\n"
            for imo in range(9_000_000 + page * VESSELS_A_PAGE, 9_000_000 + (page + 1) * VESSELS_A_PAGE)
        )
        head = f'<head><meta charset="utf-8"><title>Arrivals</title><script>{script}</script></head>'
        text = f"<!doctype html><html>{head}<body><nav><ul>{menu}</ul></nav><main>{vessels}</main></body></html>"
        (folder / f"arrivals-{page}.html").write_text(text, encoding="utf-8")


class Publisher(SimpleHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def send_header(self, keyword: str, value: str) -> None:
        # With a date to go by, the second run would download nothing.
        if keyword != "Last-Modified":
            super().send_header(keyword, value)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def publishing(folder: Path) -> Iterator[str]:
    with Server(("127.0.0.1", 0), partial(Publisher, directory=str(folder))) as server:
        (process := multiprocessing.get_context("fork").Process(target=server.serve_forever)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            process.kill()
            process.join()


@dataclass
class Cost:
    wall: float
    cpu: float
    # Of the largest process. A long list has a second one, which shares most of its memory with the first.
    megabytes: float


def measure(work: str, units: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        home, served = Path(scratch, "home"), Path(scratch, "served")
        served.mkdir()
        (write_readings if work == "csv" else write_arrivals)(served, units)
        env = {**os.environ, "CATALOG_HOME": str(home)}
        with publishing(served) as base:
            write_source(home, work, base, units)
            subprocess.run([*COMMAND, "approve", work, "--by", "benchmark"], env=env, check=True, capture_output=True)
            crawl(work, env)
            cost = crawl(work, env)
        run = json.loads(subprocess.check_output([*COMMAND, "runs", work, "--json"], env=env))[0]
    if (run["state"], run["records"]) != ("published", units if work == "csv" else units * VESSELS_A_PAGE):
        raise SystemExit(f"The run was {run['state']}, with {run['records']:,} rows: {run['diagnosis']}")
    return cost


def write_source(home: Path, work: str, base: str, units: int) -> None:
    pages = {"kind": "template", "params": {"n": {"range": [1, units]}}}
    entry = {
        "name": work,
        "owner": "benchmarks",
        "transport": {"url": base + ("/readings.csv" if work == "csv" else "/arrivals-{n}.html")},
        "discovery": ({"kind": "static_path"} if work == "csv" else pages) | {"snapshot_on_pull": True},
        "container": "csv" if work == "csv" else {"kind": "html", "rows": "div.vessel"},
        "schema_ref": f"{work}@v1",
        "politeness": {"max_rps": 5000, "max_concurrency": 16},
    }
    contract = {"schema": f"{work}@v1", "fields": [field | {"required": True} for field in FIELDS[work]]}
    for path, content in ((home / f"catalog/{work}.yaml", entry), (home / f"schemas/{work}@v1.yaml", contract)):
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(content))


def crawl(work: str, env: dict[str, str]) -> Cost:
    scrapy = shutil.which("scrapy", path=Path(sys.executable).parent) or "scrapy"
    env = env | {"SCRAPY_SETTINGS_MODULE": "catalog_crawler.crawling.settings"}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([scrapy, "crawl", "source", "-a", f"name={work}"], env=env, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read()[-1000:])
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("works", nargs="*", metavar="csv | listing")
    for name, default in (("--rows", 1_000_000), ("--pages", 500), ("--times", 10)):
        parser.add_argument(name, type=int, default=default)
    given, holds = parser.parse_args(), True
    if unknown := set(given.works) - set(FIELDS):
        parser.error(f"there is no work {unknown.pop()}")
    print("| Work | Units | Wall s | CPU s | Peak MB | Wall µs a unit | CPU µs a unit |\n" + "|---" * 7 + "|")
    for work in given.works or FIELDS:
        usual = given.rows if work == "csv" else given.pages
        start_up, per_unit = measure(work, 1), []
        for units in (usual, usual * given.times):
            cost = measure(work, units)
            wall, cpu = (cost.wall - start_up.wall) / units * 1e6, (cost.cpu - start_up.cpu) / units * 1e6
            figures = f"{cost.wall:.2f} | {cost.cpu:.2f} | {cost.megabytes:.0f} | {wall:,.2f} | {cpu:,.2f}"
            print(f"| {work} | {units:,} | {figures} |", flush=True)
            per_unit.append(wall)
            holds &= cost.megabytes <= MOST_MEGABYTES
        holds &= per_unit[1] <= MOST_GROWTH * per_unit[0]
    sys.exit(not holds)


if __name__ == "__main__":
    main()
