"""A publisher's pages, and the walls that it may put before them."""

import json

from tests.support import HTML, css

BERTHS = [{"berth": "North 1", "depth": "12.4"}, {"berth": "North 2", "depth": "9.8"}, {"berth": "Süd", "depth": "7.5"}]
FIELDS = [css("berth", "td.berth", required=True), css("depth", "td.depth", "decimal(4,1)", required=True)]
ROWS = {"kind": "html", "rows": "tr.berth"}
HOME = "127.0.0.1"


def document(title, body, head=""):
    return (
        f"<!doctype html><html><head><meta charset=utf-8><title>{title}</title>{head}</head><body>{body}</body></html>"
    )


def listing(number=""):
    row = '<tr class="berth"><td class="berth">{berth}{number}</td><td class="depth">{depth}</td></tr>'
    rows = "".join(row.format(**berth, number=number) for berth in BERTHS)
    return document("Berths", f"<h1>Berths</h1><table><tr><th>Berth</th><th>Depth</th></tr>{rows}</table>")


BLOCK = document("Access Denied", "<h1>Access Denied</h1><p>Reference #18.2d351ab8</p>")
CAPTCHA = document("Just a moment...", '<div id="c"></div><script>window._cf_chl_opt = {cType: "managed"}</script>')
CHALLENGE = document(
    "One moment, please",
    "<p>Checking your browser.</p><script>setTimeout(() => {"
    'document.cookie = "passed=" + 6 * 7 + "; path=/"; location.reload() }, 50)</script>',
)
SHELL = document(
    "Berths",
    """<div id="root"></div><script>fetch("/api").then(r => r.json()).then(rows => root.innerHTML = "<table>" +
    rows.map(r => `<tr class="berth"><td class="berth">${r.berth}</td><td class="depth">${r.depth}</td></tr>`)
    .join("") + "</table>")</script>""",
)


def address_of(visit):
    return visit.client_address[0]


class Wall:
    """Gives `page` to the addresses in `keeps_out`, on the paths that it guards."""

    def __init__(self, site, page=BLOCK, status=403, keeps_out=(HOME,)):
        self.site, self.page, self.status, self.keeps_out = site, page, status, set(keeps_out)

    def guard(self, path, body, content_type=HTML):
        def answer(visit):
            if address_of(visit) in self.keeps_out and "passed=42" not in visit.headers.get("Cookie", ""):
                return visit.reply(self.page, self.status, {"Content-Type": HTML})
            return visit.reply(body, 200, {"Content-Type": content_type})

        self.site.routes[path] = answer
        return self.site.url + path

    def guard_pages(self, count):
        for number in range(1, count + 1):
            self.guard(f"/{number}", listing(f"/{number}"))
        return self.site.url + "/{n}"


def pages(count):
    return {"kind": "template", "params": {"n": {"range": [1, count]}}}


def serve_shell(site):
    site.serve("/api", json.dumps(BERTHS), "application/json")
    return site.serve("/berths", SHELL, HTML)


def allow(space, policy=None, *, retry_cheaper_after="6h", **routes):
    terms = {"grant": {"owners": ["tests"]}, "budget": {"per_day": 1000}}
    unblocking = {
        "routes": {n: terms | route for n, route in routes.items()},
        "retry_cheaper_after": retry_cheaper_after,
    }
    space.write("policy.yaml", {"unblocking": unblocking, **(policy or {})})


def add(space, url, *routes, name="berths", unblocking=None, **entry):
    listed = {"unblocking": {"routes": list(routes), **(unblocking or {})}} if routes else {}
    space.add(name, url, entry.pop("fields", FIELDS), entry.pop("container", ROWS), **listed, **entry)


def pool(*proxies, **options):
    login = {"username": "crawler", "password": "env:PROXY_PASSWORD"}
    members = [proxy if isinstance(proxy, dict) else {"url": proxy} for proxy in proxies]
    return {"kind": "proxy", "tier": "datacenter", "proxies": members, **login, **options}


def events(run):
    return [event["kind"] for event in run["drift_events"]]
