"""A port's customer portal on loopback, which needs a browser: a login, a date picker, lists, filters and modals.

/login     Username, Password, Sign in; then /reports
/reports   behind the login: a date picker, and Download CSV
/ships     three pages with Next and numbers, whose rows link to /ship?id=N
/app       the same list drawn by a script from /api/ships, with buttons instead of links
/feed      infinite scroll; ?window drops the rows that are out of view, and ?button has Load more
/search    filters Flag and Sort, and Apply
/notices   a cookie modal over Show notices, folded rows, and a dialog behind Terms
"""

import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl

from tests.support import HTML, Site

USER, PASSWORD = "harbour-clerk", "tide&Table-7741"
PAGE_SIZE, CALLS = 3, 45
SHIPS = [
    {"id": number, "name": name, "flag": flag, "tonnage": tonnage}
    for number, (name, flag, tonnage) in enumerate(
        [
            ("Aurora", "Malta", 9200),
            ("Boreas", "Norway", 15400),
            ("Calypso", "Malta", 870),
            ("Dorado", "Norway", 4100),
            ("Electra", "Malta", 12050),
            ("Fulmar", "Norway", 660),
            ("Gannet", "Malta", 3300),
        ],
        1,
    )
]

_LOGIN = """<h1>Sign in</h1>{notice}
<form method="post" action="/login">
  <label>Username <input name="user"></label>
  <label>Password <input name="password" type="password" oninput="this.setAttribute('value', this.value)"></label>
  <button>Sign in</button>
</form>"""

_REPORTS = """<h1>Daily reports</h1><a href="/logout">Sign out</a>
<p><label>Day <input id="day" readonly></label>
<button onclick="calendar.hidden = false">Choose a day</button>
<div id="calendar" role="dialog" aria-label="Calendar" hidden></div>
<p><button onclick="location = '/report.csv?day=' + day.value">Download CSV</button>
<script>
for (let n = 1; n <= 31; n++) {
  const button = calendar.appendChild(document.createElement('button'));
  const date = '2026-07-' + String(n).padStart(2, '0');
  button.textContent = n;
  button.setAttribute('aria-label', date);
  button.onclick = () => { day.value = date; calendar.hidden = true; };
}
</script>"""

_APP = """<h1>Ships</h1><ul id="list"></ul><section id="card"></section><nav id="pager"></nav>
<script>
async function show(number) {
  pager.innerHTML = '';
  const answer = await fetch('/api/ships?page=' + number);
  if (!answer.ok) return;
  const {ships, more} = await answer.json();
  list.innerHTML = ships.map(ship =>
    `<li class="ship"><b>${ship.name}</b> <button onclick="open_(${ship.id})">Details</button></li>`).join('');
  pager.innerHTML = `<button ${more ? '' : 'disabled'} onclick="show(${number + 1})">Next</button>`;
}
async function open_(id) {
  const ship = await (await fetch('/api/ship?id=' + id)).json();
  list.innerHTML = pager.innerHTML = '';
  card.innerHTML = `<h2>${ship.name}</h2><p class="tonnage">${ship.tonnage}</p>`;
}
show(1);
</script>"""

_FEED = """<h1>Port calls</h1>
<div id="pane" style="height: 300px; overflow: auto"><ul id="list" style="margin: 0; position: relative"></ul></div>
<button id="more" onclick="load()" hidden>Load more</button><p id="end" hidden>No more calls</p>
<script>
const calls = [], mode = location.search;
let busy = false;
function draw() {
  const first = mode == '?window' ? Math.floor(pane.scrollTop / 50) : list.children.length;
  const rows = calls.slice(first, mode == '?window' ? first + 8 : undefined).map((call, n) =>
    `<li class="call" style="position: absolute; top: ${(first + n) * 50}px; height: 50px">` +
    `<a href="/ship?id=${call.ship}">${call.name}</a></li>`).join('');
  list.style.height = calls.length * 50 + 'px';
  if (mode == '?window') list.innerHTML = rows; else list.insertAdjacentHTML('beforeend', rows);
}
async function load() {
  if (busy || !end.hidden) return;
  busy = true;
  const answer = await fetch('/api/calls?from=' + calls.length);
  if (!answer.ok) return;
  const page = await answer.json();
  calls.push(...page.calls);
  end.hidden = page.more;
  more.hidden = mode != '?button' || !page.more;
  busy = false;
  draw();
}
pane.onscroll = () => {
  draw();
  if (mode != '?button' && pane.scrollTop + 320 > pane.scrollHeight) load();
};
load();
</script>"""

_SEARCH = """<h1>Search</h1>
<label for="flag">Flag</label>
<select id="flag"><option value="">Choose</option><option value="Malta">Malta</option><option>Norway</option></select>
<label for="sort">Sort</label>
<select id="sort"><option value="">Name</option><option value="up">Lightest</option>
  <option value="down">Heaviest</option></select>
<label><input id="large" type="checkbox"> Large only</label>
<button onclick="search()">Apply</button>
<table><thead><tr><th>Name</th><th>Tonnage</th></tr></thead><tbody id="found"></tbody></table>
<script>
async function search() {
  const query = new URLSearchParams({flag: flag.value, sort: sort.value, least: large.checked ? 5000 : 0});
  const {ships} = await (await fetch('/api/search?' + query)).json();
  found.innerHTML = ships.map(ship => `<tr class="ship"><td class="name">${ship.name}</td>` +
    `<td class="tonnage">${ship.tonnage.toLocaleString('en')} t</td></tr>`).join('');
}
</script>"""

