"""Local servers that speak the vendors' protocols, a real proxy and a real remote browser. Each has its own address."""

import json
import socket
import subprocess
import time
from base64 import b64decode, b64encode
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urljoin, urlsplit

from tests.support import Site

KEY = "vendor-key-7f3a9c1e5b2d4086"
PASSWORD = "proxy-pass-91c7e3a5d0"


def visit_from(address, url, method="GET", headers=None, body=None):
    parts = urlsplit(url)
    assert parts.hostname.startswith("127.")
    connection = HTTPConnection(parts.hostname, parts.port, source_address=(address, 0))
    try:
        connection.request(method, url.removeprefix(f"http://{parts.netloc}"), body, headers or {})
        answer = connection.getresponse()
        return answer.status, answer.getheaders(), answer.read()
    finally:
        connection.close()


class Vendor(Site):
    """`faults` are given, one a call, before any call is served."""

    def __init__(self):
        super().__init__()
        self.faults, self.orders = [], []

    def endpoint(self, path, serve):
        def answer(visit):
            self.orders.append(order := json.loads(visit.body or "null"))
            if visit.headers.get("Authorization") != self.authorization:
                return self.refuse(visit)
            return self.faults.pop(0)(visit) if self.faults else serve(visit, order)

        self.routes[path] = answer


class ZyteApi(Vendor):
    exit_address = "127.0.0.21"
    authorization = "Basic " + b64encode(f"{KEY}:".encode()).decode()

    def __init__(self):
        super().__init__()
        self.rendered = {}
        self.endpoint("/v1/extract", self.extract)

    def route(self, **options):
        return {"kind": "zyte", "api_key": "env:VENDOR_KEY", "url": f"{self.url}/v1", **options}

    def refuse(self, visit):
        problem(401, "/auth/key-not-found")(visit)

    def extract(self, visit, order):
        headers = {header["name"]: header["value"] for header in order.get("customHttpRequestHeaders", ())}
        if "Cookie" in headers or ("browserHtml" in order) == ("httpResponseBody" in order):
            return problem(422, "/request/unprocessable")(visit)
        if cookies := order.get("experimental", {}).get("requestCookies"):
            headers["Cookie"] = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)
        url, method, body = order["url"], order.get("httpRequestMethod", "GET"), order.get("httpRequestBody", "")
        status, given, content = visit_from(self.exit_address, url, method, headers, b64decode(body) or None)
        while "Location" in dict(given) and order.get("followRedirect", True):
            status, given, content = visit_from(self.exit_address, url := urljoin(url, dict(given)["Location"]))
        answer = {"url": url, "statusCode": status, "httpResponseHeaders": [{"name": n, "value": v} for n, v in given]}
        if "browserHtml" in order:
            answer["browserHtml"] = self.rendered.get(urlsplit(url).path, content.decode())
        else:
            answer["httpResponseBody"] = b64encode(content).decode()
        return visit.reply(answer, headers={"Content-Type": "application/json"})


def problem(status, kind, **headers):
    body = {"type": kind, "title": "A problem", "status": status}
    return lambda visit: visit.reply(body, status, {"Content-Type": "application/problem+json", **headers})


class BrightDataApi(Vendor):
    exit_address = "127.0.0.22"
    authorization = f"Bearer {KEY}"

    def __init__(self):
        super().__init__()
        self.records, self.triggers = [], []
        # What a job reports before it is ready, and how its download then starts.
        self.progress, self.downloads = [{"status": "running"}], [202]
        self.endpoint("/request", self.unlock)
        self.endpoint("/datasets/v3/trigger", self.trigger)

    def route(self, **options):
        return {"kind": "bright_data", "api_key": "env:VENDOR_KEY", "url": self.url, "zone": "unlocker", **options}

    def dataset(self, **options):
        ours = {"api_key": "env:VENDOR_KEY", "url": self.url, "dataset_id": "gd_berths"}
        return {"kind": "bright_data_dataset", **ours, **options}

    def refuse(self, visit):
        visit.reply(f"Invalid token: {visit.headers.get('Authorization')}", 401)

    def unlock(self, visit, order):
        if order["zone"] != "unlocker" or order["format"] != "raw":
            return visit.reply(f'zone "{order["zone"]}" not found', 400)
        sent = (order["url"], order["method"], order.get("headers"), order.get("body"))
        status, given, content = visit_from(self.exit_address, *sent)
        kept = {name: value for name, value in given if name not in ("Server", "Date", "Content-Length")}
        return visit.reply(content, 200, kept | {"x-brd-status-code": status})

    def trigger(self, visit, inputs):
        self.triggers.append((visit.query["dataset_id"], inputs))
        snapshot = f"s_{len(self.triggers)}"
        self.endpoint(f"/datasets/v3/progress/{snapshot}", self.report)
        self.endpoint(f"/datasets/v3/snapshot/{snapshot}", self.download)
        visit.reply({"snapshot_id": snapshot})

    def report(self, visit, _):
        visit.reply(self.progress.pop(0) if self.progress else {"status": "ready", "errors": 0})

    def download(self, visit, _):
        visit.reply(*({"status": "building"}, self.downloads.pop(0)) if self.downloads else (self.records, 200))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, is_up):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        give_up = time.monotonic() + 60
        while not (found := is_up()):
            assert process.poll() is None and time.monotonic() < give_up, f"{command[0]} did not start"
            time.sleep(0.02)
        yield found
    finally:
        process.terminate()
        process.wait()


def tinyproxy(program, folder, exit_address):
    """Gives its address. Its requests leave from `exit_address`."""
    port, settings = free_port(), folder / f"{exit_address}.conf"
    settings.write_text(f"Port {port}\nListen 127.0.0.1\nBind {exit_address}\nBasicAuth crawler {PASSWORD}\n")

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0 and f"http://127.0.0.1:{port}"

    return running([program, "-d", "-c", settings], is_up)


def remote_chromium(program, folder, proxy):
    """Gives its CDP address. All its requests go through `proxy`."""
    port_file = folder / "DevToolsActivePort"

    def is_up():
        lines = port_file.read_text().split() if port_file.exists() else []
        return len(lines) == 2 and f"ws://127.0.0.1:{lines[0]}{lines[1]}"

    quiet = ("--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking")
    network = (f"--proxy-server={proxy}", "--proxy-bypass-list=<-loopback>", "--disable-component-update")
    return running([program, *quiet, *network, "--remote-debugging-port=0", f"--user-data-dir={folder}"], is_up)


class Gateway(Site):
    """A proxy whose exit address follows from the session in the user name, as a vendor's gateway's does."""

    def __init__(self, first_exit):
        super().__init__()
        self.logins, self._first_exit = [], first_exit
        self.routes = self

    def get(self, *_):
        return self.forward

    def forward(self, visit):
        if not visit.path.startswith("http://127."):
            return visit.reply("", 403)
        login = b64decode(visit.headers.get("Proxy-Authorization", "").removeprefix("Basic ")).decode()
        self.logins += [] if login in self.logins else [login]
        headers = {name: value for name, value in visit.headers.items() if not name.startswith("Proxy-")}
        address = f"127.0.0.{self._first_exit + self.logins.index(login)}"
        status, given, content = visit_from(address, visit.path, visit.command, headers, visit.body or None)
        return visit.reply(content, status, {n: v for n, v in given if n not in ("Server", "Date", "Content-Length")})
