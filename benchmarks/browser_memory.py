"""Memory over many rendered pages, each with a script that holds some. It counts every process of the run.

python benchmarks/browser_memory.py [PAGES]

Linux only: it adds up the proportional set sizes in /proc, so memory that processes share counts once.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PAGE = """<html><body><ul></ul><script>
window.held = new Uint8Array(%d * 2 ** 20).fill(1);
fetch("/rows" + location.search).then(r => r.text()).then(rows => document.querySelector("ul").innerHTML = rows);
</script></body></html>"""


def processes() -> dict[int, tuple[int, str]]:
    """Each one's parent and time of start. Its number alone will not do, since numbers are used again."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            found[int(stat.parent.name)] = int(fields[1]), fields[19]
    return found


def family(root: int) -> set[tuple[int, str]]:
    everyone, found = processes(), {root}
    while children := {pid for pid, (parent, _) in everyone.items() if parent in found} - found:
        found |= children
    return {(pid, everyone[pid][1]) for pid in found}


def megabytes(pid: int) -> float:
    try:
        size = re.search(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
    except OSError:
        return 0
    return int(size[1]) / 1024 if size else 0


def measure(
    home: Path, pages: int, megabytes_a_page: int = 5, show: Callable[[list[float]], None] = lambda _: None
) -> list[float]:
    """The run's memory at the moment when each page asks for its rows."""
    samples: list[float] = []
    seen: set[tuple[int, str]] = set()

    class Publisher(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = PAGE % megabytes_a_page
            if self.path.startswith("/rows"):
                seen.update(members := family(run.pid))
                samples.append(sum(megabytes(pid) for pid, _ in members))
                show(samples)
                body = f"<li>{self.path.partition('=')[2]}</li>" * 20
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        _write_source(home, f"http://127.0.0.1:{server.server_port}/page?n={{n}}", pages)
        command, env = [sys.executable, "-m", "catalog_crawler.cli"], {**os.environ, "CATALOG_HOME": str(home)}
        subprocess.run([*command, "approve", "pages", "--by", "benchmark"], env=env, check=True, capture_output=True)
        run = subprocess.Popen([*command, "run", "pages", "--json"], env=env, stdout=subprocess.PIPE)
        (record,) = json.loads(run.communicate()[0])
        server.shutdown()
    if record["records"] != 20 * pages:
        raise SystemExit(f"The run was {record['state']}: {record['diagnosis']}")
    if left := [pid for pid, (_, start) in processes().items() if (pid, start) in seen and megabytes(pid)]:
        raise SystemExit(f"These processes outlived the run: {left}")
    return samples


def _write_source(home: Path, url: str, pages: int) -> None:
    entry = {
        "name": "pages",
        "owner": "benchmarks",
        "transport": {"url": url, "render": True},
        "discovery": {"kind": "template", "params": {"n": {"range": [1, pages]}}},
        "container": {"kind": "html", "rows": "li"},
        "schema_ref": "pages@v1",
        "politeness": {"max_rps": 1000, "max_concurrency": 2},
    }
    fields = [{"name": "n", "type": "int", "extract": {"strategy": "css", "selector": ":scope"}}]
    contract = {"schema": "pages@v1", "fields": fields}
    for path, content in ((home / "catalog/pages.yaml", entry), (home / "schemas/pages@v1.yaml", contract)):
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(content))


def main() -> None:
    pages, started = int(sys.argv[1]) if len(sys.argv) > 1 else 500, time.monotonic()
    step = max(1, pages // 10)

    def show(samples: list[float]) -> None:
        if (last := len(samples)) % step == 0:
            part = samples[-step:]
            print(f"| {last - step + 1}-{last} | {statistics.median(part):.0f} | {max(part):.0f} |", flush=True)

    print("| Pages | Median MB | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        measure(Path(home), pages, show=show)
    print(f"\n{pages} pages in {time.monotonic() - started:.0f} s. No process outlived the run.")


if __name__ == "__main__":
    main()
