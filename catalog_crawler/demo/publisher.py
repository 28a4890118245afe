"""The invented port's web server."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from catalog_crawler.demo.pages import PAGES

HOST = "127.0.0.1"
# The one that the entries in catalog/ name.
EXAMPLE_PORT = 8765


class Publisher(ThreadingHTTPServer):
    """Assign to `pages` to change what it publishes."""

    def __init__(self, port: int) -> None:
        super().__init__((HOST, port), _Visit)
        self.pages = dict(PAGES)
        self.url = f"http://{HOST}:{self.server_port}"


@contextmanager
def publishing(port: int = 0) -> Iterator[Publisher]:
    """In the background, by default on any free port."""
    with Publisher(port) as publisher:
        Thread(target=publisher.serve_forever, daemon=True).start()
        try:
            yield publisher
        finally:
            publisher.shutdown()


class _Visit(BaseHTTPRequestHandler):
    server: Publisher

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        try:
            content_type, text = self.server.pages[address.path](dict(parse_qsl(address.query)))
        except (KeyError, ValueError):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = text.encode()
        self.send_response_only(HTTPStatus.OK)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """The commands' output is the show."""
