"""`make console`: `serve` on the demo's workspace, with the invented port publishing again."""

import signal
from pathlib import Path
from urllib.parse import urlsplit

from catalog_crawler.demo.acts import LAST_PAGES
from catalog_crawler.demo.publisher import HOST, publishing
from catalog_crawler.demo.stage import FOLDER, SOURCES, start
from catalog_crawler.operations.identity import tokens
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.workspace import Workspace


def open_console(project: Path, port: int) -> int:
    """Until it is stopped. Gives the exit code of `serve`."""
    workspace = Workspace(project / FOLDER)
    if not workspace.has_ledger:
        raise InvalidRequest(f"There is no {FOLDER} here. Run `make demo` first.")
    address = urlsplit(workspace.approved(SOURCES[0]).source.entry.transport.address)
    link = tokens.link_url(workspace, tokens.create_link(workspace, "demo", by="demo"), f"http://{HOST}:{port}")
    with publishing(address.port or 0) as publisher:
        publisher.pages |= LAST_PAGES
        print(f"The invented port publishes again. For a new source, try {publisher.url}/moorings")
        print(f"Once it is serving, sign in at {link}", flush=True)
        with start(workspace.home, f"catalog-crawler serve --port {port}") as server:
            # Ctrl-C reaches the server by itself.
            signal.signal(signal.SIGINT, lambda *_: None)
            signal.signal(signal.SIGTERM, lambda *_: server.terminate())
            return server.wait()
