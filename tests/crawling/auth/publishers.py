"""Publishers that demand a login."""

import json
import threading
from base64 import b64decode, b64encode
from http.cookies import SimpleCookie
from secrets import token_hex
from urllib.parse import parse_qsl, unquote_plus

from tests.crawling.helpers import FIELDS
from tests.support import HTML

SECRET = "pl4nted/s3cret=&ok"
PAGES = {"kind": "template", "params": {"n": {"range": [1, 8]}}}
AT_ONCE = {"max_rps": 5000, "max_concurrency": 4}
EIGHT = list(range(1, 9))


def basic(username, password):
    return "Basic " + b64encode(f"{username}:{password}".encode()).decode()


def add_pages(space, site, auth, admits, turn_away=lambda visit: visit.reply("no", 401), name="s", **entry):
    """Eight files, four at a time, each served only to a visit that `admits` lets in."""
    site.routes["/data"] = lambda visit: visit.reply(f"n\n{visit.query['n']}\n") if admits(visit) else turn_away(visit)
    discovery = PAGES | {"snapshot_on_pull": True}
    space.add(name, f"{site.url}/data?n={{n}}", FIELDS, auth=auth, discovery=discovery, politeness=AT_ONCE, **entry)


class Issuer:
    """A token endpoint. Each token serves `uses` requests, each refresh token one."""

    def __init__(self, site, takes="basic", uses=1000, secret=SECRET, **answer):
        self.takes, self.uses, self.secret, self.answer = takes, uses, secret, answer
        self.tokens, self.refresh_tokens, self.asked, self.lock = {}, [f"first-{token_hex(12)}"], [], threading.Lock()
        self.auth = {"mode": "oauth2", "token_url": f"{site.url}/token", "client_id": "app", "secret": "env:KEY"}
        site.routes["/token"] = self.issue

    def issue(self, visit):
        form = dict(parse_qsl(visit.body.decode()))
        self.asked.append(form)
        pair = b64decode(visit.headers.get("Authorization", "")[6:]).decode()
        offered = {"basic": pair, "encoded": unquote_plus(pair)}
        offered["body"] = f"{form.get('client_id')}:{form.get('client_secret')}"
        if offered[self.takes] != f"app:{self.secret}":
            return visit.reply({"error": "invalid_client", "error_description": f"not {offered}"}, 401)
        answer = {"access_token": f"at-{token_hex(12)}", **self.answer}
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] != self.refresh_tokens[-1]:
                return visit.reply({"error": "invalid_grant"}, 400)
            self.refresh_tokens.append(f"rt-{token_hex(12)}")
            answer["refresh_token"] = self.refresh_tokens[-1]
        self.tokens[answer["access_token"]] = self.uses
        return visit.reply(answer)

    def admits(self, visit):
        token = visit.headers.get("Authorization", "").removeprefix("Bearer ")
        with self.lock:
            if is_good := self.tokens.get(token, 0) > 0:
                self.tokens[token] -= 1
        return is_good


class Portal:
    """A login form that answers a wrong password with HTTP 200. Each session serves `uses` requests."""

    def __init__(self, site, csrf="input", uses=1000, action="/login"):
        self.csrf, self.uses, self.action, self.token = csrf, uses, action, token_hex(8)
        self.sessions, self.tries, self.lock = {}, [], threading.Lock()
        self.auth = {"mode": "form", "login_url": f"{site.url}/login", "username": "ana", "secret": "env:KEY"}
        site.routes["/login"] = lambda visit: self.log_in(visit) if visit.command == "POST" else self.show(visit)
        site.serve("/home", "<p>Welcome</p>", HTML)

    def show(self, visit):
        meta = f'<meta name="csrf-token" content="{self.token}">' * (self.csrf == "meta")
        hidden = f'<input type="hidden" name="t" value="{self.token}">' * (self.csrf == "input")
        page = f"""<html>{meta}<form action="/search"><input name="q"></form>
            <form method="post" action="{self.action}">{hidden}<input name="who"><input type="password" name="word">
            <button name="go" value="1">Enter</button></form></html>"""
        visit.reply(page, 200, {"Content-Type": HTML, "Set-Cookie": f"guard={self.token}; Path=/"})

    def log_in(self, visit):
        text = visit.body.decode()
        form = json.loads(text) if "json" in visit.headers["Content-Type"] else dict(parse_qsl(text))
        self.tries.append(form)
        echoed = form.get("t") or visit.headers["X-CSRF-Token"] or visit.headers["X-Guard"]
        if not echoed == cookie(visit, "guard") == self.token:
            return visit.reply("forged", 403)
        if (form["who"], form["word"]) != ("ana", SECRET):
            return self.show(visit)
        self.sessions[session := token_hex(12)] = self.uses
        return visit.reply("", 303, {"Location": "/home", "Set-Cookie": f"sessionid={session}; Path=/; HttpOnly"})

    def admits(self, visit):
        with self.lock:
            if is_good := self.sessions.get(cookie(visit, "sessionid"), 0) > 0:
                self.sessions[cookie(visit, "sessionid")] -= 1
        return is_good


def cookie(visit, name):
    jar = SimpleCookie(visit.headers.get("Cookie", ""))
    return jar[name].value if name in jar else None
