"""A real publisher on loopback, and a workspace that is used through the commands."""

import io
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import polars as pl

from catalog_crawler.cli import main

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
HTML = "text/html; charset=utf-8"


class Site(ThreadingHTTPServer):
    """A route is a function of the visit. It calls `visit.reply`, or writes to `visit.wfile` itself."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), Visit)
        self.url = f"http://{host}:{self.server_port}"
        self.routes = {}
        self.visits = []

    def serve(self, path, body, content_type="text/csv", status=200, headers=None):
        self.routes[path] = lambda visit: visit.reply(body, status, {"Content-Type": content_type, **(headers or {})})
        return self.url + path

    @property
    def pages_visited(self):
        return [visit for visit in self.visits if visit.path != "/robots.txt"]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class Visit(BaseHTTPRequestHandler):
    def do_GET(self):
        self.at = time.monotonic()
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.visits.append(self)
        self.server.routes.get(urlsplit(self.path).path, lambda visit: visit.reply("not found", 404))(self)

    def do_POST(self):
        self.do_GET()

    def reply(self, body, status=200, headers=None):
        content = json.dumps(body) if isinstance(body, dict | list) else body
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


class Space:
    def __init__(self, home):
        self.home = home
        (home / "catalog").mkdir(parents=True)
        (home / "schemas").mkdir()

    def write(self, path, content):
        text = json.dumps(content, indent=1, ensure_ascii=False) if isinstance(content, dict) else content
        (self.home / path).write_bytes(text.encode() if isinstance(text, str) else text)
        return self.home / path

    def add(self, name, url, fields, container="csv", *, contract=None, approve=True, **entry):
        ref = entry.pop("schema_ref", f"{name}@v1")
        self.write(f"schemas/{ref}.yaml", {"schema": ref, "fields": fields, **(contract or {})})
        transport = {"url": url, **entry.pop("transport", {})}
        basics = {"name": name, "owner": "tests", "schema_ref": ref, "politeness": {"max_rps": 5000}}
        self.write(f"catalog/{name}.yaml", {**basics, "transport": transport, "container": container, **entry})
        if approve:
            done = self.cli("approve", name, "--by", "tests")
            assert done.code == 0, done.err

    def cli(self, *arguments):
        """In this process, which is much quicker than starting one. Log records go to `caplog`."""
        out, err, code = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO(), 0
        with redirect_stdout(out), redirect_stderr(err):
            try:
                main([str(argument) for argument in arguments])
            except SystemExit as stop:
                code = stop.code or 0
        return Done(code, out.buffer.getvalue().decode(errors="surrogateescape"), err.getvalue())

    def run(self, name, *arguments):
        """The record of one new run."""
        done = self.cli("run", name, "--json", *arguments)
        assert done.json, done.err
        return done.json[0]

    def preview(self, content, fields, container="csv", *arguments, file_name="sample", **entry):
        self.add("sample", "http://127.0.0.1/sample", fields, container, approve=False, **entry)
        return self.cli("preview", "sample", "--input", self.write(file_name, content), "--format", "jsonl", *arguments)

    def export(self, name, *arguments):
        return self.cli("export", name, "--format", "jsonl", *arguments).rows

    def curated(self, name):
        """What a reader of the folder sees, whatever the ledger says."""
        parts = sorted(self.home.glob(f"data/curated/{name}/**/*.parquet"))
        return [row for part in parts for row in pl.read_parquet(part).to_dicts()]

    def start(self, program, *arguments, **options):
        environment = {**os.environ, "CATALOG_HOME": str(self.home)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([BIN / program, *map(str, arguments)], env=environment, cwd=ROOT, **pipes, **options)

    def crawl(self, name, *arguments):
        """The real `scrapy crawl`, in a process of its own."""
        process = self.start("scrapy", "crawl", "source", "-a", f"name={name}", *arguments)
        out, err = process.communicate(timeout=120)
        return Done(process.returncode, out, err)


def field(name, kind="string", **options):
    return {"name": name, "type": kind, **options}


def css(name, selector, kind="string", attr=None, **options):
    extract = {"strategy": "css", "selector": selector, **({"attr": attr} if attr else {})}
    return field(name, kind, extract=extract, **options)
