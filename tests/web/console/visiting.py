"""The console on a real port, a visitor with no browser, and a draft with a flow."""

import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient
from lxml import html

from catalog_crawler.operations import drafts
from catalog_crawler.operations.identity import tokens

FLOW = """\
name: ships
owner: pilots
transport: {url: "https://port.example/ships"}
flow:
  resources: {register: {url: "https://register.example/ships/{record.id}"}}
  nodes:
    list:
      expand: {over: pages, target: {css: a.next}, stop: {limit: 50}}
      emit: [listed]
    ship: {consumes: listed, resource: register}
artifacts:
  listed:
    container: {kind: html, rows: li.ship}
    fields: {id: {extract: {strategy: css, selector: ":scope", attr: data-id}}}
container: html
schema_ref: ships@v1
"""
_SHIPS = "schema: ships@v1\nfields:\n  - {name: name, type: string, extract: {strategy: css, selector: h2}}\n"


def draft_flow(workspace):
    return drafts.submit(workspace, FLOW, {"ships@v1": _SHIPS}, by="tests")


def sign_in_link(workspace, url, role="approver", *entitlements):
    return tokens.link_url(workspace, tokens.create_link(workspace, f"{role}-1", role, entitlements, by="tests"), url)


@contextmanager
def served(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Visitor(TestClient):
    """A browser with no script: it has a session, follows redirects and sends the pages' own forms."""

    def __init__(self, app, role="approver", *entitlements):
        super().__init__(app, headers={"Accept": "text/html"})
        self.get(sign_in_link(app.state.workspace, "http://testserver", role, *entitlements))

    def see(self, path, status=200):
        answer = self.get(path)
        assert answer.status_code == status, f"{path}: {text_of(answer)}"
        return html.fromstring(answer.text)

    def press(self, path, label, status=200, values=None):
        """Gives the text of the page that follows."""
        button, *_ = self.see(path).xpath("//button[normalize-space()=$label]", label=label)
        form = next(button.iterancestors("form"))
        fields = {name: value.removeprefix("\n") for name, value in form.form_values()} | (values or {})
        fields = {name: value for name, value in fields.items() if value is not None}
        self.last = self.post(button.get("formaction", form.action), data=fields)
        assert self.last.status_code == status, text_of(self.last)
        return text_of(self.last)


def text_of(page):
    root = page if isinstance(page, html.HtmlElement) else html.fromstring(page.text)
    return " ".join(" ".join(root.itertext()).split())