_NOTICES = """<h1>Notices</h1>
<button onclick="list.hidden = false">Show notices</button> <button onclick="terms.showModal()">Terms</button>
<ul id="list" hidden></ul>
<dialog id="terms"><p class="term">Dues are paid monthly</p><button onclick="terms.close()">Close</button></dialog>
<div id="consent" role="dialog" aria-label="Cookies" style="position: fixed; inset: 0; background: white">
  <p>We use cookies.</p>
  <button onclick="answer('accepted')">Accept all</button> <button onclick="answer('refused')">Reject all</button>
</div>
<script>
function answer(choice) { fetch('/consent?choice=' + choice); consent.remove(); }
for (const text of ['Berth 4 is closed', 'Dredging at night']) {
  const button = list.appendChild(document.createElement('li')).appendChild(document.createElement('button'));
  button.textContent = 'More';
  button.onclick = () => { button.outerHTML = `<p class="notice">${text}</p>`; };
}
</script>"""


def page(body, title="Harbour portal"):
    head = f'<head><meta charset="utf-8"><title>{title}</title><link rel="icon" href="data:,"></head>'
    return f'<!doctype html><html lang="en">{head}<body>{body}</body></html>'


class Portal(Site):
    """`logins` has each attempt's user and password. Clearing `sessions` signs everyone out."""

    def __init__(self):
        super().__init__()
        self.logins, self.sessions, self.sorts = [], set(), True
        for path, body in {"/app": _APP, "/feed": _FEED, "/search": _SEARCH, "/notices": _NOTICES}.items():
            self.serve(path, page(body), HTML)
        self.serve("/consent", "noted", "text/plain")
        self.routes |= {
            "/": lambda visit: _redirect(visit, "/reports"),
            "/login": self._login,
            "/reports": self._members_only(lambda visit: _show(visit, _REPORTS)),
            "/report.csv": self._members_only(_report),
            "/ships": _ships,
            "/ship": _ship,
            "/api/ships": lambda visit: _answer(visit, _page_of_ships(visit)),
            "/api/ship": lambda visit: _answer(visit, SHIPS[int(visit.query["id"]) - 1]),
            "/api/calls": _calls,
            "/api/search": self._search,
        }

    def asked(self, path):
        """The query of each request for this path."""
        return [visit.query for visit in self.visits if visit.path.partition("?")[0] == path]

    def _login(self, visit):
        if visit.command != "POST":
            return _show(visit, _LOGIN.format(notice=""))
        form = dict(parse_qsl(visit.body.decode()))
        self.logins.append((form.get("user"), form.get("password")))
        if self.logins[-1] != (USER, PASSWORD):
            return _show(visit, _LOGIN.format(notice='<p role="alert">Wrong username or password</p>'))
        self.sessions.add(session := secrets.token_hex(16))
        return _redirect(visit, "/reports", {"Set-Cookie": f"session={session}; HttpOnly; Path=/"})

    def _members_only(self, route):
        def guarded(visit):
            cookie = SimpleCookie(visit.headers.get("Cookie", "")).get("session")
            return route(visit) if cookie and cookie.value in self.sessions else _redirect(visit, "/login")

        return guarded

    def _search(self, visit):
        query = visit.query
        ships = [s for s in SHIPS if s["flag"] == query.get("flag", s["flag"]) and s["tonnage"] >= int(query["least"])]
        if self.sorts and "sort" in query:
            ships.sort(key=lambda ship: ship["tonnage"], reverse=query["sort"] == "down")
        _answer(visit, {"ships": ships})


def _show(visit, body):
    visit.reply(page(body), 200, {"Content-Type": HTML})


def _answer(visit, content):
    visit.reply(content, 200, {"Content-Type": "application/json"})


def _redirect(visit, path, headers=None):
    visit.reply("", 303, {"Location": path, **(headers or {})})


def _report(visit):
    if not (day := visit.query.get("day")):
        return visit.reply("Choose a day", 400)
    headers = {"Content-Type": "text/csv", "Content-Disposition": f'attachment; filename="depths-{day}.csv"'}
    return visit.reply(f"day,berth,depth\n{day},North,12.5\n{day},South,9.{day[-2:]}\n", 200, headers)


def _page_of_ships(visit):
    end = int(visit.query.get("page", 1)) * PAGE_SIZE
    return {"ships": SHIPS[end - PAGE_SIZE : end], "more": end < len(SHIPS)}


def _ships(visit):
    number, found = int(visit.query.get("page", 1)), _page_of_ships(visit)
    row = '<li class="ship" data-id="{id}"><a href="/ship?id={id}">{name}</a> <span class="flag">{flag}</span></li>'
    rows = "".join(row.format(**ship) for ship in found["ships"])
    pager = [f"<b>{n}</b>" if n == number else f'<a href="/ships?page={n}">{n}</a>' for n in (1, 2, 3)]
    pager += [f'<a class="next" href="/ships?page={number + 1}">Next</a>'] * found["more"]
    _show(visit, f"<h1>Ships</h1><ul>{rows}</ul><nav>{' '.join(pager)}</nav>")


def _ship(visit):
    ship = SHIPS[int(visit.query["id"]) - 1]
    berths = "".join(f'<li class="berth">{side} {ship["id"]}</li>' for side in ("North", "South"))
    _show(visit, f'<h2>{ship["name"]}</h2><p class="tonnage">{ship["tonnage"]}</p><ul>{berths}</ul>')


def _calls(visit):
    first = int(visit.query["from"])
    calls = [{"name": f"Call {n + 1}", "ship": n % len(SHIPS) + 1} for n in range(first, min(first + 15, CALLS))]
    _answer(visit, {"calls": calls, "more": first + 15 < CALLS})
